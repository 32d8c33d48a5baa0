// Writes each direction as a product: of pixels by filters, of pixels by channels, and of taps by filters.
#include "convolution.h"

#include "../../blas/kernels/tiling.h"
#include "contraction.h"
#include "elementwise.h"
#include "miopen/forwarding.h"

enum { BATCH, CHANNEL, FIRST_SPATIAL, FILTER = BATCH };

int convolved_shape(struct window window, struct tensor x, struct tensor w, struct tensor *y) {
    EXPECT(w.rank == x.rank && w.rank == 2 + window.axes);
    memcpy(window.sizes, w.sizes + FIRST_SPATIAL, window.axes * sizeof *w.sizes);
    TRY(windowed_shape(&window, x, y));
    y->sizes[CHANNEL] = w.sizes[FILTER];
    return SUCCESS;
}

// What one spatial axis is to the three tensors.
struct line {
    int64_t inputs, taps, outputs, x_step, w_step, y_step, w_start, stride, dilation, padding;
};

static struct line line_of(const struct convolution *c, int axis) {
    int a = FIRST_SPATIAL + axis;
    if (axis >= c->window.axes)
        return (struct line){.inputs = 1, .taps = 1, .outputs = 1, .stride = 1, .dilation = 1};
    return (struct line){.inputs = c->x.sizes[a],
                         .taps = c->w.sizes[a],
                         .outputs = c->y.sizes[a],
                         .x_step = c->x.steps[a],
                         .w_step = c->flips ? -c->w.steps[a] : c->w.steps[a],
                         .y_step = c->y.steps[a],
                         .w_start = c->flips ? (c->w.sizes[a] - 1) * c->w.steps[a] : 0,
                         .stride = c->window.strides[axis],
                         .dilation = c->window.dilations[axis],
                         .padding = c->window.before[axis]};
}

// The forward pass and the filter's gradient both gather from x. They exchange rows for depths.
static int gather_from_x(struct job *job, const struct convolution *c, int64_t groups) {
    bool forward = c->direction == FORWARD;
    int64_t channels = c->w.sizes[CHANNEL], filters = c->w.sizes[FILTER] / groups;
    int64_t in_w = c->w.steps[FILTER], in_y = c->y.steps[CHANNEL];
    struct gathered_product p = {.a = c->x, .b = forward ? c->w : c->y, .result = forward ? c->y : c->w};
    p.columns = (typeof(p.columns)){filters, 0, forward ? in_w : in_y, forward ? in_y : in_w};
    p.groups = (typeof(p.groups)){groups, channels * c->x.steps[CHANNEL], filters * p.columns.b_step,
                                  filters * p.columns.result_step};
    for (int i = 0; i < DIGITS; i++) {
        struct coordinate to = {{c->x.sizes[BATCH], c->x.steps[BATCH], c->y.steps[BATCH]},
                                {channels, c->x.steps[CHANNEL], c->w.steps[CHANNEL]},
                                .extent = 1};
        if (i) {
            struct line l = line_of(c, i - 1);
            to = (struct coordinate){{l.outputs, l.stride * l.x_step, l.y_step, l.stride},
                                     {l.taps, l.dilation * l.x_step, l.w_step, l.dilation},
                                     -l.padding,
                                     l.inputs};
            p.a_offset -= l.padding * l.x_step;
            *(forward ? &p.b_offset : &p.result_offset) += l.w_start;
        }
        p.coordinates[i] = forward ? to : (struct coordinate){to.depth, to.row, to.start, to.extent};
    }
    return contract(job, p);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

// Inputs that are a stride apart meet the same taps, so each such phase is a convolution of dy with no
// stride.
static int gather_phases(struct job *job, const struct convolution *c, struct gathered_product whole,
                         int axis) {
    if (axis == SPATIAL_AXES)
        return contract(job, whole);
    struct line l = line_of(c, axis);
    int64_t tap_spacing = l.stride / common_divisor(l.stride, l.dilation);
    int64_t move = -tap_spacing * l.dilation / l.stride;
    for (int64_t phase = 0; phase < MIN(l.stride, l.inputs); phase++) {
        int64_t tap = 0;
        while (tap < l.taps && (phase + l.padding - tap * l.dilation) % l.stride)
            tap++;
        int64_t start = (phase + l.padding - tap * l.dilation) / l.stride;
        struct gathered_product p = whole;
        p.coordinates[1 + axis] = (struct coordinate){
            {divide_up(l.inputs - phase, l.stride), l.y_step, l.stride * l.x_step, 1},
            {divide_up(l.taps - tap, tap_spacing), move * l.y_step, tap_spacing * l.w_step, move},
            start,
            l.outputs};
        p.a_offset += start * l.y_step, p.b_offset += l.w_start + tap * l.w_step;
        p.result_offset += phase * l.x_step;
        TRY(gather_phases(job, c, p, axis + 1));
    }
    return SUCCESS;
}

static int gather_from_y(struct job *job, const struct convolution *c, int64_t groups) {
    int64_t channels = c->w.sizes[CHANNEL], filters = c->w.sizes[FILTER] / groups;
    struct gathered_product p = {
        .a = c->y,
        .b = c->w,
        .result = c->x,
        .coordinates = {{{c->x.sizes[BATCH], c->y.steps[BATCH], c->x.steps[BATCH]},
                         {filters, c->y.steps[CHANNEL], c->w.steps[FILTER]},
                         .extent = 1}},
        .columns = {channels, 0, c->w.steps[CHANNEL], c->x.steps[CHANNEL]},
        .groups = {groups, filters * c->y.steps[CHANNEL], filters * c->w.steps[FILTER],
                   channels * c->x.steps[CHANNEL]},
    };
    return gather_phases(job, c, p, 0);
}

// The depth's first index is the channel, the filter or the batch. Copies that lie along it pay for
// themselves if their tiles are wide, and if their zeros do not outweigh the rest.
static int pack_factors(struct job *job, enum direction direction, struct tensor *a, struct tensor *b,
                        int64_t groups) {
    int a_axis = direction == TO_FILTER ? BATCH : CHANNEL, b_axis = direction == FORWARD ? CHANNEL : BATCH;
    int64_t step = LINE_STEP(facts_of(a->type).size), depth_groups = direction == TO_FILTER ? 1 : groups;
    int64_t depth = a->sizes[a_axis] / depth_groups;
    int64_t columns = b->sizes[!b_axis] / (direction == TO_DATA ? 1 : groups);
    if (columns <= SMALL_TILE || 2 * depth < step || (depth_groups > 1 && depth % step) ||
        MAX(elements_of(*a), elements_of(*b)) > INT32_MAX / 2)
        return SUCCESS;
    return pack_lines(job, a, a_axis) ?: pack_lines(job, b, b_axis);
}

int convolve(struct job *job, struct convolution c) {
    struct tensor expected_y;
    TRY(convolved_shape(c.window, c.x, c.w, &expected_y));
    EXPECT(same_shape(c.y, expected_y));
    EXPECT(c.x.sizes[CHANNEL] % c.w.sizes[CHANNEL] == 0);
    int64_t groups = c.x.sizes[CHANNEL] / c.w.sizes[CHANNEL];
    EXPECT(c.w.sizes[FILTER] % groups == 0);
    struct tensor *a = c.direction == TO_DATA ? &c.y : &c.x, *b = c.direction == TO_FILTER ? &c.y : &c.w;
    if (a->type == R_8I || b->type == R_8I)
        return UNSUPPORTED("convolutions of integers");
    if (a->type != b->type) {
        TRY(convert_to(job, a, arithmetic_of(*a)));
        TRY(convert_to(job, b, arithmetic_of(*a)));
    }
    CUresult forwarded = job->only_measures ? CUDA_ERROR_NOT_SUPPORTED : miopen_convolve(job->stream, &c);
    if (forwarded != CUDA_ERROR_NOT_SUPPORTED)
        return STATUS_OF(forwarded);
    TRY(pack_factors(job, c.direction, a, b, groups));
    return c.direction == TO_DATA ? gather_from_y(job, &c, groups) : gather_from_x(job, &c, groups);
}
