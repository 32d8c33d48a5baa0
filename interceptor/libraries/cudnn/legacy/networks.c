// Recurrent networks, in the interface that came with cuDNN 8.
#include "../../base/scalar.h"
#include "../recurrent/recurrence.h"
#include "descriptors.h"

enum {
    LINEAR_INPUT,
    INFERENCE = 0,
    TRAINING = 1,
    ADD_GRADIENTS = 0,
    PROJECTION_OF_LSTM = 8,
    MOST_LAYERS = 4096
};

typedef struct {
    struct network network;
    const struct dropout *dropout;
    int algorithm, data_type, math_precision, math_type;
    uint32_t flags;
} Network;

DESCRIPTOR(cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor, Network)

EXPORT int cudnnSetRNNDescriptor_v8(Network *descriptor, int algorithm, unsigned cell, unsigned biases,
                                    unsigned is_bidirectional, int input_mode, int data_type,
                                    int math_precision, int math_type, int inputs, int hidden, int projected,
                                    int layers, const struct dropout *dropout, uint32_t flags) {
    ENTER();
    EXPECT(descriptor && cell <= GRU_CELL && biases <= RECURRENT_BIAS && is_bidirectional <= 1);
    EXPECT(inputs > 0 && hidden > 0 && layers > 0 && layers <= MOST_LAYERS);
    if (cell != LSTM_CELL)
        projected = hidden;
    EXPECT(projected > 0 && projected <= hidden);
    if (input_mode != LINEAR_INPUT)
        return UNSUPPORTED("CUDNN_SKIP_INPUT");
    if (type_of(data_type) == UNKNOWN_TYPE || type_of(data_type) == R_8I)
        return UNSUPPORTED("the data type %d", data_type);
    struct network network = {cell,   biases, type_of(data_type), 1 + is_bidirectional,
                              inputs, hidden, projected,          layers};
    // A program may destroy the dropout's descriptor at once.
    network.dropout = dropout ? *dropout : (struct dropout){};
    *descriptor = (Network){network, dropout, algorithm, data_type, math_precision, math_type, flags};
    return SUCCESS;
}

EXPORT int cudnnGetRNNDescriptor_v8(const Network *descriptor, int *algorithm, int *cell, int *biases,
                                    int *is_bidirectional, int *input_mode, int *data_type,
                                    int *math_precision, int *math_type, int *inputs, int *hidden,
                                    int *projected, int *layers, const struct dropout **dropout,
                                    uint32_t *flags) {
    ENTER();
    EXPECT(descriptor);
    const struct network *n = &descriptor->network;
    scatter_four((int64_t[]){descriptor->algorithm, n->cell, n->biases, n->directions - 1}, algorithm, cell,
                 biases, is_bidirectional);
    scatter_four(
        (int64_t[]){LINEAR_INPUT, descriptor->data_type, descriptor->math_precision, descriptor->math_type},
        input_mode, data_type, math_precision, math_type);
    scatter_four((int64_t[]){n->inputs, n->hidden, n->projected, n->layers}, inputs, hidden, projected,
                 layers);
    SET_OPTIONAL(dropout, descriptor->dropout);
    SET_OPTIONAL(flags, descriptor->flags);
    return SUCCESS;
}

// It prepares an algorithm's kernels, and ours need no preparing.
EXPORT int cudnnBuildRNNDynamic(Handle, const Network *descriptor, int batch) {
    ENTER();
    EXPECT(descriptor && batch > 0);
    return SUCCESS;
}

EXPORT int cudnnGetRNNWeightSpaceSize(Handle, const Network *descriptor, size_t *bytes) {
    ENTER();
    EXPECT(descriptor && descriptor->network.layers && bytes);
    *bytes = weight_bytes(&descriptor->network);
    return SUCCESS;
}

// Describes one gate's rows of a matrix or of a bias.
static void point_at(const Network *network, struct tensor whole, int gate, int gates, bool is_bias,
                     Tensor *descriptor, void **address) {
    int64_t rows = whole.sizes[is_bias] / gates, columns = is_bias ? 1 : whole.sizes[1];
    uintptr_t start = (uintptr_t)whole.data + gate * rows * columns * facts_of(whole.type).size;
    SET_OPTIONAL(descriptor, ((Tensor){whole.rank ? DENSE(whole.type, NULL, 1, rows, columns) : whole,
                                       network->data_type}));
    SET_OPTIONAL(address, (void *)start);
}

EXPORT int cudnnGetRNNWeightParams(Handle, const Network *descriptor, int pseudo_layer, size_t space_bytes,
                                   const void *space, int part, Tensor *matrix_tensor, void **matrix,
                                   Tensor *bias_tensor, void **bias) {
    ENTER();
    EXPECT(descriptor);
    const struct network *n = &descriptor->network;
    int gates = gates_of(n);
    EXPECT(pseudo_layer >= 0 && pseudo_layer < n->layers * n->directions && space_bytes >= weight_bytes(n));
    EXPECT(part >= 0 && (part < 2 * gates || (n->cell == LSTM_CELL && part == PROJECTION_OF_LSTM)));
    struct weights w = weights_of(n, space, pseudo_layer);
    const struct tensor matrices[] = {w.input, w.recurrent, w.projection},
                        biases[] = {w.input_bias, w.recurrent_bias, {}};
    point_at(descriptor, matrices[part / gates], part % gates, part < 2 * gates ? gates : 1, false,
             matrix_tensor, matrix);
    point_at(descriptor, biases[part / gates], part % gates, gates, true, bias_tensor, bias);
    return SUCCESS;
}

typedef struct {
    struct batch batch;
    int data_type;
} Sequences;

EXPORT int cudnnCreateRNNDataDescriptor(Sequences **descriptor) {
    ENTER();
    EXPECT(descriptor);
    return (*descriptor = calloc(1, sizeof **descriptor)) ? SUCCESS : ALLOC_FAILED;
}

EXPORT int cudnnDestroyRNNDataDescriptor(Sequences *descriptor) {
    if (descriptor)
        free((void *)descriptor->batch.lengths);
    free(descriptor);
    return SUCCESS;
}

EXPORT int cudnnSetRNNDataDescriptor(Sequences *descriptor, int data_type, unsigned layout, int longest,
                                     int size, int width, const int *lengths, const void *padding) {
    ENTER();
    EXPECT(descriptor && layout <= BY_SEQUENCE && longest > 0 && size > 0 && width > 0 && lengths);
    if (type_of(data_type) == UNKNOWN_TYPE || (longest + 1ll) * size > INT32_MAX)
        return UNSUPPORTED("the data type %d, or 2^31 steps in a batch", data_type);
    for (int i = 0; i < size; i++) {
        EXPECT(lengths[i] >= 0 && lengths[i] <= longest);
        EXPECT(layout != BY_TIME_PACKED || !i || lengths[i] <= lengths[i - 1]);
    }
    struct batch batch = {
        layout, longest, size, width, duplicate(lengths, size * sizeof *lengths), .fills_padding = padding};
    REQUIRE_OR(batch.lengths, ALLOC_FAILED);
    batch.padding = padding ? scalar_at(padding, type_of(data_type), POINTER_MODE_HOST).real : 0;
    free((void *)descriptor->batch.lengths);
    *descriptor = (Sequences){batch, data_type};
    return SUCCESS;
}

static int describe(const Network *network, const Sequences *x_sequences, const void *x,
                    const Sequences *y_sequences, const void *y, const void *weights, size_t space_bytes,
                    struct recurrence *r) {
    EXPECT(network && network->network.layers && x_sequences && y_sequences && x && y && weights);
    const struct network *n = &network->network;
    *r = (struct recurrence){n, x_sequences->batch, y_sequences->batch, .weights = weights};
    r->x.data = (void *)x, r->y.data = (void *)y;
    EXPECT(x_sequences->data_type == network->data_type && y_sequences->data_type == network->data_type);
    EXPECT(r->x.width == n->inputs && r->y.width == n->directions * n->projected);
    EXPECT(r->x.layout == r->y.layout && r->x.times == r->y.times && r->x.size == r->y.size);
    EXPECT(!memcmp(r->x.lengths, r->y.lengths, r->x.size * sizeof *r->x.lengths));
    EXPECT(space_bytes >= weight_bytes(n));
    return SUCCESS;
}

static int check_states(const struct recurrence *r, const Tensor *states, const Tensor *cells) {
    const struct network *n = r->network;
    int64_t rows = (int64_t)n->layers * n->directions * r->x.size;
    if (r->first_states || r->last_states)
        EXPECT(is_set(states) && is_dense(states->tensor) &&
               elements_of(states->tensor) == rows * n->projected);
    if (n->cell == LSTM_CELL && (r->first_cells || r->last_cells))
        EXPECT(is_set(cells) && is_dense(cells->tensor) && elements_of(cells->tensor) == rows * n->hidden);
    return SUCCESS;
}

static size_t reserve_bytes_for(const struct network *network, struct batch x) {
    struct job measuring = {.only_measures = true};
    free(lay_out_records(&measuring, network, x.times, x.size, true));
    return measuring.used;
}

static int check_reserve(const struct recurrence *r, size_t reserve_bytes) {
    EXPECT(usable_bytes(r->reserve->memory, reserve_bytes) >= reserve_bytes_for(r->network, r->x));
    return SUCCESS;
}

EXPORT int cudnnGetRNNTempSpaceSizes(Handle, const Network *network, int mode, const Sequences *x_sequences,
                                     size_t *workspace_bytes, size_t *reserve_bytes) {
    ENTER();
    EXPECT(network && network->network.layers && x_sequences && x_sequences->batch.lengths);
    struct recurrence r = {&network->network, x_sequences->batch, x_sequences->batch};
    size_t forward, to_data = 0, to_weights = 0;
    r.reserve = mode == TRAINING ? &(struct job){.only_measures = true} : NULL;
    MEASURE(&forward, recur(job, r));
    if (r.reserve) {
        MEASURE(&to_data, recur_to_data(job, r));
        MEASURE(&to_weights, recur_to_weights(job, r, 0));
    }
    SET_OPTIONAL(workspace_bytes, MAX(forward, MAX(to_data, to_weights)));
    SET_OPTIONAL(reserve_bytes, mode == TRAINING ? reserve_bytes_for(r.network, r.x) : 0);
    return SUCCESS;
}

// The lengths on the device are optional since cuDNN 8.9, so the descriptor's are used.
EXPORT int cudnnRNNForward(Handle handle, const Network *network, int mode, const int32_t *,
                           const Sequences *x_sequences, const void *x, const Sequences *y_sequences, void *y,
                           const Tensor *states, const void *hx, void *hy, const Tensor *cells,
                           const void *cx, void *cy, size_t space_bytes, const void *weights,
                           size_t workspace_bytes, void *workspace, size_t reserve_bytes, void *reserve) {
    ENTER();
    struct recurrence r;
    struct job records = {.memory = reserve};
    EXPECT(mode == INFERENCE || mode == TRAINING);
    TRY(describe(network, x_sequences, x, y_sequences, y, weights, space_bytes, &r));
    r.first_states = hx, r.last_states = hy, r.first_cells = cx, r.last_cells = cy;
    TRY(check_states(&r, states, cells));
    if (mode == TRAINING) {
        r.reserve = &records;
        TRY(check_reserve(&r, reserve_bytes));
    }
    PERFORM(handle, workspace, workspace_bytes, recur(job, r));
    return SUCCESS;
}

// The reserve holds all that the forward pass read and wrote.
EXPORT int cudnnRNNBackwardData_v8(Handle handle, const Network *network, const int32_t *,
                                   const Sequences *y_sequences, const void *, const void *dy,
                                   const Sequences *x_sequences, void *dx, const Tensor *states, const void *,
                                   const void *dhy, void *dhx, const Tensor *cells, const void *,
                                   const void *dcy, void *dcx, size_t space_bytes, const void *weights,
                                   size_t workspace_bytes, void *workspace, size_t reserve_bytes,
                                   void *reserve) {
    ENTER();
    struct recurrence r;
    TRY(describe(network, x_sequences, dx, y_sequences, dy, weights, space_bytes, &r));
    r.first_states = dhx, r.last_states = dhy, r.first_cells = dcx, r.last_cells = dcy;
    r.reserve = &(struct job){.memory = reserve};
    TRY(check_states(&r, states, cells));
    TRY(check_reserve(&r, reserve_bytes));
    PERFORM(handle, workspace, workspace_bytes, recur_to_data(job, r));
    return SUCCESS;
}

EXPORT int cudnnRNNBackwardWeights_v8(Handle handle, const Network *network, int gradient_mode,
                                      const int32_t *, const Sequences *x_sequences, const void *x,
                                      const Tensor *, const void *, const Sequences *y_sequences,
                                      const void *y, size_t space_bytes, void *gradients,
                                      size_t workspace_bytes, void *workspace, size_t reserve_bytes,
                                      void *reserve) {
    ENTER();
    struct recurrence r;
    TRY(describe(network, x_sequences, x, y_sequences, y, gradients, space_bytes, &r));
    r.reserve = &(struct job){.memory = reserve};
    TRY(check_reserve(&r, reserve_bytes));
    PERFORM(handle, workspace, workspace_bytes, recur_to_weights(job, r, gradient_mode == ADD_GRADIENTS));
    return SUCCESS;
}
