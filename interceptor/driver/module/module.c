#include "module.h"

#include "../context/activity.h"
#include "../context/context_use.h"
#include "library_index.h"
#include "variables.h"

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
CUresult module_pin(struct module *module) {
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
        TRY(library_place_variables(library, module->context, &module->variables));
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
        free(module->functions[i].plan);
        free(module->functions[i].stepwise);
    }
    free(module->functions);
    references_release(&module->references);
    CUdeviceptr variables = placement_withdraw(&module->variables, module->library, false);
    object_delete(&module->object);
    if (variables)
        HIP_WAIT(Free, variables);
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
