// Runs a recurrent network, forwards and backwards. Each step is a product and a kernel for the cells.
#pragma once

#include "network.h"

enum sequence_layout { BY_TIME, BY_TIME_PACKED, BY_SEQUENCE };

// A program's batch of sequences.
struct batch {
    enum sequence_layout layout;
    int times, size, width;
    const int32_t *lengths;  // On the host.
    void *data;
    bool fills_padding;
    double padding;
};

// For the gradients, each but the weights holds the gradient of what it names. States and cells may be null.
struct recurrence {
    const struct network *network;
    struct batch x, y;
    const void *first_states, *first_cells, *last_states, *last_cells, *weights;
    struct job *reserve;  // Holds the records. Null for inference.
};

int recur(struct job *job, struct recurrence r);
int recur_to_data(struct job *job, struct recurrence r);
// Here the weights are the gradients, which become the result plus `beta` times what they held.
int recur_to_weights(struct job *job, struct recurrence r, double beta);
