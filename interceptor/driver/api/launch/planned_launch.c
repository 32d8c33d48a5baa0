// cuLaunchKernel itself. It uses the function's plan if that holds, and is otherwise a call like any other.
#include "../../../common/entry_point_macros.h"
#include "../../core/lock.h"
#include "../../launch/plan.h"
#include "../../lifetime/call.h"
#include "../../stream/stream.h"
#include "../entry_points.h"

#define THE_SHAPE grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes

// What the latest launch's stream handle meant to its thread. Comparing with this costs less than finding the
// thread's own storage.
static struct bound_stream {
    const void *thread;
    uint64_t generation;
    CUstream handle;
    const struct context *context;
    hipStream_t hip;
} bound;

// It grows when either does, so one comparison vouches for both the stream and the table of plans.
ALWAYS_INLINE uint64_t latest_generation(void) {
    return generations.plans + generations.streams;
}

static CUresult bind_and_launch(CUfunction function, LAUNCH_SHAPE, CUstream handle, void **parameters,
                                void **extra) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    plans_drop_stale();
    bound = (struct bound_stream){__builtin_thread_pointer(), latest_generation(), handle, stream->context,
                                  stream->hip};
    struct launch_plan *plan = plan_find(function);
    if (parameters && !extra && plan_adapt(plan, bound.context, THE_SHAPE))
        return error_of_hip(plan_dispatch(plan, parameters, &bound.hip));
    return api_cuLaunchKernel(function, THE_SHAPE, handle, parameters, extra);
}

static __attribute__((noinline)) CUresult launch_as_call(CUfunction function, LAUNCH_SHAPE, CUstream stream,
                                                         void **parameters, void **extra) {
    RETURN_AS_CALL(false, bind_and_launch(function, THE_SHAPE, stream, parameters, extra));
}

EXPORT CUresult cuLaunchKernel(CUfunction function, LAUNCH_SHAPE, CUstream stream, void **parameters,
                               void **extra) {
    if (parameters && !extra && driver_try_lock()) {
        struct launch_plan *plan = plan_find(function);
        if (bound.thread == __builtin_thread_pointer() && bound.generation == latest_generation() &&
            bound.handle == stream && plan_adapt(plan, bound.context, THE_SHAPE)) {
            int error = plan_dispatch(plan, parameters, &bound.hip);
            driver_unlock();
            return error ? error_of_hip(error) : CUDA_SUCCESS;
        }
        driver_unlock();
    }
    return launch_as_call(function, THE_SHAPE, stream, parameters, extra);
}

EXPORT CUresult cuLaunchKernel_ptsz(CUfunction function, LAUNCH_SHAPE, CUstream stream, void **parameters,
                                    void **extra) {
    return cuLaunchKernel(function, THE_SHAPE, stream ? stream : PER_THREAD_STREAM, parameters, extra);
}
