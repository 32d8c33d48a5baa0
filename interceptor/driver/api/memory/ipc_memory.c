// Sharing device memory with other processes.
#include "../../context/activity.h"
#include "../../context/context_use.h"
#include "../../memory/import.h"
#include "../entry_points.h"

CUresult api_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    const struct allocation *allocation = allocation_at(address);
    REQUIRE(handle && allocation && allocation->kind == MEMORY_DEVICE && allocation->owner == OWNER_PROGRAM);
    CUdeviceptr base = allocation->base;
    TRY(context_use(allocation->context));
    *handle = (CUipcMemHandle){0};
    return HIP_WAIT(IpcGetMemHandle, handle, base);
}

CUresult api_cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    REQUIRE(address && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    struct context *context;
    TRY(context_current(&context));
    return import_open(context, handle, address);
}

CUresult api_cuIpcCloseMemHandle(CUdeviceptr address) {
    struct context *context;
    TRY(context_current(&context));
    const struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation && allocation->owner == OWNER_IMPORT && allocation->base == address);
    return import_close(allocation);
}
