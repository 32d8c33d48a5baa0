// The cuLibrary calls.
#include "../../context/context_use.h"
#include "../../module/image.h"
#include "../../module/jit_options.h"
#include "../../module/library_index.h"
#include "../../module/loading.h"
#include "../../module/variables.h"
#include "../entry_points.h"

static bool is_preserved(unsigned count, const int *options, void **values) {
    for (unsigned i = 0; i < count; i++)
        if (options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && values[i])
            return true;
    return false;
}

CUresult api_cuLibraryLoadData(CUlibrary *handle, const void *image, int *jit_names, void **jit_values,
                               unsigned jit_count, int *options, void **option_values,
                               unsigned option_count) {
    REQUIRE(handle && image && (option_count == 0 || (options && option_values)));
    struct jit_options jit;
    TRY(jit_options_read(&jit, jit_count, jit_names, jit_values));
    struct library *library;
    TRY(library_new(&library));
    SCOPED_BUFFER(complaint);
    CUresult result = CUDA_SUCCESS;
    // The CUDA runtime loads wrappers, and copes with a failure only when it asks for a kernel.
    if (image_is_wrapper(image) && is_preserved(option_count, options, option_values))
        library->preserved_image = image, library->is_registered = true;
    else
        result = library_check(library, images_add_from_memory(&library->images, image), &complaint);
    *handle = result ? NULL : library->object.handle;
    return jit_options_finish(&jit, result, &complaint);
}

CUresult api_cuLibraryLoadFromFile(CUlibrary *handle, const char *path, int *jit_names, void **jit_values,
                                   unsigned jit_count, int *options, void **option_values,
                                   unsigned option_count) {
    REQUIRE(handle && path && (option_count == 0 || (options && option_values)));
    struct jit_options jit;
    TRY(jit_options_read(&jit, jit_count, jit_names, jit_values));
    struct library *library;
    TRY(library_new(&library));
    SCOPED_BUFFER(complaint);
    CUresult result = library_check(library, images_add_from_file(&library->images, path), &complaint);
    *handle = result ? NULL : library->object.handle;
    return jit_options_finish(&jit, result, &complaint);
}

CUresult api_cuLibraryUnload(CUlibrary handle) {
    struct library *library;
    TRY(library_find(handle, &library));
    REQUIRE_OR(!library->is_private, CUDA_ERROR_NOT_PERMITTED);
    library_unload(library);
    return CUDA_SUCCESS;
}

// A kernel has no device yet, so it is translated when it is first launched or asked about.
CUresult api_cuLibraryGetKernel(CUkernel *result, CUlibrary handle, const char *name) {
    REQUIRE(result);
    struct library *library;
    TRY(library_find(handle, &library));
    struct kernel *kernel;
    TRY(library_find_kernel(library, name, &kernel));
    return kernel_handle(kernel, result);
}

CUresult api_cuLibraryGetKernelCount(unsigned *count, CUlibrary handle) {
    REQUIRE(count);
    struct library *library;
    TRY(library_find(handle, &library));
    TRY(library_index(library));
    *count = library->kernel_count;
    return CUDA_SUCCESS;
}

CUresult api_cuLibraryEnumerateKernels(CUkernel *kernels, unsigned most, CUlibrary handle) {
    REQUIRE(kernels);
    struct library *library;
    TRY(library_find(handle, &library));
    TRY(library_index(library));
    for (unsigned i = 0; i < MIN(most, library->kernel_count); i++)
        TRY(kernel_handle(&library->kernels[i], &kernels[i]));
    return CUDA_SUCCESS;
}

CUresult api_cuLibraryGetModule(CUmodule *result, CUlibrary handle) {
    REQUIRE(result);
    struct library *library;
    TRY(library_find(handle, &library));
    struct context *context;
    TRY(context_current(&context));
    struct module *module;
    TRY(module_in_context(library, context, &module));
    *result = module->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary handle, const char *name) {
    CUmodule module;
    TRY(api_cuLibraryGetModule(&module, handle));
    return api_cuModuleGetGlobal_v2(address, size, module, name);
}

// The CUDA runtime calls this before there is a context.
CUresult api_cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary handle, const char *name) {
    REQUIRE(address || size);
    struct library *library;
    TRY(library_find(handle, &library));
    uint32_t index;
    TRY(library_find_variable(library, name, &index));
    REQUIRE_OR(library->variables[index].flags & VARIABLE_MANAGED, CUDA_ERROR_NOT_FOUND);
    TRY(library_place_managed(library));
    SET_OPTIONAL(address, library->managed.addresses[index]);
    SET_OPTIONAL(size, library->variables[index].size);
    return CUDA_SUCCESS;
}
