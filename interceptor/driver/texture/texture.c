// Texture and surface objects. Each is the device address of its descriptor.
#include "array.h"
#include "../api/entry_points.h"
#include "../memory/memory.h"

// A kernel may still be reading the descriptor of an object that was destroyed, and waiting for it would
// stall the program. So descriptors are freed in batches of this many.
enum { RETIRED_LIMIT = 256 };

struct image {
    enum descriptor_kind kind;
    CUdeviceptr address;
    struct context *context;
    LIST_ENTRY(image) in_process;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view;
    bool has_view;
};

LIST_HEAD(image_list, image);
static struct image_list live, retired;

static CUresult find(CUdeviceptr handle, enum descriptor_kind kind, struct image **image) {
    LIST_FOREACH(*image, &live, in_process) {
        if ((*image)->address == handle && (*image)->kind == kind)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult upload(struct image *image, const struct descriptor *descriptor) {
    struct device *device = image->context->device;
    TRY(device_allocate(device, &image->address, sizeof *descriptor));
    return device_write(device, image->address, descriptor, sizeof *descriptor);
}

static CUresult publish(struct image record, const struct descriptor *descriptor, CUtexObject *handle) {
    REQUIRE(handle);
    record.kind = descriptor->kind;
    struct image *image = duplicate(&record, sizeof record);
    REQUIRE_MEMORY(image);
    CUresult result = upload(image, descriptor);
    if (result) {
        if (image->address)
            HIP(Free, image->address);
        free(image);
        return result;
    }
    LIST_INSERT_HEAD(&live, image, in_process);
    *handle = image->address;
    return CUDA_SUCCESS;
}

// Moves the context's images to a list of the caller's, out of other threads' reach, and counts them.
static size_t move_images(struct image_list *to, struct image_list *from, const struct context *context) {
    size_t count = 0;
    for (struct image *image = LIST_FIRST(from), *next; image; image = next) {
        next = LIST_NEXT(image, in_process);
        if (image->context == context) {
            LIST_REMOVE(image, in_process);
            LIST_INSERT_HEAD(to, image, in_process);
            count++;
        }
    }
    return count;
}

static void free_images(struct image_list *images) {
    while (!LIST_EMPTY(images)) {
        struct image *image = LIST_FIRST(images);
        LIST_REMOVE(image, in_process);
        HIP_WAIT(Free, image->address);
        free(image);
    }
}

void textures_release(struct context *context) {
    struct image_list own = {0};
    move_images(&own, &live, context);
    move_images(&own, &retired, context);
    free_images(&own);
}

static CUresult destroy(CUdeviceptr handle, enum descriptor_kind kind) {
    struct image *image;
    // Programs destroy objects twice, or ones that they never made, and NVIDIA's driver lets them.
    if (find(handle, kind, &image))
        return CUDA_SUCCESS;
    struct context *context = image->context;
    TRY(context_use(context));
    struct image_list batch = {0};
    LIST_REMOVE(image, in_process);
    LIST_INSERT_HEAD(&retired, image, in_process);
    if (move_images(&batch, &retired, context) < RETIRED_LIMIT) {
        move_images(&retired, &batch, context);
        return CUDA_SUCCESS;
    }
    CUresult result = context_synchronize(context);
    free_images(&batch);
    return result;
}

CUresult api_cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view) {
    struct image record = {.has_view = view};
    struct descriptor descriptor;
    TRY(context_current(&record.context));
    TRY(describe_texture(record.context->device, resource, sampler, view, &descriptor));
    record.resource = *resource;
    record.sampler = *sampler;
    if (view)
        record.view = *view;
    return publish(record, &descriptor, handle);
}

CUresult api_cuSurfObjectCreate(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource) {
    struct image record = {0};
    struct descriptor descriptor;
    TRY(context_current(&record.context));
    TRY(describe_surface(resource, &descriptor));
    record.resource = *resource;
    return publish(record, &descriptor, handle);
}

CUresult api_cuTexObjectDestroy(CUtexObject handle) {
    return destroy(handle, DESCRIBES_TEXTURE);
}

CUresult api_cuSurfObjectDestroy(CUsurfObject handle) {
    return destroy(handle, DESCRIBES_SURFACE);
}

static CUresult get_resource(CUDA_RESOURCE_DESC *resource, CUdeviceptr handle, enum descriptor_kind kind) {
    struct image *image;
    TRY(find(handle, kind, &image));
    REQUIRE(resource);
    *resource = image->resource;
    return CUDA_SUCCESS;
}

CUresult api_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle) {
    return get_resource(resource, handle, DESCRIBES_TEXTURE);
}

CUresult api_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject handle) {
    return get_resource(resource, handle, DESCRIBES_SURFACE);
}

CUresult api_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampler, CUtexObject handle) {
    struct image *image;
    TRY(find(handle, DESCRIBES_TEXTURE, &image));
    REQUIRE(sampler);
    *sampler = image->sampler;
    return CUDA_SUCCESS;
}

CUresult api_cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject handle) {
    struct image *image;
    TRY(find(handle, DESCRIBES_TEXTURE, &image));
    REQUIRE(view && image->has_view);
    *view = image->view;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetTexture1DLinearMaxWidth(size_t *width, int code, unsigned channels,
                                                CUdevice ordinal) {
    struct texel_format format;
    int limit;
    TRY(api_cuDeviceGetAttribute(&limit, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, ordinal));
    TRY(format_of_array(code, channels, &format));
    REQUIRE(width);
    *width = limit;
    return CUDA_SUCCESS;
}
