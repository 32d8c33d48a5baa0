#include "transform.h"

#include "../base/scratch.h"
#include "kernels/fft_pass.h"

static const char fft_ptx[] = {
#embed "fft.ptx" suffix(, 0)
};
static struct kernels fft_kernels = {.ptx = fft_ptx};

const struct transform_type transform_types[] = {
    {R2C, R_32F, C_32F}, {C2R, C_32F, R_32F}, {C2C, C_32F, C_32F},
    {D2Z, R_64F, C_64F}, {Z2D, C_64F, R_64F}, {Z2Z, C_64F, C_64F},
};

enum {
    LARGEST_FACTOR =
        127,  // A factor costs as many steps as its size. Beyond this, Bluestein's way is cheaper.
    PARTIAL_RADIX = 256,  // When one pass is not enough, so that a block still reads runs of elements.
    MOST_PASSES = 32,
    WARP = 32,
};

// The radices of the passes of a line.
struct schedule {
    int64_t length;  // More than the line's, if that is done by Bluestein's convolution.
    int passes, radices[MOST_PASSES];
};

static struct schedule schedule_of(int64_t length) {
    struct schedule schedule = {.length = length, .passes = 1, .radices = {1}};
    int64_t left = length, most = length <= FFT_TILE ? FFT_TILE : PARTIAL_RADIX;
    for (int factor = 2; factor <= LARGEST_FACTOR; factor++) {
        for (; left % factor == 0; left /= factor) {
            if (schedule.radices[schedule.passes - 1] * factor > most)
                schedule.radices[schedule.passes++] = 1;
            schedule.radices[schedule.passes - 1] *= factor;
        }
    }
    if (left == 1)
        return schedule;
    for (left = 1; left < 2 * length - 1;)
        left *= 2;
    return schedule_of(left);
}

static int arithmetic_of(const struct problem *problem) {
    return facts_of(problem->in.type).real == R_64F ? C_64F : C_32F;
}

static bool is_real(const struct problem *problem) {
    return !is_complex(problem->in.type) || !is_complex(problem->out.type);
}

// How many complex elements there are along an axis.
static int64_t complex_length(const struct problem *problem, int axis) {
    int64_t length = problem->lengths[axis];
    return is_real(problem) && axis == problem->rank - 1 ? length / 2 + 1 : length;
}

// The passes of a line write to one or two buffers by turns. A convolution also keeps its filter.
static int count_buffers(struct schedule schedule, int64_t length) {
    return MIN(schedule.length == length ? schedule.passes - 1 : schedule.passes, 2);
}

size_t work_bytes(const struct problem *problem) {
    size_t most = 0;
    for (int axis = 0; axis < problem->rank; axis++) {
        int64_t lines = problem->batches, length = problem->lengths[axis];
        for (int other = 0; other < problem->rank; other++)
            lines *= other == axis ? 1 : complex_length(problem, other);
        struct schedule schedule = schedule_of(length);
        size_t elements =
            (count_buffers(schedule, length) * lines + (schedule.length != length)) * schedule.length;
        most = MAX(most, elements);
    }
    return most * facts_of(arithmetic_of(problem)).size;
}

static int launch_pass(struct fft_pass pass, int type, CUstream stream) {
    memset(pass.stages, 0, sizeof pass.stages);
    for (int left = pass.radix, stage = 0; left > 1; left /= pass.stages[stage++]) {
        int factor = left % 4 ? 2 : 4;
        while (left % factor)
            factor++;
        pass.stages[stage] = factor;
    }
    int64_t pieces =
        pass.length / pass.radix * pass.line_counts[0] * pass.line_counts[1] * pass.line_counts[2];
    pass.per_block = MIN(MIN(FFT_TILE / pass.radix, FFT_THREADS), pieces);
    int threads =
        MIN(align_up(MAX(divide_up(pass.per_block * pass.radix, 4), pass.per_block), WARP), FFT_THREADS);
    return STATUS_OF(gpu_launch(&fft_kernels, "fft", type,
                                (struct extent){.x = divide_up(pieces, pass.per_block)},
                                (struct extent){.x = threads}, &pass, stream));
}

// Transforms along one axis.
struct lines {
    int64_t counts[FFT_LINE_AXES], length;
    struct schedule schedule;
    int type;
    char *buffers[2];
    CUstream stream;
};

static struct fft_side buffer_side(const struct lines *lines, void *buffer) {
    int64_t length = lines->schedule.length;
    return (struct fft_side){
        .base = buffer,
        .step = 1,
        .line_steps = {length, length * lines->counts[0], length * lines->counts[0] * lines->counts[1]},
        .count = length,
        .type = lines->type};
}

// Without `out`, the result stays in a buffer, and *in becomes that.
static int run_passes(const struct lines *lines, struct fft_side *in, const struct fft_side *out,
                      const void *filter) {
    struct fft_pass pass = {.length = lines->schedule.length, .done = 1, .chirp_length = lines->length};
    memcpy(pass.line_counts, lines->counts, sizeof pass.line_counts);
    for (int i = 0; i < lines->schedule.passes; i++) {
        bool is_last = i + 1 == lines->schedule.passes;
        pass.in = *in, pass.radix = lines->schedule.radices[i], pass.filter = is_last ? filter : NULL;
        pass.out = is_last && out ? *out : buffer_side(lines, lines->buffers[in->base == lines->buffers[0]]);
        TRY(launch_pass(pass, lines->type, lines->stream));
        pass.done *= pass.radix, *in = pass.out;
    }
    return SUCCESS;
}

// Bluestein's algorithm: a transform of any length is a convolution with a chirp.
static int convolve(const struct lines *lines, struct fft_side in, struct fft_side out, void *filter) {
    struct lines one = *lines;
    one.counts[0] = one.counts[1] = one.counts[2] = 1;
    struct fft_side spectrum = buffer_side(&one, filter), chirp = spectrum;
    struct fft_pass pass = {.out = chirp, .length = lines->schedule.length, .chirp_length = lines->length};
    TRY(STATUS_OF(gpu_launch(&fft_kernels, "fft_filter", lines->type,
                             (struct extent){.x = divide_up(pass.length, FFT_THREADS)},
                             (struct extent){.x = FFT_THREADS}, &pass, lines->stream)));
    TRY(run_passes(&one, &chirp, &spectrum, NULL));
    in.chirp = out.chirp = true;
    TRY(run_passes(lines, &in, NULL, filter));
    in.conjugate = true;
    return run_passes(lines, &in, &out, NULL);
}

// The input or the output: its step along each axis, and then from one member of the batch to the next.
struct array {
    void *base;
    int type;
    int64_t steps[MOST_RANK + 1];
};

static struct array array_of(const struct problem *problem, struct layout layout, void *base, bool in_place) {
    int last = problem->rank - 1;
    if (problem->is_packed) {
        memcpy(layout.embedding, problem->lengths, sizeof layout.embedding);
        if (is_complex(layout.type) || in_place)
            layout.embedding[last] = complex_length(problem, last) * (is_complex(layout.type) ? 1 : 2);
        layout.stride = 1;
    }
    struct array array = {.base = base, .type = layout.type};
    array.steps[last] = layout.stride;
    for (int axis = last; axis > 0; axis--)
        array.steps[axis - 1] = array.steps[axis] * layout.embedding[axis];
    array.steps[problem->rank] = problem->is_packed ? array.steps[0] * layout.embedding[0] : layout.distance;
    return array;
}

static int64_t count_along(const struct problem *problem, struct array array, int axis) {
    if (axis == problem->rank)
        return problem->batches;
    return is_complex(array.type) ? complex_length(problem, axis) : problem->lengths[axis];
}

static int transform_axis(const struct problem *problem, int axis, struct array from, struct array to,
                          struct execution execution) {
    int64_t length = problem->lengths[axis];
    bool inverse = execution.direction == INVERSE;
    struct lines lines = {.counts = {1, 1, 1},
                          .length = length,
                          .schedule = schedule_of(length),
                          .type = arithmetic_of(problem),
                          .stream = execution.stream};
    struct fft_side in = {.base = from.base,
                          .step = from.steps[axis],
                          .count = count_along(problem, from, axis),
                          .type = from.type,
                          .conjugate = inverse,
                          .half = !is_complex(to.type)};
    struct fft_side out = {.base = to.base,
                           .step = to.steps[axis],
                           .count = count_along(problem, to, axis),
                           .type = to.type,
                           .conjugate = inverse};
    // The other axes, the innermost first, and then the batch.
    for (int i = problem->rank - 1, slot = 0; i >= -1; i--) {
        int other = i < 0 ? problem->rank : i;
        if (other == axis)
            continue;
        lines.counts[slot] = count_along(problem, from, other);
        in.line_steps[slot] = from.steps[other], out.line_steps[slot++] = to.steps[other];
    }
    size_t bytes = lines.counts[0] * lines.counts[1] * lines.counts[2] * lines.schedule.length *
                   facts_of(lines.type).size;
    int buffers = count_buffers(lines.schedule, length);
    if (buffers) {
        lines.buffers[0] = execution.work;
        lines.buffers[1] = lines.buffers[0] + (buffers - 1) * bytes;
    }
    if (lines.schedule.length == length)
        return run_passes(&lines, &in, &out, NULL);
    return convolve(&lines, in, out, lines.buffers[0] + buffers * bytes);
}

// A real transform changes its size along the last axis. Like cuFFT's, one to real numbers overwrites its
// input.
static int transform_axes(const struct problem *problem, struct array in, struct array out,
                          struct execution execution) {
    int last = problem->rank - 1;
    bool to_real = !is_complex(out.type);
    if (!to_real)
        TRY(transform_axis(problem, last, in, out, execution));
    for (int axis = 0; axis < last; axis++)
        TRY(transform_axis(problem, axis, to_real ? in : out, to_real ? in : out, execution));
    return to_real ? transform_axis(problem, last, in, out, execution) : SUCCESS;
}

// Whether each line of the input lies where its own result will, so that no block overwrites another's.
static bool lines_coincide(const struct problem *problem, struct array in, struct array out) {
    for (int axis = 0; axis <= problem->rank; axis++) {
        bool is_contiguous = axis == problem->rank - 1 && in.steps[axis] == 1 && out.steps[axis] == 1;
        if (!is_contiguous && count_along(problem, in, axis) * count_along(problem, out, axis) > 1 &&
            in.steps[axis] * facts_of(in.type).size != out.steps[axis] * facts_of(out.type).size)
            return false;
    }
    return true;
}

size_t input_bytes(const struct problem *problem, bool in_place) {
    struct array in = array_of(problem, problem->in, NULL, in_place);
    size_t elements = 1;
    for (int axis = 0; axis <= problem->rank; axis++)
        elements += (count_along(problem, in, axis) - 1) * in.steps[axis];
    return elements * facts_of(in.type).size;
}

int execute(const struct problem *problem, struct execution execution) {
    bool in_place = execution.in == execution.out;
    struct array in = array_of(problem, problem->in, execution.in, in_place);
    struct array out = array_of(problem, problem->out, execution.out, in_place);
    if (!in_place || lines_coincide(problem, in, out))
        return transform_axes(problem, in, out, execution);
    size_t bytes = input_bytes(problem, true);
    SCOPED_SCRATCH(copy, .stream = execution.stream);
    TRY(STATUS_OF(scratch_take(&copy, bytes)));
    TRY(STATUS_OF(cuMemcpyAsync((CUdeviceptr)copy.memory, (CUdeviceptr)in.base, bytes, execution.stream)));
    in.base = copy.memory;
    return transform_axes(problem, in, out, execution);
}
