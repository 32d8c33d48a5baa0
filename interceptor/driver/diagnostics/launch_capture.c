// Nothing says which words are pointers, so every aligned word that names memory of the driver's is taken for
// one. The file is complete before the launch, since the launch may hang or end the process.
#include "launch_capture.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <unistd.h>

#include "../memory/allocation.h"
#include "../stream/synchronize.h"
#include "../texture/texture_object.h"

enum { CAPTURE_VERSION = 1, CHUNK_BYTES = 1 << 20, LOWEST_ADDRESS = 1 << 16, ADDRESS_BITS = 48 };
enum record {
    RECORD_LAUNCH = 1,
    RECORD_IMAGES,
    RECORD_REGION,
    RECORD_READY,
    RECORD_CHANGE,
    RECORD_END,
    RECORD_LIMITS,
};

enum { LAUNCH_COOPERATIVE = 1, LAUNCH_PREFERS_SASS = 2 };
#define MAX_CAPTURE_BYTES (UINT64_C(8) << 30)

struct region {
    CUdeviceptr base;
    uint64_t size;
    enum memory_kind kind;
    const char *variable;
    uint64_t allocation_id;  // Zero for a texture's descriptor, which no kernel changes.
    off_t saved_at;
    STAILQ_ENTRY(region) in_order;
};

struct launch_capture {
    int file;
    struct stream *stream;
    STAILQ_HEAD(, region) regions;
    void *by_address;
    uint64_t total_bytes;
    const char *problem;
    _Alignas(8) char chunk[CHUNK_BYTES], saved[CHUNK_BYTES];
};

static void fail(struct launch_capture *capture, const char *problem) {
    if (!capture->problem)
        capture->problem = problem;
}

// Finding the memory

static int compare_regions(const void *left, const void *right) {
    const struct region *a = left, *b = right;
    return (a->base > b->base) - (a->base < b->base);
}

static bool add_region(struct launch_capture *capture, struct region description) {
    if (capture->problem || tfind(&description, &capture->by_address, compare_regions))
        return false;
    struct region *region = duplicate(&description, sizeof description);
    if (!region || !tsearch(region, &capture->by_address, compare_regions)) {
        free(region);
        fail(capture, "out of memory");
        return false;
    }
    STAILQ_INSERT_TAIL(&capture->regions, region, in_order);
    if ((capture->total_bytes += region->size) > MAX_CAPTURE_BYTES)
        fail(capture, "it can reach more memory than the limit of 8 GiB");
    return true;
}

static struct region region_of(const struct allocation *allocation) {
    return (struct region){allocation->base, allocation->size, allocation->kind, "", allocation->id};
}

static const struct allocation *mapping_at(CUdeviceptr address) {
    const struct allocation *allocation = allocation_at(address);
    return allocation && allocation->owner == OWNER_MAPPING ? allocation : NULL;
}

// Mappings that adjoin are one buffer to the program.
static void add_allocation(struct launch_capture *capture, const struct allocation *allocation) {
    if (!add_region(capture, region_of(allocation)) || allocation->owner != OWNER_MAPPING)
        return;
    for (const struct allocation *part = allocation; (part = mapping_at(part->base - 1));)
        add_region(capture, region_of(part));
    for (const struct allocation *part = allocation; (part = mapping_at(part->base + part->size));)
        add_region(capture, region_of(part));
}

static bool is_texture_or_surface(uint64_t word) {
    struct texture_object *object;
    return !texture_object_find(word, DESCRIBES_TEXTURE, &object) ||
           !texture_object_find(word, DESCRIBES_SURFACE, &object);
}

static void follow_pointers(struct launch_capture *capture, const char *bytes, size_t size,
                            CUdeviceptr address) {
    uint64_t word;
    for (size_t offset = -address % sizeof word; offset + sizeof word <= size; offset += sizeof word) {
        memcpy(&word, bytes + offset, sizeof word);
        if (word < LOWEST_ADDRESS || word >> ADDRESS_BITS)
            continue;
        const struct allocation *allocation = allocation_at(word);
        if (!allocation && is_texture_or_surface(word))
            add_region(capture, (struct region){word, sizeof(struct descriptor), .variable = ""});
        else if (allocation || (allocation = allocation_at(word - 1)))  // An end pointer.
            add_allocation(capture, allocation);
    }
}

static void add_variables(struct launch_capture *capture, const struct module *module) {
    for (uint32_t i = 0; i < module->library->variable_count; i++) {
        const struct allocation *allocation = allocation_at(module->variables.addresses[i]);
        if (allocation) {
            struct region region = region_of(allocation);
            region.variable = module->library->variables[i].name;
            add_region(capture, region);
        }
    }
}

// Writing

static void write_bytes(struct launch_capture *capture, const char *bytes, size_t size) {
    if (!file_may_grow(capture->file, size))
        fail(capture, strerror(EFBIG));
    while (size && !capture->problem) {
        ssize_t written = TEMP_FAILURE_RETRY(write(capture->file, bytes, size));
        if (written <= 0) {
            fail(capture, strerror(errno));
            return;
        }
        bytes += written;
        size -= written;
    }
}

// The caller writes the `more` bytes that follow the fields.
static void write_record(struct launch_capture *capture, enum record kind, const struct buffer *fields,
                         uint64_t more) {
    const struct __attribute__((packed)) {
        uint32_t kind;
        uint64_t size;
    } header = {kind, fields->size + more};
    if (fields->failed)
        fail(capture, "out of memory");
    write_bytes(capture, (const char *)&header, sizeof header);
    write_bytes(capture, fields->data, fields->size);
}

// Fills the chunk, and gives its size. The lock stays held, so that nobody frees the region meanwhile.
static size_t read_chunk(struct launch_capture *capture, const struct region *region, uint64_t offset) {
    CUdeviceptr from = region->base + offset;
    size_t size = MIN(region->size - offset, CHUNK_BYTES - from % sizeof from);  // No word is cut in two.
    hipStream_t stream = capture->stream->hip;
    if (region->kind != MEMORY_DEVICE)
        memcpy(capture->chunk, (char *)allocation_at(from)->host_base + offset, size);
    else if (HIP(MemcpyAsync, (CUdeviceptr)capture->chunk, from, size, HIP_COPY_BY_ADDRESS, stream) ||
             HIP(StreamSynchronize, stream))
        fail(capture, "its memory cannot be read");
    return size;
}

static void write_region(struct launch_capture *capture, struct region *region) {
    SCOPED_BUFFER(fields);
    buffer_add(&fields, &region->base, sizeof region->base);
    buffer_add_u32(&fields, region->kind != MEMORY_DEVICE);
    buffer_add_text(&fields, region->variable);
    write_record(capture, RECORD_REGION, &fields, region->size);
    region->saved_at = lseek(capture->file, 0, SEEK_CUR);
    for (uint64_t offset = 0, size; offset < region->size && !capture->problem; offset += size) {
        size = read_chunk(capture, region, offset);
        follow_pointers(capture, capture->chunk, size, region->base + offset);
        write_bytes(capture, capture->chunk, size);
    }
}

static void write_changes(struct launch_capture *capture, const struct region *region) {
    for (uint64_t offset = 0, size; offset < region->size && !capture->problem; offset += size) {
        size = read_chunk(capture, region, offset);
        if (pread(capture->file, capture->saved, size, region->saved_at + offset) == (ssize_t)size &&
            !memcmp(capture->saved, capture->chunk, size))
            continue;
        SCOPED_BUFFER(fields);
        buffer_add(&fields, (uint64_t[]){region->base, offset}, 2 * sizeof offset);
        write_record(capture, RECORD_CHANGE, &fields, size);
        write_bytes(capture, capture->chunk, size);
    }
}

static void write_launch(struct launch_capture *capture, const struct supervised_launch *supervised) {
    const struct launch *launch = supervised->launch;
    const struct kernel *kernel = supervised->function->kernel;
    SCOPED_BUFFER(fields);
    buffer_add_text(&fields, kernel->name);
    buffer_add_text(&fields, supervised->stream->context->device->target);
    buffer_add_text(&fields, program_invocation_short_name);
    buffer_add_u32(&fields, (launch->cooperative ? LAUNCH_COOPERATIVE : 0) |
                                (prefers_machine_code() ? LAUNCH_PREFERS_SASS : 0));
    buffer_add(&fields, launch->grid, sizeof launch->grid);
    buffer_add(&fields, launch->block, sizeof launch->block);
    buffer_add_u32(&fields, launch->shared_bytes);
    buffer_add_u32(&fields, kernel->parameter_count);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const struct parameter *parameter = &kernel->parameters[i];
        buffer_add_bytes(&fields, supervised->arguments + parameter->offset, parameter->size);
        follow_pointers(capture, supervised->arguments + parameter->offset, parameter->size, 0);
    }
    write_record(capture, RECORD_LAUNCH, &fields, 0);
    write_record(capture, RECORD_IMAGES, &kernel->library->images, 0);
}

static void write_limits(struct launch_capture *capture, const struct context *context) {
    SCOPED_BUFFER(fields);
    buffer_add(&fields, context->limits, (CU_LIMIT_MALLOC_HEAP_SIZE + 1) * sizeof *context->limits);
    write_record(capture, RECORD_LIMITS, &fields, 0);
}

static void release(struct launch_capture *capture) {
    if (capture->problem)
        report_trouble("capture", "", capture->problem);
    if (capture->file >= 0)
        close(capture->file);
    tdestroy(capture->by_address, free);
    free(capture);
}

static void write_before_launch(struct launch_capture *capture, const struct supervised_launch *supervised) {
    if (context_synchronize(supervised->stream->context))
        fail(capture, "earlier work on the GPU had failed");
    write_bytes(capture, "RWCP", 4);
    write_bytes(capture, (const char *)&(uint32_t){CAPTURE_VERSION}, sizeof(uint32_t));
    add_variables(capture, supervised->function->module);
    write_launch(capture, supervised);
    write_limits(capture, supervised->stream->context);
    struct region *region;
    STAILQ_FOREACH(region, &capture->regions, in_order) {  // The list grows as it is read.
        write_region(capture, region);
    }
    write_record(capture, RECORD_READY, &(struct buffer){0}, 0);
}

struct launch_capture *launch_capture_begin(const char *path, const struct supervised_launch *supervised) {
    struct launch_capture *capture = calloc(1, sizeof *capture);
    if (!capture) {
        report_trouble("capture", "", "out of memory");
        return NULL;
    }
    capture->stream = supervised->stream;
    STAILQ_INIT(&capture->regions);
    capture->file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (capture->file >= 0)
        write_before_launch(capture, supervised);
    else if (errno != EEXIST)
        fail(capture, strerror(errno));
    if (capture->file >= 0 && !capture->problem)
        return capture;
    release(capture);
    return NULL;
}

void launch_capture_finish(struct launch_capture *capture, CUresult outcome) {
    const struct region *region;
    STAILQ_FOREACH(region, &capture->regions, in_order) {
        // Another thread may have freed it during the launch.
        const struct allocation *allocation = allocation_at(region->base);
        if (!outcome && allocation && allocation->id == region->allocation_id)
            write_changes(capture, region);
    }
    SCOPED_BUFFER(fields);
    buffer_add_u32(&fields, outcome);
    write_record(capture, RECORD_END, &fields, 0);
    release(capture);
}
