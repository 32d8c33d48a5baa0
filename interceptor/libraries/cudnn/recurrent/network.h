// A recurrent network: where its weights lie, and what it keeps of each step for the gradients.
#pragma once

#include "../operations/dropout.h"

enum bias_mode { NO_BIAS, INPUT_BIAS, BOTH_BIASES, RECURRENT_BIAS };

struct network {
    enum cell_mode cell;
    enum bias_mode biases;
    int type, directions, inputs, hidden, projected, layers;
    struct dropout dropout;
};

// Those of one layer in one direction. Each is dense, with a block of rows for each gate. Some may be absent.
struct weights {
    struct tensor input, recurrent, projection, input_bias, recurrent_bias;
};

int gates_of(const struct network *network);
// A pseudo-layer is a layer's number times the directions, plus the direction.
struct weights weights_of(const struct network *network, const void *space, int pseudo_layer);
size_t weight_bytes(const struct network *network);

// Of one pseudo-layer, by time and then by sequence. States and cells have one more time, for the first.
struct record {
    struct tensor input, gates, states, cells, unprojected;
    struct tensor state_gradients, input_gate_gradients, recurrent_gate_gradients;
    void *mask;  // Of the input's dropout.
};

// Takes a record for each pseudo-layer from `memory`. The caller frees the array. Null if there is no memory.
struct record *lay_out_records(struct job *memory, const struct network *network, int times, int batch,
                               bool for_training);
