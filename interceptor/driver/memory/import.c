#include "import.h"

#include "../context/activity.h"

struct import {
    CUipcMemHandle handle;
    unsigned opens;
    struct allocation *allocation;
    LIST_ENTRY(import) in_process;
};

static LIST_HEAD(, import) imports;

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

CUresult import_open(struct context *context, CUipcMemHandle handle, CUdeviceptr *address) {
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

CUresult import_close(const struct allocation *allocation) {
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
