// No loading call passes a length, so it is worked out from headers that may be damaged. Nothing is read
// before it is known to be readable.
#include "image.h"

#include <elf.h>

#include "../core/log.h"
#include "../core/report.h"
#include "../memory/allocation.h"

#define WRAPPER_MAGIC 0x466243b1u
#define FATBINARY_MAGIC 0xba55ed50u
#define ELF_MAGIC 0x464c457fu
#define LINKED_MAGIC 0x4b4c5752u  // "RWLK"

enum { WRAPPER_WITH_MEMBERS = 2, LINKED_VERSION = 1, MAX_MEMBERS = 1 << 16 };

struct wrapper {
    uint32_t magic, version;
    const void *fatbinary;
    const void *const *members;  // The unlinked parts of an -rdc=true program.
};

// A fatbinary's header, which a linked image shares.
struct container {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t content_size;
};

// How each entry of a fatbinary starts.
struct entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t payload_size;
};

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2, LEAST_ENTRY_HEADER = 64 };

static CUresult damaged(const char *reason) {
    say_once("the program's device code is damaged: %s", reason);
    report_trouble("damaged", "", "");
    return CUDA_ERROR_INVALID_IMAGE;
}

static CUresult read_part(void *to, const void *from, size_t size) {
    return read_if_readable(to, from, size) ? CUDA_SUCCESS : damaged("it is shorter than its header says");
}

static uint32_t magic_of(const void *image) {
    uint32_t magic;
    return read_if_readable(&magic, image, sizeof magic) ? magic : 0;
}

bool image_is_wrapper(const void *image) {
    return magic_of(image) == WRAPPER_MAGIC;
}

static CUresult add_member(struct buffer *images, const void *image, uint64_t size) {
    if (size > MAX_IMAGE_BYTES || images->size + size > MAX_IMAGE_BYTES)
        return damaged("it claims to be larger than 1 GiB");
    if (!images->size)
        buffer_add_u32(images, 0);
    buffer_add_u32(images, size);
    char *room = buffer_extend(images, size);
    REQUIRE_MEMORY(room);
    ++*(uint32_t *)images->data;
    return read_part(room, image, size);
}

static CUresult measure_container(const void *image, uint64_t *size) {
    struct container header;
    TRY(read_part(&header, image, sizeof header));
    *size = MAX(header.header_size, sizeof header) + MIN(header.content_size, UINT64_MAX / 2);
    return CUDA_SUCCESS;
}

// A cubin ends with one of its header tables, but other tools may put a section last.
static CUresult measure_elf(const char *image, uint64_t *size) {
    Elf64_Ehdr header;
    TRY(read_part(&header, image, sizeof header));
    if (header.e_shoff > MAX_IMAGE_BYTES || header.e_phoff > MAX_IMAGE_BYTES)
        return damaged("its ELF header points outside it");
    *size = MAX(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
    *size = MAX(*size, sizeof header);
    SCOPED Elf64_Shdr *sections = calloc(header.e_shnum + 1, sizeof *sections);
    REQUIRE_MEMORY(sections);
    TRY(read_part(sections, image + header.e_shoff, header.e_shnum * sizeof *sections));
    for (const Elf64_Shdr *section = sections; section < sections + header.e_shnum; section++)
        if (section->sh_type != SHT_NOBITS && section->sh_type < SHT_LOOS)
            *size = MAX(*size, section->sh_offset + section->sh_size);
    return CUDA_SUCCESS;
}

static CUresult measure_text(const char *text, uint64_t *size) {
    char page[4096];
    for (*size = 0; *size <= MAX_IMAGE_BYTES;) {
        size_t piece = sizeof page - (uintptr_t)(text + *size) % sizeof page;
        if (!read_if_readable(page, text + *size, piece))
            return damaged("it is neither a binary image nor text that ends in a zero byte");
        size_t length = strnlen(page, piece);
        *size += length;
        if (length < piece)
            break;
    }
    return CUDA_SUCCESS;
}

static CUresult add_linked(struct buffer *images, const void *image, uint64_t size) {
    if (size > MAX_IMAGE_BYTES)
        return damaged("it claims to be larger than 1 GiB");
    SCOPED struct container *header = malloc(MAX(size, sizeof *header));
    REQUIRE_MEMORY(header);
    TRY(read_part(header, image, size));
    if (size < sizeof *header || header->version != LINKED_VERSION)
        return damaged("it was linked by another version of redwarp");
    struct reader reader = {(char *)(header + 1), size - sizeof *header, false};
    for (uint32_t count = read_u32(&reader); count && !reader.failed; count--) {
        uint32_t member_size;
        const void *member = read_bytes(&reader, &member_size);
        TRY(add_member(images, member, member_size));
    }
    return reader.failed || !images->size ? damaged("a linked image is cut short") : CUDA_SUCCESS;
}

static CUresult add_unwrapped(struct buffer *images, const void *image) {
    uint32_t magic = magic_of(image);
    uint64_t size;
    if (magic == FATBINARY_MAGIC || magic == LINKED_MAGIC)
        TRY(measure_container(image, &size));
    else
        TRY(magic == ELF_MAGIC ? measure_elf(image, &size) : measure_text(image, &size));
    return magic == LINKED_MAGIC ? add_linked(images, image, size) : add_member(images, image, size);
}

static CUresult add_wrapped(struct buffer *images, const void *image) {
    struct wrapper wrapper;
    TRY(read_part(&wrapper, image, sizeof wrapper));
    size_t count = 0;
    for (; wrapper.version == WRAPPER_WITH_MEMBERS && wrapper.members; count++) {
        const void *member;
        TRY(read_part(&member, &wrapper.members[count], sizeof member));
        if (!member)
            break;
        if (!count)  // The linked cubin, which serves when a member has no PTX.
            TRY(add_unwrapped(images, wrapper.fatbinary));
        TRY(count < MAX_MEMBERS ? add_unwrapped(images, member) : damaged("its list of members has no end"));
    }
    return count ? CUDA_SUCCESS : add_unwrapped(images, wrapper.fatbinary);
}

CUresult images_add_from_memory(struct buffer *images, const void *image) {
    return image_is_wrapper(image) ? add_wrapped(images, image) : add_unwrapped(images, image);
}

// The fatbinary of a wrapper that has no members.
static const char *sole_fatbinary(const void *image) {
    struct wrapper wrapper;
    const void *member = NULL;
    if (!image_is_wrapper(image) || !read_if_readable(&wrapper, image, sizeof wrapper))
        return NULL;
    if (wrapper.version == WRAPPER_WITH_MEMBERS && wrapper.members &&
        (!read_if_readable(&member, wrapper.members, sizeof member) || member))
        return NULL;
    return magic_of(wrapper.fatbinary) == FATBINARY_MAGIC ? wrapper.fatbinary : NULL;
}

// Says whether the entries are sound, with both PTX and cubins among them.
static bool copy_all_but_cubins(struct buffer *kept, const char *entries, uint64_t size) {
    bool has_ptx = false, has_cubin = false;
    for (uint64_t done = 0, length; done < size; done += length) {
        struct entry entry;
        if (!read_if_readable(&entry, entries + done, sizeof entry) || entry.payload_size > size)
            return false;
        length = entry.header_size + entry.payload_size;
        if (entry.header_size < LEAST_ENTRY_HEADER || length > size - done)
            return false;
        has_ptx |= entry.kind == ENTRY_PTX;
        has_cubin |= entry.kind == ENTRY_CUBIN;
        if (entry.kind == ENTRY_CUBIN)
            continue;
        char *room = buffer_extend(kept, length);
        if (!room || !read_if_readable(room, entries + done, length))
            return false;
    }
    return has_ptx && has_cubin;
}

bool images_add_without_machine_code(struct buffer *images, const void *image) {
    const char *fatbinary = sole_fatbinary(image);
    struct container header;
    if (!fatbinary || !read_if_readable(&header, fatbinary, sizeof header) ||
        header.header_size < sizeof header || header.content_size > MAX_IMAGE_BYTES / 2)
        return false;
    SCOPED_BUFFER(kept);
    buffer_add(&kept, &header, sizeof header);
    if (!copy_all_but_cubins(&kept, fatbinary + header.header_size, header.content_size) || kept.failed)
        return false;
    header.header_size = sizeof header;
    header.content_size = kept.size - sizeof header;
    memcpy(kept.data, &header, sizeof header);
    return add_member(images, kept.data, kept.size) == CUDA_SUCCESS;
}

CUresult images_add_sized(struct buffer *images, const void *image, size_t size) {
    uint32_t magic = size >= sizeof magic ? magic_of(image) : 0;
    if (magic == LINKED_MAGIC)
        return add_linked(images, image, size);
    bool is_binary = magic == FATBINARY_MAGIC || magic == ELF_MAGIC;
    return add_member(images, image, is_binary ? size : strnlen(image, size));
}

CUresult images_add_from_file(struct buffer *images, const char *path) {
    SCOPED_BUFFER(file);
    TRY(buffer_add_file(&file, path, MAX_IMAGE_BYTES));
    return file.size ? images_add_sized(images, file.data, file.size) : damaged("the file is empty");
}

CUresult images_add_embedded(struct buffer *images, const char *file, size_t size) {
    const struct container pattern = {FATBINARY_MAGIC, 1, sizeof pattern, 0};
    const char *end = file + size;
    bool found = false;
    while ((file = memmem(file, end - file, &pattern, offsetof(struct container, content_size)))) {
        uint64_t length = UINT64_MAX;
        if ((size_t)(end - file) >= sizeof pattern)
            TRY(measure_container(file, &length));
        if (length > (size_t)(end - file))
            return damaged("a fatbinary runs past the end of its file");
        TRY(add_member(images, file, length));
        file += length;
        found = true;
    }
    return found ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

CUresult images_pack(const struct buffer *images, struct buffer *linked) {
    const struct container header = {LINKED_MAGIC, LINKED_VERSION, sizeof header, images->size};
    buffer_add(linked, &header, sizeof header);
    buffer_add(linked, images->data, images->size);
    return linked->failed ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}
