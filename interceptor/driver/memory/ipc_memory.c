// Device memory is shared by HIP, whose handle has the size of CUDA's.
#include "../api/entry_points.h"
#include "ipc.h"
#include "memory.h"

struct import {
    CUipcMemHandle handle;
    unsigned opens;
    struct allocation *allocation;
    LIST_ENTRY(import) in_process;
};

static LIST_HEAD(, import) imports;

CUresult api_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    const struct allocation *allocation = allocation_at(address);
    REQUIRE(handle && allocation && allocation->kind == MEMORY_DEVICE && allocation->owner == OWNER_PROGRAM);
    CUdeviceptr base = allocation->base;
    TRY(context_use(allocation->context));
    *handle = (CUipcMemHandle){0};
    return HIP_WAIT(IpcGetMemHandle, handle, base);
}

static CUresult record_import(struct context *context, CUipcMemHandle handle, CUdeviceptr address) {
    SCOPED struct import *import = duplicate(&(struct import){handle, 1}, sizeof *import);
    REQUIRE_MEMORY(import);
    struct allocation description = {
        .owner = OWNER_IMPORT, .keeper = import, .device = context->device, .context = context};
    TRY(HIP(MemGetAddressRange, &description.base, &description.size, address));
    TRY(allocation_add(description, &import->allocation));
    LIST_INSERT_HEAD(&imports, import, in_process);
    import = NULL;
    return CUDA_SUCCESS;
}

CUresult api_cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    REQUIRE(address && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    struct context *context;
    TRY(context_current(&context));
    struct import *import;
    LIST_FOREACH(import, &imports, in_process) {
        if (import->allocation->context == context && !memcmp(&import->handle, &handle, sizeof handle)) {
            import->opens++;
            *address = import->allocation->base;
            return CUDA_SUCCESS;
        }
    }
    // HIP insists on its flag for lazy peer access, which is 0 in older releases.
    CUresult result = HIP(IpcOpenMemHandle, address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    TRY(result == CUDA_ERROR_INVALID_VALUE ? HIP(IpcOpenMemHandle, address, handle, 0) : result);
    result = record_import(context, handle, *address);
    if (result)
        HIP_WAIT(IpcCloseMemHandle, *address);
    return result;
}

static CUresult close_import(struct import *import) {
    CUdeviceptr base = import->allocation->base;
    allocation_remove(import->allocation);
    LIST_REMOVE(import, in_process);
    free(import);
    HIP_WAIT(DeviceSynchronize);
    return HIP_WAIT(IpcCloseMemHandle, base);
}

CUresult api_cuIpcCloseMemHandle(CUdeviceptr address) {
    struct context *context;
    TRY(context_current(&context));
    const struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation && allocation->owner == OWNER_IMPORT && allocation->base == address);
    struct import *import = allocation->keeper;
    return --import->opens ? CUDA_SUCCESS : close_import(import);
}

void imports_release(struct context *context) {
    for (struct import *import = LIST_FIRST(&imports); import;) {
        bool is_own = import->allocation->context == context;
        if (is_own)
            close_import(import);
        import = is_own ? LIST_FIRST(&imports) : LIST_NEXT(import, in_process);
    }
}
