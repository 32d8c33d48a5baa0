#include "transform.h"

#include "../base/scratch.h"
#include "lines.h"
#include "tables.h"

const struct transform_type transform_types[] = {
    {R2C, R_32F, C_32F}, {C2R, C_32F, R_32F}, {C2C, C_32F, C_32F},
    {D2Z, R_64F, C_64F}, {Z2D, C_64F, R_64F}, {Z2Z, C_64F, C_64F},
};

// How many complex elements there are along an axis.
static int64_t complex_length(const struct problem *problem, int axis) {
    int64_t length = problem->lengths[axis];
    return is_real(problem) && axis == problem->rank - 1 ? length / 2 + 1 : length;
}

size_t work_bytes(const struct problem *problem) {
    size_t most = 0;
    for (int axis = 0; axis < problem->rank; axis++) {
        struct schedule schedule = schedule_of(problem, axis);
        size_t bytes = problem->batches * line_work_bytes(&schedule);
        for (int other = 0; other < problem->rank; other++)
            bytes *= other == axis ? 1 : complex_length(problem, other);
        most = MAX(most, bytes);
    }
    return most;
}

static int prepare_in(CUstream stream, const struct problem *problem, struct preparation *preparation) {
    for (int axis = 0; axis < problem->rank; axis++)
        preparation->axes[axis] = schedule_of(problem, axis);
    TRY(tables_make(preparation->axes, problem->rank, stream, &preparation->tables));
    for (int axis = 0; axis < problem->rank; axis++)
        TRY(prepare_convolution(&preparation->axes[axis], stream));
    return STATUS_OF(cuStreamSynchronize(stream));
}

int prepare(const struct problem *problem, struct preparation *preparation) {
    CUstream stream;
    TRY(STATUS_OF(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING)));
    int status = prepare_in(stream, problem, preparation);
    cuStreamDestroy_v2(stream);
    return status;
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

static int transform_axis(const struct problem *problem, const struct schedule *schedules, int axis,
                          struct array from, struct array to, struct execution execution) {
    bool inverse = execution.direction == INVERSE;
    struct lines lines = {&schedules[axis], {1, 1, 1}, execution.work, execution.stream};
    struct fft_side in = {.base = from.base,
                          .step = from.steps[axis],
                          .count = count_along(problem, from, axis),
                          .type = from.type,
                          .conjugate = inverse,
                          .mirror = is_complex(to.type) ? 0 : problem->lengths[axis]};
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
    return transform_lines(lines, in, out);
}

// A real transform changes its size along the last axis. Like cuFFT's, one to real numbers overwrites its
// input.
static int transform_axes(const struct problem *problem, const struct schedule *schedules, struct array in,
                          struct array out, struct execution execution) {
    int last = problem->rank - 1;
    bool to_real = !is_complex(out.type);
    if (!to_real)
        TRY(transform_axis(problem, schedules, last, in, out, execution));
    for (int axis = 0; axis < last; axis++)
        TRY(transform_axis(problem, schedules, axis, to_real ? in : out, to_real ? in : out, execution));
    return to_real ? transform_axis(problem, schedules, last, in, out, execution) : SUCCESS;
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

int execute(const struct problem *problem, const struct preparation *preparation,
            struct execution execution) {
    bool in_place = execution.in == execution.out;
    struct array in = array_of(problem, problem->in, execution.in, in_place);
    struct array out = array_of(problem, problem->out, execution.out, in_place);
    if (!in_place || lines_coincide(problem, in, out))
        return transform_axes(problem, preparation->axes, in, out, execution);
    size_t bytes = input_bytes(problem, true);
    SCOPED_SCRATCH(copy, .stream = execution.stream);
    TRY(STATUS_OF(scratch_take(&copy, bytes)));
    TRY(STATUS_OF(cuMemcpyAsync((CUdeviceptr)copy.memory, (CUdeviceptr)in.base, bytes, execution.stream)));
    in.base = copy.memory;
    return transform_axes(problem, preparation->axes, in, out, execution);
}
