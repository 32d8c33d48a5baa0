// Loading modules, and finding their functions and variables.
#include "../../module/image.h"
#include "../../module/jit_options.h"
#include "../../module/library_index.h"
#include "../../module/loading.h"
#include "../entry_points.h"

// Loading

CUresult api_cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned jit_count, int *jit_names,
                                void **jit_values) {
    struct jit_options jit;
    TRY(jit_options_read(&jit, jit_count, jit_names, jit_values));
    struct context *context;
    struct library *library;
    TRY(module_begin_load(handle, image, &context, &library));
    SCOPED_BUFFER(complaint);
    CUresult result = library_check(library, images_add_from_memory(&library->images, image), &complaint);
    TRY(jit_options_finish(&jit, result, &complaint));
    return module_finish_load(handle, context, library);
}

CUresult api_cuModuleLoadData(CUmodule *handle, const void *image) {
    return api_cuModuleLoadDataEx(handle, image, 0, NULL, NULL);
}

CUresult api_cuModuleLoadFatBinary(CUmodule *handle, const void *image) {
    return api_cuModuleLoadData(handle, image);
}

CUresult api_cuModuleLoad(CUmodule *handle, const char *path) {
    struct context *context;
    struct library *library;
    TRY(module_begin_load(handle, path, &context, &library));
    SCOPED_BUFFER(complaint);
    TRY(library_check(library, images_add_from_file(&library->images, path), &complaint));
    return module_finish_load(handle, context, library);
}

CUresult api_cuModuleUnload(CUmodule handle) {
    struct module *module = handle_find(handle, KIND_MODULE);
    REQUIRE_OR(module, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE_OR(module->library->is_private, CUDA_ERROR_NOT_PERMITTED);
    TRY(library_pin(module->library));
    TRY(context_pin(module->context));
    module_unload(module);
    return CUDA_SUCCESS;
}

// Always lazy: in eager mode the CUDA runtime lets one module that fails break every call.
CUresult api_cuModuleGetLoadingMode(int *mode) {
    REQUIRE(mode);
    *mode = CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

// Contents

CUresult api_cuModuleGetFunction(CUfunction *result, CUmodule handle, const char *name) {
    REQUIRE(result);
    struct module *module = handle_find(handle, KIND_MODULE);
    TRY(module_pin(module));
    struct kernel *kernel;
    TRY(library_find_kernel(module->library, name, &kernel));
    struct function *function;
    TRY(function_in_module(module, kernel, &function));
    // The runtime also asks for kernels that are only configured: GROMACS does that to every variant of its
    // own.
    if (!module->library->is_registered)
        TRY(api_cuFuncLoad(function->object.handle));
    *result = function->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuModuleGetFunctionCount(unsigned *count, CUmodule handle) {
    REQUIRE(count);
    struct module *module;
    TRY(module_find_prepared(handle, &module));
    *count = module->library->kernel_count;
    return CUDA_SUCCESS;
}

CUresult api_cuModuleEnumerateFunctions(CUfunction *functions, unsigned most, CUmodule handle) {
    REQUIRE(functions);
    struct module *module;
    TRY(module_find_prepared(handle, &module));
    for (unsigned i = 0; i < MIN(most, module->library->kernel_count); i++) {
        struct function *function;
        TRY(function_in_module(module, &module->library->kernels[i], &function));
        functions[i] = function->object.handle;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
    struct module *module;
    TRY(module_find_prepared(handle, &module));
    REQUIRE(address || size);
    uint32_t index;
    TRY(library_find_variable(module->library, name, &index));
    SET_OPTIONAL(address, module->variables.addresses[index]);
    SET_OPTIONAL(size, module->library->variables[index].size);
    return CUDA_SUCCESS;
}

CUresult api_cuKernelGetFunction(CUfunction *result, CUkernel handle) {
    REQUIRE(result);
    struct function *function;
    TRY(function_find(handle, NULL, &function));
    *result = function->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncGetModule(CUmodule *result, CUfunction handle) {
    REQUIRE(result);
    struct function *function;
    TRY(function_find(handle, NULL, &function));
    *result = function->module->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncLoad(CUfunction handle) {
    struct function *function;
    TRY(function_find(handle, NULL, &function));
    const struct code *code;
    return kernel_code(function->kernel, function->module->context->device, 0, &code);
}

CUresult api_cuFuncIsLoaded(int *state, CUfunction handle) {
    REQUIRE(state);
    struct function *function;
    TRY(function_find(handle, NULL, &function));
    struct kernel_on_device *placed;
    TRY(kernel_on_device(function->kernel, function->module->context->device, &placed));
    *state =
        placed->plain.code.function ? CU_FUNCTION_LOADING_STATE_LOADED : CU_FUNCTION_LOADING_STATE_UNLOADED;
    return CUDA_SUCCESS;
}
