#include "staging.h"

#include "../context/activity.h"

enum { MOST_BUFFERS = 256 };

static struct staging_buffers {
    struct staging_buffer buffers[MOST_BUFFERS];
    unsigned count, next;
} on_device[MAX_DEVICES];

static struct staging_buffer *find_free_buffer(const struct device *device) {
    struct staging_buffers *all = &on_device[device->ordinal];
    for (unsigned tried = 0; tried < all->count; tried++) {
        struct staging_buffer *buffer = &all->buffers[all->next++ % all->count];
        if (!buffer->is_taken && HIP(EventQuery, buffer->copied) != CUDA_ERROR_NOT_READY)
            return buffer;
    }
    if (all->count == MOST_BUFFERS)
        return NULL;
    struct staging_buffer *fresh = &all->buffers[all->count];
    if (!fresh->data && allocate_coherent((void **)&fresh->data, STAGING_BYTES))
        return NULL;
    if (HIP(EventCreateWithFlags, &fresh->copied, CU_EVENT_DISABLE_TIMING))
        return NULL;
    all->count++;
    return fresh;
}

struct staging_buffer *staging_take(const struct device *device) {
    struct staging_buffer *buffer = find_free_buffer(device);
    if (buffer)
        buffer->is_taken = true;
    return buffer;
}

CUresult staging_return(struct staging_buffer *buffer, struct stream *stream) {
    TRY(HIP_WAIT(EventRecord, buffer->copied, stream->hip));
    buffer->is_taken = false;
    return CUDA_SUCCESS;
}
