#include "texture_object.h"

#include "../context/activity.h"
#include "../context/context_use.h"
#include "../memory/allocator.h"
#include "../stream/synchronize.h"

// A kernel may still be reading the descriptor of an object that was destroyed, and waiting for it would
// stall the program. So descriptors are freed in batches of this many.
enum { RETIRED_LIMIT = 256 };

LIST_HEAD(object_list, texture_object);
static struct object_list live, retired;

CUresult texture_object_find(CUdeviceptr handle, enum descriptor_kind kind, struct texture_object **object) {
    LIST_FOREACH(*object, &live, in_process) {
        if ((*object)->address == handle && (*object)->kind == kind)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult upload(struct texture_object *object, const struct descriptor *descriptor) {
    struct device *device = object->context->device;
    TRY(device_allocate(device, &object->address, sizeof *descriptor));
    return device_write(device, object->address, descriptor, sizeof *descriptor);
}

CUresult texture_object_new(struct texture_object record, const struct descriptor *descriptor,
                            CUtexObject *handle) {
    record.kind = descriptor->kind;
    struct texture_object *object = duplicate(&record, sizeof record);
    REQUIRE_MEMORY(object);
    CUresult result = upload(object, descriptor);
    if (result) {
        if (object->address)
            HIP(Free, object->address);
        free(object);
        return result;
    }
    LIST_INSERT_HEAD(&live, object, in_process);
    *handle = object->address;
    return CUDA_SUCCESS;
}

// Moves the context's objects to a list of the caller's, out of other threads' reach, and counts them.
static size_t move_objects(struct object_list *to, struct object_list *from, const struct context *context) {
    size_t count = 0;
    for (struct texture_object *object = LIST_FIRST(from), *next; object; object = next) {
        next = LIST_NEXT(object, in_process);
        if (object->context == context) {
            LIST_REMOVE(object, in_process);
            LIST_INSERT_HEAD(to, object, in_process);
            count++;
        }
    }
    return count;
}

static void free_objects(struct object_list *objects) {
    while (!LIST_EMPTY(objects)) {
        struct texture_object *object = LIST_FIRST(objects);
        LIST_REMOVE(object, in_process);
        HIP_WAIT(Free, object->address);
        free(object);
    }
}

void textures_release(struct context *context) {
    struct object_list own = {0};
    move_objects(&own, &live, context);
    move_objects(&own, &retired, context);
    free_objects(&own);
}

CUresult texture_object_destroy(CUdeviceptr handle, enum descriptor_kind kind) {
    struct texture_object *object;
    // Programs destroy objects twice, or ones that they never made, and NVIDIA's driver lets them.
    if (texture_object_find(handle, kind, &object))
        return CUDA_SUCCESS;
    struct context *context = object->context;
    TRY(context_use(context));
    struct object_list batch = {0};
    LIST_REMOVE(object, in_process);
    LIST_INSERT_HEAD(&retired, object, in_process);
    if (move_objects(&batch, &retired, context) < RETIRED_LIMIT) {
        move_objects(&retired, &batch, context);
        return CUDA_SUCCESS;
    }
    CUresult result = context_synchronize(context);
    free_objects(&batch);
    return result;
}
