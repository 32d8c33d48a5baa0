// Having a stream wait for a value in memory, or write one.
#include "../../graph/submit.h"
#include "../../launch/stream_values.h"
#include "../entry_points.h"

CUresult api_cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams *steps,
                                   unsigned flags) {
    return submit(stream, &(struct operation){&value_operations_kind, .values = {NULL, count, steps, flags}});
}

static CUresult submit_one(CUstream stream, int operation, CUdeviceptr address, uint64_t value,
                           unsigned flags) {
    CUstreamBatchMemOpParams step = {.waitValue = {operation, address, value, flags}};
    return api_cuStreamBatchMemOp_v2(stream, 1, &step, 0);
}

CUresult api_cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, uint32_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult api_cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, uint64_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

CUresult api_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, uint32_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult api_cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, uint64_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}
