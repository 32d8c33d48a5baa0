#include "library.h"

#include "../../common/environment.h"

CUresult library_new(struct library **library) {
    *library = object_new(KIND_LIBRARY, sizeof **library);
    return *library ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult library_pin(struct library *library) {
    REQUIRE_OR(library && !library->unloading, CUDA_ERROR_INVALID_HANDLE);
    return object_pin(&library->object);
}

CUresult library_find(CUlibrary handle, struct library **library) {
    *library = handle_find(handle, KIND_LIBRARY);
    return library_pin(*library);
}

bool prefers_machine_code(void) {
    return environment_is(ENV_PREFER, "sass");
}

void library_end_images(struct library *library, uint32_t flags) {
    buffer_add_u32(&library->images, flags | (prefers_machine_code() ? LOAD_PREFER_SASS : 0));
}

enum reply_status library_send(const struct library *library, struct buffer *reply) {
    return daemon_ask(REQUEST_LOAD_MODULE, &library->images, reply);
}
