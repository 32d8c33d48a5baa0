#include "contraction.h"

#include <stdio.h>

#include "../../blas/matrix_units.h"
#include "elementwise.h"

static const char convolution_ptx[] = {
#embed "dnn_convolution.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = convolution_ptx};

enum { SMALL_TILE = 32, LARGE_TILE = 64, SUMS_PER_THREAD = 16, SUMS_PER_LANE = 32, MOST_DIRECT_COLUMNS = 2 };
// A deep product with few results, such as a filter's gradient, is cut into slices to fill the card.
enum { WANTED_BLOCKS = 256, LEAST_DEPTH_IN_SLICE = 512 };

// Roughly what a depth costs when runs go along this index: it grows with their empty places, and with gaps.
static double run_cost(struct span depth, int length) {
    double reading = depth.a_step == 1 ? (depth.move ? 1.05 : 1) : depth.move ? 1.2 : 1.1;
    return reading * align_up(depth.size, length) / MAX(depth.size, 1);
}

static int64_t spacing(struct span span) {
    return span.size > 1 ? llabs(span.a_step) : INT64_MAX;
}

static int by_spacing(const void *a, const void *b) {
    const struct digit *digits[] = {a, b};
    int64_t spacings[2];
    for (int i = 0; i < 2; i++)
        spacings[i] = spacing((struct span){digits[i]->size.value, digits[i]->a_step});
    return (spacings[0] > spacings[1]) - (spacings[0] < spacings[1]);
}

static struct digit digit_of(struct span span, int length, int slot) {
    return (struct digit){divider_of(MAX(divide_up(span.size, length), 1)), span.a_step, span.other_step,
                          span.move, slot};
}

static void order_digits(struct contraction *c, const struct coordinate *coordinates, int length) {
    int first = 0;
    for (int i = 1; i < DIGITS; i++)
        if (run_cost(coordinates[i].depth, length) < run_cost(coordinates[first].depth, length))
            first = i;
    for (int i = 0; i < DIGITS; i++) {
        int given = (first + i) % DIGITS;
        c->depths[i] = digit_of(coordinates[given].depth, i ? 1 : length, given);
    }
    qsort(c->depths + 1, DIGITS - 1, sizeof *c->depths, by_spacing);
    c->first_depths = coordinates[first].depth.size, c->runs = 1;
    for (int slot = 0; slot < DIGITS; slot++) {
        struct coordinate given = coordinates[c->depths[slot].slot];
        c->rows[slot] = digit_of(given.row, 1, slot);
        c->starts[slot] = given.start, c->extents[slot] = given.extent;
        c->runs *= given.depth.size ? c->depths[slot].size.value : 0;
    }
    qsort(c->rows, DIGITS, sizeof *c->rows, by_spacing);
    c->reads_along_rows = llabs(c->rows[0].a_step) < llabs(c->depths[0].a_step);
    c->writes_along_rows = llabs(c->rows[0].other_step) < c->result_column_step;
    c->groups_first = c->a_group_step < llabs(c->rows[0].a_step);
}

static void *offset_data(struct tensor tensor, int64_t offset) {
    return (void *)((uintptr_t)tensor.data + offset * facts_of(tensor.type).size);
}

static int launch(struct job *job, const struct gathered_product *p, struct extent grid, int tile) {
    struct contraction c = {.b_column_step = p->columns.b_step,
                            .result_column_step = p->columns.result_step,
                            .a_group_step = p->groups.a_step,
                            .b_group_step = p->groups.b_step,
                            .result_group_step = p->groups.result_step,
                            .m = 1,
                            .n = p->columns.size,
                            .groups = p->groups.size};
    struct operand checked;
    TRY(operand_of(job, p->a, arithmetic_of(p->a), &checked));
    TRY(operand_of(job, p->b, arithmetic_of(p->a), &checked));
    TRY(operand_of(job, p->result, arithmetic_of(p->a), &c.result));
    if (job->only_measures)
        return SUCCESS;
    c.a = offset_data(p->a, p->a_offset), c.b = offset_data(p->b, p->b_offset);
    c.result.data = offset_data(p->result, p->result_offset);
    for (int i = 0; i < DIGITS; i++)
        c.m *= p->coordinates[i].row.size;
    bool mma = tile && facts_of(p->a.type).size == 2 && has_wmma(job->stream);
    order_digits(&c, p->coordinates, mma ? MATRIX_RUN : VECTOR_RUN);
    c.runs_in_slice = divide_up(c.runs, grid.z), c.result_slice_step = (int64_t)c.m * c.n * c.groups;
    if (!tile)
        return job_launch(job, &kernels, "convolve_directly", p->a.type, grid, THREADS_IN_BLOCK, &c);
    char name[32];
    snprintf(name, sizeof name, "convolve%s_%d", mma ? "_mma" : "", tile);
    return job_launch(job, &kernels, name, p->a.type, grid,
                      tile * tile / (mma ? SUMS_PER_LANE : SUMS_PER_THREAD), &c);
}

// Each slice's sums go to a temporary, and a reduction adds them, in the same order every time.
static int launch_slices(struct job *job, struct gathered_product p, struct extent grid, int tile) {
    struct tensor result = placed(p.result, p.result.data ? offset_data(p.result, p.result_offset) : NULL);
    int64_t *steps[2 + DIGITS] = {&p.groups.result_step, &p.columns.result_step};
    result.rank = 3 + DIGITS;
    result.sizes[0] = grid.z, result.steps[0] = INT64_MAX;
    result.sizes[1] = p.groups.size, result.sizes[2] = p.columns.size;
    for (int i = 0; i < DIGITS; i++)
        result.sizes[3 + i] = p.coordinates[i].row.size, steps[2 + i] = &p.coordinates[i].row.other_step;
    for (size_t i = 0; i < COUNT(steps); i++)
        result.steps[1 + i] = *steps[i];
    p.result = temporary(job, result, arithmetic_of(p.a)), p.result_offset = 0;
    for (size_t i = 0; i < COUNT(steps); i++)
        *steps[i] = p.result.steps[1 + i];
    TRY(launch(job, &p, grid, tile));
    return reduce(job, (struct terms){SUM, p.result}, shrunk(result, ~1u));
}

int contract(struct job *job, struct gathered_product p) {
    int64_t m = 1, depth = 1, n = p.columns.size;
    for (int i = 0; i < DIGITS; i++)
        m *= p.coordinates[i].row.size, depth *= p.coordinates[i].depth.size;
    if (m > INT32_MAX || depth > INT32_MAX)
        return UNSUPPORTED("2^31 places or more in one channel of a batch, or in one filter");
    int tile = n <= MOST_DIRECT_COLUMNS ? 0 : MIN(m, n) > SMALL_TILE ? LARGE_TILE : SMALL_TILE;
    struct extent grid = {divide_up(m * p.groups.size, THREADS_IN_BLOCK), n};
    if (tile)
        grid = (struct extent){divide_up(m, tile) * divide_up(n, tile), p.groups.size};
    grid.z = MAX(MIN(WANTED_BLOCKS / (grid.x * grid.y), depth / LEAST_DEPTH_IN_SLICE), 1);
    return grid.z > 1 ? launch_slices(job, p, grid, tile) : launch(job, &p, grid, tile);
}
