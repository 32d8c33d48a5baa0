// cuLink. The daemon links when it indexes, so this only gathers the inputs into one image.
#include "../../context/context_use.h"
#include "../../core/log.h"
#include "../../module/image.h"
#include "../../module/jit_options.h"
#include "../../module/loading.h"
#include "../entry_points.h"

struct link {
    struct object object;
    struct jit_options options;
    struct buffer images, linked;
};

static CUresult link_find(CUlinkState handle, struct link **link) {
    *link = handle_find(handle, KIND_LINK);
    REQUIRE_OR(*link, CUDA_ERROR_INVALID_HANDLE);
    return object_pin(&(*link)->object);
}

// The program keeps the values for as long as the link, since results go there, but not the names.
CUresult api_cuLinkCreate_v2(unsigned count, int *names, void **values, CUlinkState *handle) {
    REQUIRE(handle);
    struct context *context;
    TRY(context_current(&context));
    struct jit_options options;
    TRY(jit_options_read(&options, count, names, values));
    options.names = duplicate(names, count * sizeof *names);
    struct link *link = options.names ? object_new(KIND_LINK, sizeof *link) : NULL;
    if (!link) {
        free(options.names);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    link->options = options;
    *handle = link->object.handle;
    return CUDA_SUCCESS;
}

static CUresult add_input(struct link *link, int type, const void *data, size_t size) {
    switch (type) {
    case CU_JIT_INPUT_CUBIN:
    case CU_JIT_INPUT_PTX: return images_add_sized(&link->images, data, size);
    case CU_JIT_INPUT_FATBINARY:
        return image_is_wrapper(data) ? images_add_from_memory(&link->images, data)
                                      : images_add_sized(&link->images, data, size);
    case CU_JIT_INPUT_OBJECT:
    case CU_JIT_INPUT_LIBRARY: return images_add_embedded(&link->images, data, size);
    case CU_JIT_INPUT_NVVM: return unsupported("linking NVVM IR", "only PTX can be translated");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult api_cuLinkAddData_v2(CUlinkState handle, int type, void *data, size_t size, const char *name,
                              unsigned count, int *names, void **values) {
    struct link *link;
    TRY(link_find(handle, &link));
    REQUIRE(data && size);
    struct jit_options options;
    TRY(jit_options_read(&options, count, names, values));
    SCOPED_BUFFER(complaint);
    buffer_print(&complaint, "%s cannot be read", name ? name : "an input");
    CUresult result = jit_options_finish(&options, add_input(link, type, data, size), &complaint);
    return result ? jit_options_finish(&link->options, result, &complaint) : CUDA_SUCCESS;
}

CUresult api_cuLinkAddFile_v2(CUlinkState handle, int type, const char *path, unsigned count, int *names,
                              void **values) {
    REQUIRE(path);
    SCOPED_BUFFER(file);
    TRY(buffer_add_file(&file, path, MAX_IMAGE_BYTES));
    return api_cuLinkAddData_v2(handle, type, file.data, file.size, path, count, names, values);
}

CUresult api_cuLinkComplete(CUlinkState handle, void **image, size_t *size) {
    struct link *link;
    TRY(link_find(handle, &link));
    REQUIRE(image && link->images.size);
    buffer_free(&link->linked);
    TRY(images_pack(&link->images, &link->linked));
    // A trial load brings out the errors.
    struct library *library;
    TRY(library_new(&library));
    SCOPED_BUFFER(complaint);
    CUresult gathered = images_add_sized(&library->images, link->linked.data, link->linked.size);
    TRY(jit_options_finish(&link->options, library_check(library, gathered, &complaint), &complaint));
    library_unload(library);
    *image = link->linked.data;
    SET_OPTIONAL(size, link->linked.size);
    return CUDA_SUCCESS;
}

CUresult api_cuLinkDestroy(CUlinkState handle) {
    struct link *link;
    TRY(link_find(handle, &link));
    handle_close(&link->object);
    object_await_sole_use(&link->object);
    free(link->options.names);
    buffer_free(&link->images);
    buffer_free(&link->linked);
    object_delete(&link->object);
    return CUDA_SUCCESS;
}
