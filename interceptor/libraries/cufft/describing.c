// cuFFT's many ways to describe a transform, each of which can plan it, or only size its work area.
#include "plan.h"
#include "transform.h"

// So that a line of Bluestein's convolution has 32-bit positions, and no size in bytes overflows.
#define LONGEST_LINE (1LL << 30)
#define MOST_ELEMENTS (1LL << 48)

// The most general description.
struct request {
    int rank;
    const long long *lengths, *in_embedding;
    long long in_stride, in_distance;
    const long long *out_embedding;
    long long out_stride, out_distance, batches;
    int in_type, out_type;
};

static int read_layout(int rank, const long long *lengths, const long long *embedding, long long stride,
                       long long distance, struct layout *layout) {
    REQUIRE_OR(stride > 0 && distance >= 0, INVALID_SIZE);
    layout->stride = stride, layout->distance = distance;
    for (int axis = 0; axis < rank; axis++) {
        layout->embedding[axis] = axis ? embedding[axis] : lengths[0];
        REQUIRE_OR(layout->embedding[axis] > 0, INVALID_SIZE);
    }
    return SUCCESS;
}

static int read_request(struct request r, struct problem *problem) {
    int real = facts_of(r.in_type).real;
    bool is_floating = facts_of(r.in_type).name && real != R_8I && real != R_32I && real != R_64I;
    REQUIRE_OR(is_floating && facts_of(r.out_type).name && facts_of(r.out_type).real == real, INVALID_TYPE);
    REQUIRE_OR(is_complex(r.in_type) || is_complex(r.out_type), INVALID_TYPE);
    REQUIRE_OR(r.lengths, INVALID_VALUE);
    REQUIRE_OR(r.rank >= 1 && r.rank <= MOST_RANK && r.batches >= 1, INVALID_SIZE);
    *problem = (struct problem){.rank = r.rank,
                                .batches = r.batches,
                                .in = {.type = r.in_type},
                                .out = {.type = r.out_type},
                                .is_packed = !r.in_embedding || !r.out_embedding};
    long long room = MOST_ELEMENTS / r.batches;
    for (int axis = 0; axis < r.rank; axis++) {
        REQUIRE_OR(r.lengths[axis] >= 1 && r.lengths[axis] <= MIN(room, LONGEST_LINE), INVALID_SIZE);
        room /= problem->lengths[axis] = r.lengths[axis];
    }
    if (problem->is_packed)
        return SUCCESS;
    TRY(read_layout(r.rank, r.lengths, r.in_embedding, r.in_stride, r.in_distance, &problem->in));
    return read_layout(r.rank, r.lengths, r.out_embedding, r.out_stride, r.out_distance, &problem->out);
}

static int estimate(struct request request, size_t *work_size) {
    struct problem problem;
    TRY(read_request(request, &problem));
    REQUIRE_OR(work_size, INVALID_VALUE);
    *work_size = work_bytes(&problem);
    return SUCCESS;
}

static int get_size(int handle, struct request request, size_t *work_size) {
    return plan_exists(handle) ? estimate(request, work_size) : INVALID_PLAN;
}

static int make(int handle, struct request request, size_t *work_size) {
    struct problem problem;
    REQUIRE_OR(plan_exists(handle), INVALID_PLAN);
    TRY(read_request(request, &problem));
    return plan_make(handle, &problem, work_size);
}

static int create_and_make(int *handle, struct request request) {
    TRY(plan_create(handle));
    int status = make(*handle, request, NULL);
    if (status)
        plan_destroy(*handle);
    return status;
}

static struct request typed(int type, struct request request) {
    request.in_type = request.out_type = -1;
    for (size_t i = 0; i < TRANSFORM_TYPES; i++)
        if (transform_types[i].code == type)
            request.in_type = transform_types[i].in, request.out_type = transform_types[i].out;
    return request;
}

static const long long *widen(int rank, const int *narrow, long long wide[MOST_RANK]) {
    for (int axis = 0; narrow && axis < MIN(rank, MOST_RANK); axis++)
        wide[axis] = narrow[axis];
    return narrow ? wide : NULL;
}

#define UNWRAP(...) __VA_ARGS__
#define WITH_HANDLE(make_name, size_name, parameters, request)                                               \
    EXPORT int make_name(int handle, UNWRAP parameters) {                                                    \
        return make(handle, request, work_size);                                                             \
    }                                                                                                        \
    EXPORT int size_name(int handle, UNWRAP parameters) {                                                    \
        return get_size(handle, request, work_size);                                                         \
    }
#define EVERY_WAY(plan_name, estimate_name, make_name, size_name, parameters, request)                       \
    WITH_HANDLE(make_name, size_name, (UNWRAP parameters, size_t *work_size), request)                       \
    EXPORT int plan_name(int *handle, UNWRAP parameters) {                                                   \
        return create_and_make(handle, request);                                                             \
    }                                                                                                        \
    EXPORT int estimate_name(UNWRAP parameters, size_t *work_size) {                                         \
        return estimate(request, work_size);                                                                 \
    }

#define PACKED(axes, count, ...)                                                                             \
    typed(type, (struct request){.rank = axes, .lengths = (long long[]){__VA_ARGS__}, .batches = count})
EVERY_WAY(cufftPlan1d, cufftEstimate1d, cufftMakePlan1d, cufftGetSize1d, (int x, int type, int batches),
          PACKED(1, batches, x))
EVERY_WAY(cufftPlan2d, cufftEstimate2d, cufftMakePlan2d, cufftGetSize2d, (int x, int y, int type),
          PACKED(2, 1, x, y))
EVERY_WAY(cufftPlan3d, cufftEstimate3d, cufftMakePlan3d, cufftGetSize3d, (int x, int y, int z, int type),
          PACKED(3, 1, x, y, z))

#define SIDE(Integer, side) const Integer *side##_embedding, Integer side##_stride, Integer side##_distance
#define MANY(read)                                                                                           \
    .rank = rank, .lengths = read(lengths), .in_embedding = read(in_embedding), .in_stride = in_stride,      \
    .in_distance = in_distance, .out_embedding = read(out_embedding), .out_stride = out_stride,              \
    .out_distance = out_distance, .batches = batches
#define WIDENED(array) widen(rank, array, (long long[MOST_RANK]){})
EVERY_WAY(cufftPlanMany, cufftEstimateMany, cufftMakePlanMany, cufftGetSizeMany,
          (int rank, const int *lengths, SIDE(int, in), SIDE(int, out), int type, int batches),
          typed(type, (struct request){MANY(WIDENED)}))
WITH_HANDLE(cufftMakePlanMany64, cufftGetSizeMany64,
            (int rank, const long long *lengths, SIDE(long long, in), SIDE(long long, out), int type,
             long long batches, size_t *work_size),
            typed(type, (struct request){MANY(UNWRAP)}))
// The execution type follows from the other two. Half precision is computed in single.
WITH_HANDLE(cufftXtMakePlanMany, cufftXtGetSizeMany,
            (int rank, const long long *lengths, SIDE(long long, in), int in_type, SIDE(long long, out),
             int out_type, long long batches, size_t *work_size, int),
            ((struct request){MANY(UNWRAP), .in_type = in_type, .out_type = out_type}))

EXPORT int cufftCreate(int *handle) {
    return plan_create(handle);
}

EXPORT int cufftDestroy(int handle) {
    return plan_destroy(handle);
}

EXPORT int cufftGetVersion(int *version) {
    REQUIRE_OR(version, INVALID_VALUE);
    *version = fft_version.major * 1000 + fft_version.minor * 100 + fft_version.patch;
    return SUCCESS;
}

EXPORT int cufftGetProperty(int property, int *value) {
    REQUIRE_OR(value, INVALID_VALUE);
    return version_property(fft_version, property, value) ? SUCCESS : INVALID_TYPE;
}
