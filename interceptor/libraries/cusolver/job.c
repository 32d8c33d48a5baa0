#include "job.h"

#include <stdio.h>

#include "../base/scratch.h"
#include "kernels/gather.h"

static const char gather_ptx[] = {
#embed "gather.ptx" suffix(, 0)
};
static struct kernels gather_kernels = {.ptx = gather_ptx};

enum { INFO = MOST_OPERANDS, STAGING_ALIGNMENT = 64, WORD = 4, GATHER_THREADS = 64 };

// An operand's batch in host memory, with no gaps.
struct staged {
    struct operand operand;
    int64_t members;
    size_t member_bytes, offset;
};

// A job on its way through a stream, or in a graph.
struct task {
    struct job job;
    const char *function;
    int pivots_position;
    int64_t batches;
    struct staged staged[MOST_OPERANDS + 1];
    char *memory;
    size_t bytes;
    bool is_in_graph;
};

// On the host, when the stream gets there

static struct matrix member_of(const struct task *task, int index, int64_t member) {
    const struct staged *staged = &task->staged[index];
    struct operand operand = staged->operand;
    if (!operand.access)
        return (struct matrix){};
    char *start = operand.array.is_on_host ? operand.array.base : task->memory + staged->offset;
    return (struct matrix){.data = start + MIN(member, staged->members - 1) * staged->member_bytes,
                           .type = operand.array.type,
                           .rows = operand.rows,
                           .columns = operand.columns,
                           .leading = MAX(operand.rows, 1),
                           .triangle = operand.triangle};
}

// Many programs never look at `info`, so a failure must not leave numbers that pass for a result.
static void spoil_results(const struct job *job, const struct matrix *operands) {
    for (int index = 0; index < MOST_OPERANDS; index++) {
        struct matrix result = operands[index];
        if (job->operands[index].access & WRITTEN && result.type != R_32I && result.type != R_64I)
            FOR_EACH_ELEMENT(i, j, result)
                set_element(result, i, j, __builtin_complex((double)NAN, (double)NAN));
    }
}

static int64_t compute_member(const struct task *task, int64_t member) {
    struct matrix operands[MOST_OPERANDS];
    for (int index = 0; index < MOST_OPERANDS; index++)
        operands[index] = member_of(task, index, member);
    int64_t info = NOT_CONVERGED;
    if (lapack_enter()) {
        info = task->job.compute(&task->job, operands);
        lapack_leave();
    }
    if (info >= 0)
        return info;
    spoil_results(&task->job, operands);
    switch (info) {
    case NOT_CONVERGED: return MAX(task->job.unconverged_info, 1);
    case INVALID_PIVOTS:
        say_once("%s was given an invalid value: it expects the pivots of a factorisation", task->function);
        return -task->pivots_position;
    case NO_MEMORY: say_once("%s failed: the host has too little memory", task->function); return info;
    default: say_once("%s failed: LAPACK refused its argument %ld", task->function, -info); return info;
    }
}

static void execute(void *data) {
    const struct task *task = data;
    for (int index = 0; index <= INFO; index++) {
        const struct staged *staged = &task->staged[index];
        if (staged->operand.access == WRITTEN && staged->members)
            memset(member_of(task, index, 0).data, 0, staged->member_bytes * staged->members);
    }
    for (int64_t member = 0; member < task->batches; member++) {
        int64_t info = compute_member(task, member);
        if (info && task->staged[INFO].operand.access)
            set_element(member_of(task, INFO, member), 0, 0, MIN(info, INT32_MAX));
    }
}

static void release(void *data) {
    SCOPED struct task *task = data;
    jacobi_release(task->job.jacobi);
    if (task->is_in_graph)
        free(task->memory);
}

static void execute_once(void *task) {
    execute(task);
    release(task);
}

// Copies

static CUresult copy_rows(CUstream stream, int direction, void *host, void *device, size_t pitch,
                          size_t width, size_t rows) {
    if (rows == 1 || pitch == width)
        pitch = width *= rows, rows = 1;
    bool reads = direction == READ;
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = (CUdeviceptr)(reads ? device : host),
                          .srcPitch = reads ? pitch : width,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = (CUdeviceptr)(reads ? host : device),
                          .dstPitch = reads ? width : pitch,
                          .WidthInBytes = width,
                          .Height = rows};
    return cuMemcpy2DAsync_v2(&copy, stream);
}

static CUresult copy_strided(CUstream stream, int direction, const struct staged *staged, char *host) {
    struct array array = staged->operand.array;
    size_t size = facts_of(array.type).size, width = staged->operand.rows * size;
    size_t columns = staged->operand.columns, members = staged->members, stride = array.stride * size;
    size_t pitch = columns == 1 ? width : array.leading * size;
    if (members == 1 || stride == pitch * columns)
        return copy_rows(stream, direction, host, array.base, pitch, width, columns * members);
    if (pitch == width && stride > staged->member_bytes)
        return copy_rows(stream, direction, host, array.base, stride, staged->member_bytes, members);
    for (size_t i = 0; i < members; i++)
        TRY(copy_rows(stream, direction, host + i * staged->member_bytes, (char *)array.base + i * stride,
                      pitch, width, columns));
    return CUDA_SUCCESS;
}

// Earlier work in the stream may yet write the pointers, so only a kernel can follow them.
static CUresult copy_by_pointers(CUstream stream, int direction, const struct staged *staged, char *host) {
    struct operand operand = staged->operand;
    size_t bytes = staged->member_bytes * staged->members, words = facts_of(operand.array.type).size / WORD;
    SCOPED_SCRATCH(packed, .stream = stream);
    TRY(scratch_take(&packed, bytes));
    struct gather gather = {.pointers = operand.array.base,
                            .packed = packed.memory,
                            .rows = operand.rows * words,
                            .columns = operand.columns,
                            .leading = operand.array.leading * words,
                            .members = staged->members,
                            .scatters = direction == WRITTEN};
    if (direction == WRITTEN)
        TRY(copy_rows(stream, direction, host, packed.memory, bytes, bytes, 1));
    struct extent grid = {divide_up(gather.rows, GATHER_THREADS), gather.columns, gather.members};
    TRY(gpu_launch(&gather_kernels, "gather", R_32I, grid, (struct extent){GATHER_THREADS}, &gather, stream));
    return direction == READ ? copy_rows(stream, direction, host, packed.memory, bytes, bytes, 1)
                             : CUDA_SUCCESS;
}

static CUresult copy_operands(CUstream stream, int direction, const struct task *task) {
    for (const struct staged *each = task->staged; each <= &task->staged[INFO]; each++) {
        struct array array = each->operand.array;
        if (each->operand.access & direction && each->member_bytes && each->members && !array.is_on_host)
            TRY((array.is_pointer_array ? copy_by_pointers : copy_strided)(stream, direction, each,
                                                                           task->memory + each->offset));
    }
    return CUDA_SUCCESS;
}

// Enqueueing

static struct task *keep(const struct task *task) {
    struct task *kept = duplicate(task, sizeof *task);
    if (kept && kept->job.jacobi)
        kept->job.jacobi->references++;
    return kept;
}

static CUresult enqueue_staged(CUstream stream, const struct task *task) {
    TRY(copy_operands(stream, READ, task));
    struct task *kept = keep(task);
    REQUIRE_MEMORY(kept);
    CUresult result = cuLaunchHostFunc(stream, execute_once, kept);
    if (result)
        release(kept);
    return result ?: copy_operands(stream, WRITTEN, task);
}

// The pool shrinks only at a synchronisation. Until then, each new size would pin a block of its own.
static size_t usual_size(size_t bytes) {
    size_t step = STAGING_ALIGNMENT;
    while (bytes > 4 * step)
        step *= 2;
    return align_up(bytes, step);
}

static CUresult enqueue(cusolverDnHandle_t handle, struct task *task) {
    CUstream stream = handle->base.stream;
    CUdeviceptr memory;
    TRY(cuMemAllocFromPoolAsync(&memory, usual_size(task->bytes), handle->staging, stream));
    task->memory = (char *)memory;
    CUresult result = enqueue_staged(stream, task);
    cuMemFreeAsync(memory, stream);
    return result;
}

// The graph owns the task. Its memory is not pinned, since a graph's destructors may not call the driver.
static CUresult capture(CUstream stream, CUgraph graph, struct task *task) {
    task->is_in_graph = true;
    struct task *kept = keep(task);
    REQUIRE_MEMORY(kept);
    CUuserObject owner;
    CUresult result = posix_memalign((void **)&kept->memory, STAGING_ALIGNMENT, kept->bytes)
                          ? CUDA_ERROR_OUT_OF_MEMORY
                          : cuUserObjectCreate(&owner, kept, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (result) {
        release(kept);
        return result;
    }
    result = cuGraphRetainUserObject(graph, owner, 1, 0) ?: copy_operands(stream, READ, kept)
                 ?: cuLaunchHostFunc(stream, execute, kept) ?: copy_operands(stream, WRITTEN, kept);
    cuUserObjectRelease(owner, 1);
    return result;
}

// Checks

static int check_operand(struct call call, struct operand operand, int type, int64_t batches) {
    struct array array = operand.array;
    char parameter[32];
    if (operand.contents != ANY_TYPE)
        TRY(check_type(call, array.name, array.type, operand.contents == REALS ? facts_of(type).real : type));
    if (!array.base && operand.rows && operand.columns && batches)
        return reject(call, array.name, "%s not to be null", array.name);
    snprintf(parameter, sizeof parameter, "ld%s", array.name);
    if (!array.is_vector && array.leading < operand.rows)
        return reject(call, parameter, "%s >= %ld", parameter, operand.rows);
    snprintf(parameter, sizeof parameter, "%s_stride", array.name);
    if (array.stride < 0)
        return reject(call, parameter, "%s >= 0", parameter);
    return SUCCESS;
}

// False if the bytes cannot be counted.
static bool place(struct task *task, int index, struct operand operand, int64_t members) {
    struct staged *staged = &task->staged[index];
    *staged = (struct staged){.operand = operand, .members = members, .offset = task->bytes};
    size_t size = facts_of(operand.array.type).size;
    if ((double)operand.rows * operand.columns * size * members > 0x1p56)
        return false;
    staged->member_bytes = operand.rows * (operand.columns * size);
    task->bytes += align_up(MAX(staged->member_bytes * members, 1), STAGING_ALIGNMENT);
    return true;
}

// The graph is null outside a capture.
static int run_on_host(struct call call, struct job job, int64_t batches, CUgraph graph) {
    struct task task = {.job = job,
                        .function = called_function,
                        .pivots_position = position_of(call, "pivots"),
                        .batches = batches};
    const char *host_result = NULL;
    for (int index = 0; index < MOST_OPERANDS; index++) {
        struct operand operand = job.operands[index];
        if (!operand.access)
            continue;
        REQUIRE_OR(place(&task, index, operand, batches), ALLOC_FAILED);
        host_result = operand.array.is_on_host ? operand.array.name : host_result;
    }
    struct array infos = {.base = call.info, .type = R_32I, .stride = 1};
    struct operand info = OPERAND(infos, call.info ? WRITTEN : UNUSED, 1, 1);
    REQUIRE_OR(place(&task, INFO, info, job.shares_info ? 1 : batches), ALLOC_FAILED);
    REQUIRE_OR(lapack_load(), NOT_SUPPORTED);

    CUstream stream = call.handle->base.stream;
    if (graph && host_result)
        return UNSUPPORTED("a capture, since it must wait for %s", host_result);
    if (graph)
        return STATUS_OF(capture(stream, graph, &task));
    CUresult result = enqueue(call.handle, &task);
    // Also after a failure, lest the job write to the host once the call has returned.
    CUresult waited = host_result ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
    return STATUS_OF(result ?: waited);
}

static int64_t only_keep(const struct job *job, const struct matrix *operands) {
    keep_problem(job, operands[0], (struct matrix){});
    return 0;
}

int keep_on_host(struct call call, struct job job) {
    job.compute = only_keep, call.info = NULL;
    for (int index = 0; index < MOST_OPERANDS; index++)
        job.operands[index].access = index ? UNUSED : READ;
    return run_on_host(call, job, 1, NULL);
}

static int run(struct call call, struct job job, int64_t batches, CUgraph graph) {
    struct offer offer = {call, call.handle->base.stream, &job, batches, graph};
    CUresult result = job.forward ? job.forward(&offer) : CUDA_ERROR_NOT_SUPPORTED;
    return result == CUDA_ERROR_NOT_SUPPORTED ? run_on_host(call, job, batches, graph) : STATUS_OF(result);
}

int submit(struct call call, struct job job, int64_t batches) {
    int a_type = job.operands[0].array.type;
    CHECK(a_type, a_type == R_32F || a_type == R_64F || a_type == C_32F || a_type == C_64F);
    CHECK(batches, batches >= 0);
    for (int index = 0; index < MOST_OPERANDS; index++)
        if (job.operands[index].access)
            TRY(check_operand(call, job.operands[index], a_type, batches));
    CUgraph graph;
    int capturing;
    TRY(STATUS_OF(cuStreamGetCaptureInfo_v2(call.handle->base.stream, &capturing, NULL, &graph, NULL, NULL)));
    REQUIRE_OR(capturing != CU_STREAM_CAPTURE_STATUS_INVALIDATED, EXECUTION_FAILED);
    // Another stream's capture may forbid allocating and waiting, although neither concerns it.
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(STATUS_OF(cuThreadExchangeStreamCaptureMode(&mode)));
    int status = run(call, job, batches, capturing ? graph : NULL);
    cuThreadExchangeStreamCaptureMode(&mode);
    return status;
}
