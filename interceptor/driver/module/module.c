// Modules and their functions.
#include "../api/entry_points.h"
#include "image.h"
#include "jit_options.h"
#include "library.h"

CUresult module_in_context(struct library *library, struct context *context, struct module **result) {
    LIST_FOREACH(*result, &library->modules, in_library) {
        if ((*result)->context == context)
            return CUDA_SUCCESS;
    }
    struct module *module = *result = object_new(KIND_MODULE, sizeof *module);
    REQUIRE_MEMORY(module);
    module->library = library;
    module->context = context;
    LIST_INSERT_HEAD(&library->modules, module, in_library);
    LIST_INSERT_HEAD(&context->modules, module, in_context);
    return CUDA_SUCCESS;
}

// A module lasts while both its library and its context do.
static CUresult module_pin(struct module *module) {
    REQUIRE_OR(module, CUDA_ERROR_INVALID_HANDLE);
    TRY(library_pin(module->library));
    return context_use(module->context);
}

static CUresult module_prepare(struct module *module) {
    struct library *library = module->library;
    if (!module->functions)
        TRY(library_index(library));
    if (module->functions)
        return CUDA_SUCCESS;
    if (!module->variables.addresses)
        TRY(module_place_variables(module));
    module->functions = calloc(library->kernel_count + 1, sizeof *module->functions);
    return module->functions ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult module_find_prepared(CUmodule handle, struct module **module) {
    *module = handle_find(handle, KIND_MODULE);
    TRY(module_pin(*module));
    return module_prepare(*module);
}

void module_free(struct module *module) {
    LIST_REMOVE(module, in_library);
    LIST_REMOVE(module, in_context);
    for (uint32_t i = 0; module->functions && i < module->library->kernel_count; i++) {
        handle_close(&module->functions[i].object);
        free(module->functions[i].relaunch);
        free(module->functions[i].stepwise);
    }
    free(module->functions);
    references_release(module);
    CUdeviceptr variables = placement_withdraw(&module->variables, module->library, false);
    object_delete(&module->object);
    if (variables)
        HIP_WAIT(Free, variables);
}

void module_unload(struct module *module) {
    if (module->library->is_private)
        library_unload(module->library);
    else
        module_free(module);
}

CUresult function_in_module(struct module *module, struct kernel *kernel, struct function **result) {
    TRY(module_prepare(module));
    struct function *function = *result = &module->functions[kernel - module->library->kernels];
    if (function->object.handle)
        return CUDA_SUCCESS;
    function->kernel = kernel;
    function->module = module;
    if (!kernel->object.handle)
        TRY(handle_open(&kernel->object, KIND_KERNEL));
    return handle_open(&function->object, KIND_FUNCTION);
}

CUresult function_find(const void *handle, struct context *context, struct function **function) {
    *function = handle_find(handle, KIND_FUNCTION);
    if (*function && context) {
        REQUIRE_OR((*function)->module->context == context, CUDA_ERROR_INVALID_HANDLE);
        return library_pin((*function)->kernel->library);
    }
    if (*function)
        return module_pin((*function)->module);
    struct kernel *kernel;
    TRY(kernel_find((CUkernel)handle, &kernel));
    if (!context)
        TRY(context_current(&context));
    struct module *module;
    TRY(module_in_context(kernel->library, context, &module));
    return function_in_module(module, kernel, function);
}

// Loading

static CUresult begin_load(CUmodule *handle, const void *source, struct context **context,
                           struct library **library) {
    TRY(context_current(context));
    REQUIRE(handle && source);
    *handle = NULL;
    TRY(library_new(library));
    (*library)->is_private = true;
    return CUDA_SUCCESS;
}

static CUresult finish_load(CUmodule *handle, struct context *context, struct library *library) {
    struct module *module;
    CUresult result = module_in_context(library, context, &module);
    if (result)
        library_unload(library);
    else
        *handle = module->object.handle;
    return result;
}

CUresult module_load_lazily(CUmodule *handle, const void *wrapper) {
    struct context *context;
    struct library *library;
    TRY(begin_load(handle, wrapper, &context, &library));
    library->preserved_image = wrapper, library->is_registered = true;
    return finish_load(handle, context, library);
}

CUresult api_cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned jit_count, int *jit_names,
                                void **jit_values) {
    struct jit_options jit;
    TRY(jit_options_read(&jit, jit_count, jit_names, jit_values));
    struct context *context;
    struct library *library;
    TRY(begin_load(handle, image, &context, &library));
    SCOPED_BUFFER(complaint);
    CUresult result = library_check(library, images_add_from_memory(&library->images, image), &complaint);
    TRY(jit_options_finish(&jit, result, &complaint));
    return finish_load(handle, context, library);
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
    TRY(begin_load(handle, path, &context, &library));
    SCOPED_BUFFER(complaint);
    TRY(library_check(library, images_add_from_file(&library->images, path), &complaint));
    return finish_load(handle, context, library);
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
