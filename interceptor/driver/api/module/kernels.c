// The calls that take a CUkernel or a CUfunction and need no context.
#include "../../module/module.h"
#include "../entry_points.h"

static CUresult kernel_behind(const void *handle, struct kernel **kernel) {
    const struct function *function = handle_find(handle, KIND_FUNCTION);
    return kernel_find(function ? function->kernel->object.handle : (CUkernel)handle, kernel);
}

CUresult api_cuKernelGetLibrary(CUlibrary *library, CUkernel handle) {
    REQUIRE(library);
    struct kernel *kernel;
    TRY(kernel_behind(handle, &kernel));
    *library = kernel->library->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuKernelGetName(const char **name, CUkernel handle) {
    REQUIRE(name);
    struct kernel *kernel;
    TRY(kernel_behind(handle, &kernel));
    *name = kernel->name;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncGetName(const char **name, CUfunction handle) {
    return api_cuKernelGetName(name, (CUkernel)handle);
}

CUresult api_cuKernelGetParamInfo(CUkernel handle, size_t index, size_t *offset, size_t *size) {
    struct kernel *kernel;
    TRY(kernel_behind(handle, &kernel));
    REQUIRE(offset && index < kernel->parameter_count);
    *offset = kernel->parameters[index].offset;
    SET_OPTIONAL(size, kernel->parameters[index].size);
    return CUDA_SUCCESS;
}

CUresult api_cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
    return api_cuKernelGetParamInfo((CUkernel)handle, index, offset, size);
}
