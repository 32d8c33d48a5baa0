#include "relaunch.h"

#include "../stream/stream_capture.h"
#include "../../common/entry_point_macros.h"
#include "../api/entry_points.h"

struct relaunch {
    struct context *context;
    hipFunction_t code;
    uint32_t most_grid_x;
    int64_t *blocks_left;
    const uint32_t *has_messages;
    struct kernel *kernel;
    struct trailer *trailer;
    void *argument;  // HIP wants a list of pointers, and this is the list.
    uint64_t bytes[];
};

// The launches that are valid now, by the CUfunction or CUkernel that the program used.
static struct remembered {
    CUfunction handle;
    struct relaunch *relaunch;
} remembered[1024];
static bool remembers_any;

static inline struct remembered *place_of(CUfunction handle) {
    return &remembered[slot_of(handle) % COUNT(remembered)];
}

// What the latest launch's stream handle meant to its thread. Comparing with this costs less than finding the
// thread's own storage.
static struct binding {
    const void *thread;
    CUstream handle;
    const struct context *context;
    hipStream_t hip;
} bound;

void relaunch_unbind(void) {
    bound.thread = NULL;
}

void relaunches_forget(void) {
    if (remembers_any)
        memset(remembered, 0, sizeof remembered);
    remembers_any = false;
}

void relaunch_remember(CUfunction handle, struct function *function, struct chosen_code chosen,
                       const struct trailer *trailer) {
    struct context *context = function->module->context;
    const struct code *code = chosen.code;
    // These may have changed while the launch waited for its code.
    if (driver_state != DRIVER_READY || captures_exist() || context->closing || context->sticky_error ||
        context->device->holds_fault || function->kernel->library->unloading)
        return;
    if (!function->relaunch)
        function->relaunch = calloc(1, sizeof *function->relaunch + code->trailer_offset + sizeof *trailer);
    struct relaunch *relaunch = function->relaunch;
    if (!relaunch)
        return;
    *relaunch = (struct relaunch){
        .context = context,
        .code = code->function,
        .most_grid_x = largest_small_grid(trailer->block[0]),
        .blocks_left = chosen.blocks_left,
        .has_messages = &context->services.status->has_messages,
        .kernel = function->kernel,
        .trailer = memcpy((char *)relaunch->bytes + code->trailer_offset, trailer, sizeof *trailer),
        .argument = relaunch->bytes,
    };
    *place_of(handle) = (struct remembered){handle, relaunch};
    remembers_any = true;
}

// From here on every instruction counts.
#define INLINE static inline __attribute__((always_inline))

#define SHAPE                                                                                                \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, \
        unsigned shared_bytes
#define THE_SHAPE grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes

INLINE struct relaunch *relaunch_of(CUfunction handle) {
    return place_of(handle)->handle == handle ? place_of(handle)->relaunch : NULL;
}

// Gives the remembered launch this grid, if that is all that it lacks to run in the bound stream.
INLINE bool adapt(struct relaunch *relaunch, SHAPE) {
    if (!relaunch || relaunch->context != bound.context)
        return false;
    struct trailer *trailer = relaunch->trailer;
    if (trailer->block[0] != block_x || trailer->block[1] != block_y || trailer->block[2] != block_z ||
        trailer->dynamic_shared != shared_bytes)
        return false;
    if (grid_x - 1 >= relaunch->most_grid_x || ((grid_y - 1) | (grid_z - 1)) >= MAX_GRID_YZ)
        return false;
    if ((*relaunch->blocks_left -= (int64_t)grid_x * grid_y * grid_z) < 0)
        return false;
    trailer->grid[0] = trailer->dispatch_blocks[0] = grid_x;
    trailer->grid[1] = trailer->dispatch_blocks[1] = grid_y;
    trailer->grid[2] = grid_z;
    return !__atomic_load_n(relaunch->has_messages, __ATOMIC_RELAXED);  // The long way prints them.
}

// The lock stays held while HIP copies the arguments, which is what lets a function keep them.
INLINE int dispatch(struct relaunch *relaunch, void **values) {
    const struct parameter *parameter = relaunch->kernel->parameters;
#pragma GCC unroll 1
    for (uint32_t left = relaunch->kernel->parameter_count; left; left--, parameter++, values++) {
        char *place = (char *)relaunch->bytes + parameter->offset;
        if (parameter->size == 8)
            memcpy(place, *values, 8);
        else if (parameter->size == 4)
            memcpy(place, *values, 4);
        else
            memcpy(place, *values, parameter->size);
    }
    struct trailer *trailer = relaunch->trailer;
    trailer->launch_number = kernel_count_launch(relaunch->kernel, &relaunch->context->services);
    return hip.ModuleLaunchKernel(relaunch->code, trailer->grid[0], trailer->grid[1], trailer->grid[2],
                                  trailer->block[0], trailer->block[1], trailer->block[2],
                                  trailer->dynamic_shared, bound.hip, &relaunch->argument, NULL);
}

static CUresult bind_and_launch(CUfunction function, SHAPE, CUstream handle, void **parameters,
                                void **extra) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    bound = (struct binding){__builtin_thread_pointer(), handle, stream->context, stream->hip};
    struct relaunch *relaunch = relaunch_of(function);
    if (parameters && !extra && adapt(relaunch, THE_SHAPE))
        return error_of_hip(dispatch(relaunch, parameters));
    return api_cuLaunchKernel(function, THE_SHAPE, handle, parameters, extra);
}

static __attribute__((noinline)) CUresult launch_as_call(CUfunction function, SHAPE, CUstream stream,
                                                         void **parameters, void **extra) {
    RETURN_AS_CALL(false, bind_and_launch(function, THE_SHAPE, stream, parameters, extra));
}

EXPORT CUresult cuLaunchKernel(CUfunction function, SHAPE, CUstream stream, void **parameters, void **extra) {
    if (parameters && !extra && driver_try_lock()) {
        struct relaunch *relaunch = relaunch_of(function);
        if (bound.thread == __builtin_thread_pointer() && bound.handle == stream &&
            adapt(relaunch, THE_SHAPE)) {
            int error = dispatch(relaunch, parameters);
            driver_unlock();
            return error ? error_of_hip(error) : CUDA_SUCCESS;
        }
        driver_unlock();
    }
    return launch_as_call(function, THE_SHAPE, stream, parameters, extra);
}

EXPORT CUresult cuLaunchKernel_ptsz(CUfunction function, SHAPE, CUstream stream, void **parameters,
                                    void **extra) {
    return cuLaunchKernel(function, THE_SHAPE, stream ? stream : PER_THREAD_STREAM, parameters, extra);
}
