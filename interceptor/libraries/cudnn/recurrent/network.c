#include "network.h"

int gates_of(const struct network *n) {
    return n->cell == LSTM_CELL ? 4 : n->cell == GRU_CELL ? 3 : 1;
}

static int64_t width_of_input(const struct network *n, int pseudo_layer) {
    return pseudo_layer < n->directions ? n->inputs : (int64_t)n->directions * n->projected;
}

static struct tensor next_part(const struct network *n, const void *space, int64_t *used, int64_t rows,
                               int64_t columns) {
    uintptr_t start = (uintptr_t)space + *used * facts_of(n->type).size;
    *used += rows * columns;
    return rows ? DENSE(n->type, (void *)start, rows, columns) : (struct tensor){};
}

// All the matrices come before all the biases, as in NVIDIA's. Returns how many elements there are.
static int64_t find_weights(const struct network *n, const void *space, int wanted, struct weights *found) {
    int64_t used = 0, rows = (int64_t)gates_of(n) * n->hidden;
    struct weights other;
    for (int i = 0; i < n->layers * n->directions; i++) {
        struct weights *w = i == wanted ? found : &other;
        w->input = next_part(n, space, &used, rows, width_of_input(n, i));
        w->recurrent = next_part(n, space, &used, rows, n->projected);
        w->projection = next_part(n, space, &used, n->projected < n->hidden ? n->projected : 0, n->hidden);
    }
    for (int i = 0; i < n->layers * n->directions; i++) {
        struct weights *w = i == wanted ? found : &other;
        w->input_bias = next_part(n, space, &used, n->biases == INPUT_BIAS || n->biases == BOTH_BIASES, rows);
        w->recurrent_bias = next_part(n, space, &used, n->biases >= BOTH_BIASES, rows);
    }
    return used;
}

struct weights weights_of(const struct network *n, const void *space, int pseudo_layer) {
    struct weights weights;
    find_weights(n, space, pseudo_layer, &weights);
    return weights;
}

size_t weight_bytes(const struct network *n) {
    return find_weights(n, NULL, -1, NULL) * facts_of(n->type).size;
}

struct record *lay_out_records(struct job *memory, const struct network *n, int times, int batch,
                               bool for_training) {
    struct record *records = calloc(n->layers * n->directions, sizeof *records);
    int wide = facts_of(n->type).arithmetic;
    int64_t gates = (int64_t)gates_of(n) * n->hidden;
#define TAKE(type, times, width) temporary(memory, DENSE(type, NULL, times, batch, width), type)
    for (int i = 0; records && i < n->layers * n->directions; i++) {
        struct record *r = &records[i];
        if (i % n->directions) {
            r->input = r[-1].input;
        } else {
            r->input = TAKE(n->type, times, width_of_input(n, i));
            r->mask =
                job_take(memory, for_training && i && n->dropout.probability ? elements_of(r->input) : 0);
        }
        // Inference needs the gates of only one pseudo-layer at a time.
        r->gates = for_training || !i ? TAKE(wide, times, gates) : records->gates;
        r->cells =
            for_training || !i ? TAKE(wide, times + 1, n->cell >= LSTM_CELL ? n->hidden : 0) : records->cells;
        r->states = TAKE(n->type, times + 1, n->projected);
        if (n->projected < n->hidden)
            r->unprojected = TAKE(n->type, times, n->hidden);
        if (for_training) {
            r->state_gradients = TAKE(n->type, times + 1, n->projected);
            r->input_gate_gradients = TAKE(n->type, times, gates);
            r->recurrent_gate_gradients =
                n->cell == GRU_CELL ? TAKE(n->type, times, gates) : r->input_gate_gradients;
        }
    }
    return records;
}
