#include "loading.h"

#include "../context/activity.h"
#include "../context/context_use.h"
#include "../core/generation.h"
#include "library_index.h"
#include "variables.h"

CUresult library_check(struct library *library, CUresult gathered, struct buffer *complaint) {
    // The program itself asked for this load, so the daemon should find the errors that CUDA would now.
    library_end_images(library, LOAD_AND_CHECK);
    CUresult result = gathered ? gathered : library_index(library);
    if (result) {
        buffer_print(complaint, "%s", library->complaint ? library->complaint : "the image cannot be read");
        library_unload(library);
    }
    return result;
}

// Its kernels may still be running in any context that has a module of it.
static void wait_for_kernels(const struct module *module) {
    CUcontext handle = module->context->object.handle;
    device_select(module->context->device);
    CUresult result = HIP_WAIT(DeviceSynchronize);
    struct context *context = handle_find(handle, KIND_CONTEXT);
    if (context)
        context_after_wait(context, result);
}

void library_unload(struct library *library) {
    library->unloading = true;
    generations.plans++;
    object_await_sole_use(&library->object);
    while (!LIST_EMPTY(&library->modules)) {
        struct module *module = LIST_FIRST(&library->modules);
        CUmodule handle = module->object.handle;
        if (module->functions)
            wait_for_kernels(module);
        if (handle_find(handle, KIND_MODULE))  // Its context may have taken it along meanwhile.
            module_free(module);
    }
    CUdeviceptr managed = placement_withdraw(&library->managed, library, true);
    if (managed)
        HIP_WAIT(HostFree, (void *)managed);
    library_free_index(library);
    buffer_free(&library->images);
    free(library->complaint);
    object_delete(&library->object);
}

CUresult module_begin_load(CUmodule *handle, const void *source, struct context **context,
                           struct library **library) {
    TRY(context_current(context));
    REQUIRE(handle && source);
    *handle = NULL;
    TRY(library_new(library));
    (*library)->is_private = true;
    return CUDA_SUCCESS;
}

CUresult module_finish_load(CUmodule *handle, struct context *context, struct library *library) {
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
    TRY(module_begin_load(handle, wrapper, &context, &library));
    library->preserved_image = wrapper, library->is_registered = true;
    return module_finish_load(handle, context, library);
}

void module_unload(struct module *module) {
    if (module->library->is_private)
        library_unload(module->library);
    else
        module_free(module);
}
