#include "stream_values.h"

#include "../memory/allocation.h"
#include "../module/library_index.h"
#include "launch.h"

// The conditions of a wait come first, with CUDA's numbers.
enum { ACTION_WRITE = CU_STREAM_WAIT_VALUE_NOR + 1 };

// A 32-bit wait works in the high halves, so that one set of comparisons serves both widths.
static const char kernel_source[] =
    ".version 7.0\n"
    ".target sm_80\n"
    ".address_size 64\n"
    ".visible .entry redwarp_stream_value(.param .u64 address, .param .u64 value, .param .u32 action,\n"
    "                                     .param .u32 size) {\n"
    "    .reg .pred %wide, %is, %met;\n"
    "    .reg .b32 %action, %size, %word;\n"
    "    .reg .b64 %address, %value, %seen, %unused, %test;\n"
    "    ld.param.u64 %address, [address];\n"
    "    ld.param.u64 %value, [value];\n"
    "    ld.param.u32 %action, [action];\n"
    "    ld.param.u32 %size, [size];\n"
    "    setp.eq.u32 %wide, %size, 8;\n"
    "    setp.eq.u32 %is, %action, 4;\n"
    "    @%is bra write;\n"
    "    @!%wide shl.b64 %value, %value, 32;\n"
    "    selp.b64 %unused, 0, 0xffffffff, %wide;\n"
    "poll:\n"
    "    @%wide ld.acquire.sys.global.u64 %seen, [%address];\n"
    "    @!%wide ld.acquire.sys.global.u32 %word, [%address];\n"
    "    @!%wide mov.b64 %seen, {0, %word};\n"
    "    sub.s64 %test, %seen, %value;\n"
    "    setp.ge.s64 %met, %test, 0;\n"
    "    setp.eq.u32 %is, %action, 1;\n"
    "    @%is setp.eq.s64 %met, %test, 0;\n"
    "    setp.eq.u32 %is, %action, 2;\n"
    "    and.b64 %test, %seen, %value;\n"
    "    @%is setp.ne.s64 %met, %test, 0;\n"
    "    setp.eq.u32 %is, %action, 3;\n"
    "    or.b64 %test, %seen, %value;\n"
    "    or.b64 %test, %test, %unused;\n"
    "    @%is setp.ne.s64 %met, %test, -1;\n"
    "    @%met ret;\n"
    "    nanosleep.u32 1000;\n"
    "    bra poll;\n"
    "write:\n"
    "    cvt.u32.u64 %word, %value;\n"
    "    @%wide st.release.sys.global.u64 [%address], %value;\n"
    "    @!%wide st.release.sys.global.u32 [%address], %word;\n"
    "    ret;\n"
    "}\n";

static CUresult find_kernel(CUkernel *handle) {
    static struct library *library;
    if (!library) {
        TRY(library_new(&library));
        library->preserved_image = kernel_source;
    }
    TRY(library_pin(library));
    struct kernel *kernel;
    TRY(library_find_kernel(library, "redwarp_stream_value", &kernel));
    return kernel_handle(kernel, handle);
}

struct value_step {
    CUdeviceptr address;
    uint64_t value;
    uint32_t action, size;  // The size is zero when there is nothing to do.
};

static CUresult read_step(const CUstreamBatchMemOpParams *request, struct value_step *step) {
    *step = (struct value_step){request->waitValue.address, request->waitValue.value64,
                                request->waitValue.flags, 4};
    switch (request->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_64: step->size = 8; __attribute__((fallthrough));
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
        REQUIRE_OR(!(step->action & CU_STREAM_WAIT_VALUE_FLUSH), CUDA_ERROR_NOT_SUPPORTED);
        REQUIRE(step->action <= CU_STREAM_WAIT_VALUE_NOR);
        break;
    case CU_STREAM_MEM_OP_WRITE_VALUE_64: step->size = 8; __attribute__((fallthrough));
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        REQUIRE(request->writeValue.flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
        step->action = ACTION_WRITE;
        break;
    case CU_STREAM_MEM_OP_BARRIER: step->size = 0; return CUDA_SUCCESS;  // Every step already is one.
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
        return CUDA_ERROR_NOT_SUPPORTED;  // As the device's attribute says.
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    REQUIRE(step->address % step->size == 0 && allocation_covers(step->address, step->size));
    const struct allocation *allocation = allocation_at(step->address);
    step->address += allocation->device_base - allocation->base;
    return CUDA_SUCCESS;
}

static CUresult check_steps(const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch) {
    REQUIRE(batch->paramArray && batch->count && batch->flags == 0);
    struct value_step step;
    for (unsigned i = 0; i < batch->count; i++)
        TRY(read_step(&batch->paramArray[i], &step));
    return CUDA_SUCCESS;
}

static CUresult run_values(const struct operation *operation, struct stream *stream) {
    TRY(check_steps(&operation->values));
    CUkernel kernel;
    TRY(find_kernel(&kernel));
    struct value_step step;
    void *parameters[] = {&step.address, &step.value, &step.action, &step.size};
    struct operation launch = {
        &launch_kind, .launch = {(CUfunction)kernel, {1, 1, 1}, {1, 1, 1}, .parameters = parameters}};
    for (unsigned i = 0; i < operation->values.count; i++) {
        TRY(read_step(&operation->values.paramArray[i], &step));
        if (step.size)
            TRY(launch_kind.run(&launch, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult keep_values(struct operation *operation) {
    CUDA_BATCH_MEM_OP_NODE_PARAMS *batch = &operation->values;
    TRY(check_steps(batch));
    batch->ctx = operation->context;
    batch->paramArray = duplicate(batch->paramArray, batch->count * sizeof *batch->paramArray);
    return batch->paramArray ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void release_values(struct operation *operation) {
    free(operation->values.paramArray);
}

const struct operation_kind value_operations_kind = {CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, "values", run_values,
                                                     keep_values, release_values};
