#include "library_index.h"

#include "../../../recompile/device/descriptor.h"
#include "../core/lock.h"
#include "../core/log.h"
#include "image.h"

static void read_kernel(struct reader *reader, struct kernel *kernel) {
    kernel->object.name = kernel->name = read_text(reader);
    kernel->parameters = read_array(reader, &kernel->parameter_count, sizeof *kernel->parameters);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        struct parameter *parameter = &kernel->parameters[i];
        parameter->offset = read_u32(reader);
        parameter->size = read_u32(reader);
        uint64_t end = (uint64_t)parameter->offset + parameter->size;
        kernel->parameter_bytes = MAX(kernel->parameter_bytes, MIN(end, UINT32_MAX));
    }
}

static void read_variable(struct reader *reader, struct variable *variable, uint32_t variable_count) {
    variable->name = read_text(reader);
    variable->flags = read_u32(reader);
    variable->alignment = read_u32(reader);
    variable->size = read_u64(reader);
    if (variable->flags & (VARIABLE_TEXTURE | VARIABLE_SURFACE))
        variable->size = sizeof(struct descriptor);
    variable->initial = read_bytes(reader, &variable->initial_size);
    variable->relocations = read_array(reader, &variable->relocation_count, sizeof *variable->relocations);
    reader->failed |= variable->initial_size > variable->size;
    for (uint32_t i = 0; i < variable->relocation_count; i++) {
        struct relocation *relocation = &variable->relocations[i];
        relocation->offset = read_u64(reader);
        relocation->target = read_u32(reader);
        relocation->addend = read_u64(reader);
        reader->failed |= relocation->target >= variable_count || variable->size < sizeof(CUdeviceptr) ||
                          relocation->offset > variable->size - sizeof(CUdeviceptr);
    }
}

static bool read_index(struct library *library) {
    struct reader reader = {library->index.data, library->index.size, false};
    const void *id = read_raw(&reader, sizeof library->id);
    if (id)
        memcpy(library->id, id, sizeof library->id);
    library->kernels = read_array(&reader, &library->kernel_count, sizeof *library->kernels);
    for (uint32_t i = 0; i < library->kernel_count; i++) {
        library->kernels[i].library = library;
        read_kernel(&reader, &library->kernels[i]);
    }
    library->variables = read_array(&reader, &library->variable_count, sizeof *library->variables);
    for (uint32_t i = 0; i < library->variable_count; i++)
        read_variable(&reader, &library->variables[i], library->variable_count);
    return !reader.failed;
}

void library_free_index(struct library *library) {
    for (uint32_t i = 0; i < library->kernel_count; i++)
        kernel_free(&library->kernels[i]);
    for (uint32_t i = 0; i < library->variable_count; i++) {
        free(library->variables[i].name);
        free(library->variables[i].relocations);
    }
    free(library->kernels);
    free(library->variables);
    library->kernels = NULL;
    library->variables = NULL;
    library->kernel_count = library->variable_count = 0;
    buffer_free(&library->index);
}

// Machine code is needed only when the PTX is unusable, and sending it takes time.
static bool index_ptx_alone(struct library *library) {
    buffer_free(&library->images);
    if (prefers_machine_code() ||
        !images_add_without_machine_code(&library->images, library->preserved_image))
        return false;
    library_end_images(library, 0);
    if (UNLOCKED(library_send(library, &library->index)) == REPLY_DONE && read_index(library))
        return true;
    library_free_index(library);
    return false;
}

static CUresult fetch_index(struct library *library) {
    if (library->preserved_image && index_ptx_alone(library)) {
        library->preserved_image = NULL;
        return CUDA_SUCCESS;
    }
    if (library->preserved_image) {
        buffer_free(&library->images);
        TRY(images_add_from_memory(&library->images, library->preserved_image));
        library_end_images(library, 0);
        library->preserved_image = NULL;
    }
    enum reply_status status = UNLOCKED(library_send(library, &library->index));
    if (status == REPLY_DONE && read_index(library))
        return CUDA_SUCCESS;
    free(library->complaint);
    library->complaint =
        strdup(status && library->index.data ? library->index.data : "the daemon's index is malformed");
    if (library->complaint)
        say_once("%s", library->complaint);
    if (status == REPLY_DAMAGED_IMAGE || status == REPLY_INVALID_PTX)
        report_trouble("damaged", "", "");
    library_free_index(library);
    return status ? error_of_reply(status) : CUDA_ERROR_UNKNOWN;
}

CUresult library_index(struct library *library) {
    while (library->busy)
        driver_wait();
    if (library->indexed || library->failure)
        return library->failure;
    library->busy = true;
    CUresult result = fetch_index(library);
    library->busy = false;
    driver_wake_all();
    library->indexed = result == CUDA_SUCCESS;
    if (result != CUDA_ERROR_UNKNOWN && result != CUDA_ERROR_OUT_OF_MEMORY)  // Those may pass.
        library->failure = result;
    return result;
}

CUresult library_find_kernel(struct library *library, const char *name, struct kernel **kernel) {
    REQUIRE(name);
    CUresult result = library_index(library);
    if (result) {
        report_refused(name, library->complaint ? library->complaint : "its device code is damaged");
        return result;
    }
    for (*kernel = library->kernels; *kernel < library->kernels + library->kernel_count; ++*kernel)
        if (!strcmp((*kernel)->name, name))
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

CUresult library_find_variable(struct library *library, const char *name, uint32_t *index) {
    REQUIRE(name);
    TRY(library_index(library));
    for (*index = 0; *index < library->variable_count; ++*index)
        if (!strcmp(library->variables[*index].name, name))
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}
