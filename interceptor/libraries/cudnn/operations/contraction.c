#include "contraction.h"

#include <stdio.h>

#include "../../blas/tiles.h"
#include "elementwise.h"

static const char convolution_ptx[] = {
#embed "dnn_convolution.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = convolution_ptx};

enum { MOST_DIRECT_COLUMNS = 2 };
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

static bool lies_in_lines(const struct gathered_product *p) {
    struct span depth = p->coordinates[0].depth;
    return depth.a_step == 1 && depth.other_step == 1 &&
           depth.size % LINE_STEP(facts_of(p->a.type).size) == 0;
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
    int size = facts_of(p->a.type).size;
    bool mma = tile && uses_matrix_units(job->stream, p->a.type);
    bool by_lines = tile > SMALL_TILE && lies_in_lines(p);
    order_digits(&c, p->coordinates, mma ? WIDEST_ACCESS / size : VECTOR_RUN);
    c.reads_along_rows &= !by_lines;
    c.runs_in_slice = align_up(divide_up(c.runs, grid.z), RUNS);
    c.result_slice_step = (int64_t)c.m * c.n * c.groups;
    c.stores_plainly = c.result.type == p->a.type && !c.result.beta;
    if (!tile)
        return job_launch(job, &kernels, "convolve_directly", p->a.type, grid, THREADS_IN_BLOCK, &c);
    c.row_tiles = divider_of(divide_up(c.m, tile)), c.column_tiles = divider_of(divide_up(c.n, tile));
    char name[32];
    snprintf(name, sizeof name, "convolve%s%s_%d", mma ? "_mma" : "", by_lines ? "_lines" : "", tile);
    return job_launch(job, &kernels, name, p->a.type, grid, mma ? MATRIX_THREADS(tile) : VECTOR_THREADS(tile),
                      &c);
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
    int64_t most_slices = MAX(depth / LEAST_DEPTH_IN_SLICE, 1);
    int tile = n <= MOST_DIRECT_COLUMNS ? 0 : best_tile(p.a.type, m, n, p.groups.size * most_slices);
    tile = lies_in_lines(&p) ? tile : MIN(tile, MEDIUM_TILE);
    struct extent grid = {divide_up(m * p.groups.size, THREADS_IN_BLOCK), n};
    if (tile)
        grid = (struct extent){divide_up(m, tile) * divide_up(n, tile) * p.groups.size, 1};
    int wanted_blocks = tile == LARGE_TILE ? WANTED_BLOCKS / 4 : WANTED_BLOCKS;
    grid.z = MAX(MIN(wanted_blocks / (grid.x * grid.y), most_slices), 1);
    return grid.z > 1 ? launch_slices(job, p, grid, tile) : launch(job, &p, grid, tile);
}

int pack_lines(struct job *job, struct tensor *tensor, int axis) {
    int64_t step = LINE_STEP(facts_of(tensor->type).size);
    if (tensor->steps[axis] == 1 && tensor->sizes[axis] % step == 0)
        return SUCCESS;
    struct operand source;
    TRY(operand_of(job, *tensor, arithmetic_of(*tensor), &source));
    struct tensor packed = *tensor;
    packed.sizes[axis] = align_up(packed.sizes[axis], step), packed.steps[axis] = -1;
    packed = temporary(job, packed, packed.type);
    struct line_packing p = {.from = source.data,
                             .to = packed.data,
                             .step = tensor->steps[axis],
                             .lines = elements_of(packed) / packed.sizes[axis],
                             .size = tensor->sizes[axis]};
    for (int i = 0; i < DIGITS; i++) {
        int a = i + (i >= axis);
        struct span other = {1};
        if (a < packed.rank)
            other = (struct span){packed.sizes[a], tensor->steps[a], packed.steps[a]};
        p.others[i] = digit_of(other, 1, 0);
    }
    qsort(p.others, DIGITS, sizeof *p.others, by_spacing);
    *tensor = packed;
    struct extent grid = {divide_up(p.lines, THREADS_IN_BLOCK)};
    grid.y = MIN(divide_up(WANTED_BLOCKS / 2, grid.x), packed.sizes[axis] / step);
    return job_launch(job, &kernels, "pack_lines", packed.type, grid, THREADS_IN_BLOCK, &p);
}
