#include "recurrence.h"

#include "../operations/elementwise.h"
#include "../operations/products.h"

static const char recurrent_ptx[] = {
#embed "dnn_recurrent.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = recurrent_ptx};

struct pass {
    struct job *job;
    const struct recurrence *r;
    const struct network *n;
    struct record *records;
    const int32_t *lengths, *first_rows;  // On the device.
    int times, batch, wide;
};

static int upload_lengths(struct pass *p) {
    const int32_t *lengths = p->r->x.lengths;
    TRY(upload(p->job, lengths, p->batch, &p->lengths));
    if (p->r->x.layout != BY_TIME_PACKED)
        return SUCCESS;
    SCOPED int32_t *first_rows = calloc(p->times, sizeof *first_rows);
    REQUIRE_OR(first_rows, ALLOC_FAILED);
    for (int t = 1, alive = p->batch; t < p->times; t++) {
        while (alive && lengths[alive - 1] < t)
            alive--;
        first_rows[t] = first_rows[t - 1] + alive;
    }
    return upload(p->job, first_rows, p->times, &p->first_rows);
}

static void free_records(struct pass *p) {
    free(p->records);
}
#define SCOPED_PASS __attribute__((cleanup(free_records))) struct pass

static int begin(struct pass *p, struct job *job, const struct recurrence *r) {
    *p = (struct pass){job, r, r->network, .times = r->x.times, .batch = r->x.size};
    p->wide = facts_of(p->n->type).arithmetic;
    struct job reserve = r->reserve ? *r->reserve : (struct job){};
    p->records = lay_out_records(r->reserve ? &reserve : job, p->n, p->times, p->batch, r->reserve);
    return p->records ? SUCCESS : ALLOC_FAILED;
}

// All the times as the rows of one matrix.
static struct tensor rows_of(const struct pass *p, struct tensor by_time) {
    return DENSE(by_time.type, by_time.data, (int64_t)p->times * p->batch, by_time.sizes[2]);
}

// Of states or cells, which lie in the order of time: those that each step reads, or those that it writes.
static struct tensor around(const struct pass *p, struct tensor states, int pseudo_layer, bool after) {
    bool is_reversed = pseudo_layer % p->n->directions;
    states.data = slice_of(states, after != is_reversed).data, states.sizes[0] = p->times;
    return states;
}

static struct tensor at_end(const struct pass *p, struct tensor states, int pseudo_layer, bool last) {
    return slice_of(states, last != (bool)(pseudo_layer % p->n->directions) ? p->times : 0);
}

// One pseudo-layer's part of the program's states or cells. Zero if it gave none.
static struct tensor given(const struct pass *p, const void *all, int pseudo_layer, int width) {
    return all ? slice_of(DENSE(p->n->type, all, pseudo_layer + 1, p->batch, width), pseudo_layer)
               : uniform(0);
}

static int give_back(const struct pass *p, const void *all, int pseudo_layer, struct tensor values) {
    return all ? APPLY(p->job, given(p, all, pseudo_layer, values.sizes[1]), IDENTITY, values) : SUCCESS;
}

static struct batch as_batch(struct tensor by_time) {
    return (struct batch){BY_TIME, .width = by_time.sizes[2], .data = by_time.data, .fills_padding = true};
}

// Between `dense` and as many features of `outer`, from the `part`th such group on.
static int copy(const struct pass *p, struct batch outer, int part, struct tensor dense, bool outwards) {
    bool is_packed = outer.layout == BY_TIME_PACKED;
    struct sequences s = {(void *)((uintptr_t)outer.data + part * dense.sizes[2] * facts_of(dense.type).size),
                          dense.data,
                          p->lengths,
                          is_packed ? p->first_rows : NULL,
                          .time_step = outer.layout == BY_SEQUENCE ? 1 : p->batch,
                          .batch_step = outer.layout == BY_SEQUENCE ? p->times : 1,
                          outer.width,
                          outer.padding,
                          dense.type,
                          p->times,
                          p->batch,
                          dense.sizes[2],
                          outwards,
                          outer.fills_padding && !is_packed};
    return job_launch_each(p->job, &kernels, "copy_sequences", p->wide, elements_of(dense), &s);
}

static struct cell cell_at(const struct pass *p, int pseudo_layer, int t) {
    const struct record *record = &p->records[pseudo_layer];
    return (struct cell){
        .gates = slice_of(record->gates, t).data,
        .cell_before = slice_of(around(p, record->cells, pseudo_layer, false), t).data,
        .cell_after = slice_of(around(p, record->cells, pseudo_layer, true), t).data,
        .before = slice_of(around(p, record->states, pseudo_layer, false), t).data,
        .after = slice_of(around(p, record->states, pseudo_layer, true), t).data,
        .unprojected = record->unprojected.rank ? slice_of(record->unprojected, t).data : NULL,
        .lengths = p->lengths,
        p->n->cell,
        p->n->type,
        t,
        p->batch,
        p->n->hidden,
        p->n->projected,
        gates_of(p->n),
    };
}

static int launch_cells(const struct pass *p, const char *name, struct cell *cell) {
    return job_launch_each(p->job, &kernels, name, p->wide, (int64_t)p->batch * p->n->hidden, cell);
}

static int advance_layer(const struct pass *p, int i, struct tensor recurrent_product) {
    const struct record *record = &p->records[i];
    struct weights w = weights_of(p->n, p->r->weights, i);
    struct tensor before = around(p, record->states, i, false), after = around(p, record->states, i, true);
    bool has_cells = p->n->cell == LSTM_CELL;
    TRY(multiply_tensors(p->job, rows_of(p, record->input), turned_over(w.input), rows_of(p, record->gates)));
    TRY(APPLY(p->job, at_end(p, record->states, i, false), IDENTITY,
              given(p, p->r->first_states, i, p->n->projected)));
    if (has_cells)
        TRY(APPLY(p->job, at_end(p, record->cells, i, false), IDENTITY,
                  given(p, p->r->first_cells, i, p->n->hidden)));
    for (int step = 0; step < p->times && !p->job->only_measures; step++) {
        int t = i % p->n->directions ? p->times - 1 - step : step;
        struct cell cell = cell_at(p, i, t);
        cell.recurrent_product = recurrent_product.data;
        cell.input_bias = w.input_bias.data, cell.recurrent_bias = w.recurrent_bias.data;
        TRY(multiply_tensors(p->job, slice_of(before, t), turned_over(w.recurrent), recurrent_product));
        TRY(launch_cells(p, "cell", &cell));
        if (w.projection.rank)
            TRY(multiply_tensors(p->job, slice_of(record->unprojected, t), turned_over(w.projection),
                                 blended(slice_of(after, t), 1, 1)));
    }
    TRY(give_back(p, p->r->last_states, i, at_end(p, record->states, i, true)));
    return has_cells ? give_back(p, p->r->last_cells, i, at_end(p, record->cells, i, true)) : SUCCESS;
}

int recur(struct job *job, struct recurrence r) {
    SCOPED_PASS p = {};
    TRY(begin(&p, job, &r));
    TRY(upload_lengths(&p));
    int directions = p.n->directions, count = p.n->layers * directions;
    struct tensor recurrent_product = temporary(job, slice_of(p.records->gates, 0), p.wide);
    TRY(copy(&p, r.x, 0, p.records->input, false));
    for (int i = 0; i < count; i++) {
        struct record *record = &p.records[i];
        int direction = i % directions, next = i - direction + directions;
        if (r.reserve && i && !direction && p.n->dropout.probability) {
            TRY(draw_mask(job, &p.n->dropout, record->input, record->mask));
            TRY(apply_mask(job, &p.n->dropout, record->mask, record->input, record->input));
        }
        TRY(advance_layer(&p, i, recurrent_product));
        TRY(copy(&p, next < count ? as_batch(p.records[next].input) : r.y, direction,
                 around(&p, record->states, i, true), true));
    }
    return SUCCESS;
}

// The gradients of the layer's output are in its record already.
static int differentiate_layer(const struct pass *p, int i, struct tensor cell_gradient,
                               struct tensor unprojected_gradient) {
    const struct record *record = &p->records[i];
    struct weights w = weights_of(p->n, p->r->weights, i);
    struct tensor all = record->state_gradients, before = around(p, all, i, false),
                  after = around(p, all, i, true);
    TRY(APPLY(p->job, at_end(p, all, i, false), IDENTITY, uniform(0)));
    TRY(APPLY(p->job, blended(at_end(p, all, i, true), 1, 1), IDENTITY,
              given(p, p->r->last_states, i, p->n->projected)));
    if (p->n->cell == LSTM_CELL)
        TRY(APPLY(p->job, cell_gradient, IDENTITY, given(p, p->r->last_cells, i, p->n->hidden)));
    for (int step = 0; step < p->times && !p->job->only_measures; step++) {
        int t = i % p->n->directions ? step : p->times - 1 - step;
        struct cell cell = cell_at(p, i, t);
        cell.cell_gradient = cell_gradient.data, cell.unprojected_gradient = unprojected_gradient.data;
        cell.gradient_before = slice_of(before, t).data, cell.gradient_after = slice_of(after, t).data;
        cell.input_gradients = slice_of(record->input_gate_gradients, t).data;
        cell.recurrent_gradients = slice_of(record->recurrent_gate_gradients, t).data;
        if (w.projection.rank)
            TRY(multiply_tensors(p->job, slice_of(after, t), w.projection, unprojected_gradient));
        TRY(launch_cells(p, "cell_gradient", &cell));
        TRY(multiply_tensors(p->job, slice_of(record->recurrent_gate_gradients, t), w.recurrent,
                             blended(slice_of(before, t), 1, 1)));
    }
    TRY(give_back(p, p->r->first_states, i, at_end(p, all, i, false)));
    return p->n->cell == LSTM_CELL ? give_back(p, p->r->first_cells, i, cell_gradient) : SUCCESS;
}

int recur_to_data(struct job *job, struct recurrence r) {
    SCOPED_PASS p = {};
    TRY(begin(&p, job, &r));
    TRY(upload_lengths(&p));
    int directions = p.n->directions;
    struct tensor hidden = DENSE(p.n->type, NULL, p.batch, p.n->hidden), input_gradient = {};
    struct tensor cell_gradient = temporary(job, hidden, p.wide),
                  unprojected_gradient = temporary(job, hidden, p.n->type);
    struct batch output_gradient = r.y;
    for (int first = (p.n->layers - 1) * directions; first >= 0; first -= directions) {
        input_gradient = temporary(job, p.records[first].input, p.n->type);
        for (int i = first; i < first + directions; i++) {
            TRY(copy(&p, output_gradient, i - first, around(&p, p.records[i].state_gradients, i, true),
                     false));
            TRY(differentiate_layer(&p, i, cell_gradient, unprojected_gradient));
            TRY(multiply_tensors(job, rows_of(&p, p.records[i].input_gate_gradients),
                                 weights_of(p.n, r.weights, i).input,
                                 blended(rows_of(&p, input_gradient), 1, i > first)));
        }
        if (first && p.n->dropout.probability)
            TRY(apply_mask(job, &p.n->dropout, p.records[first].mask, input_gradient, input_gradient));
        output_gradient = as_batch(input_gradient);
    }
    return copy(&p, r.x, 0, input_gradient, true);
}

// Of a linear layer, from the gradients of its results and from its inputs.
static int add_weight_gradients(const struct pass *p, struct tensor results, struct tensor inputs,
                                struct tensor matrix, struct tensor bias, double beta) {
    TRY(multiply_tensors(p->job, turned_over(rows_of(p, results)), rows_of(p, inputs),
                         blended(matrix, 1, beta)));
    return bias.rank ? reduce(p->job, (struct terms){SUM, rows_of(p, results)}, blended(bias, 1, beta))
                     : SUCCESS;
}

int recur_to_weights(struct job *job, struct recurrence r, double beta) {
    SCOPED_PASS p = {};
    TRY(begin(&p, job, &r));
    for (int i = 0; i < p.n->layers * p.n->directions; i++) {
        const struct record *record = &p.records[i];
        struct weights w = weights_of(p.n, r.weights, i);
        TRY(add_weight_gradients(&p, record->input_gate_gradients, record->input, w.input, w.input_bias,
                                 beta));
        TRY(add_weight_gradients(&p, record->recurrent_gate_gradients, around(&p, record->states, i, false),
                                 w.recurrent, w.recurrent_bias, beta));
        if (w.projection.rank)
            TRY(add_weight_gradients(&p, around(&p, record->state_gradients, i, true), record->unprojected,
                                     w.projection, uniform(0), beta));
    }
    return SUCCESS;
}
