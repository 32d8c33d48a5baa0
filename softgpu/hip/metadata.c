// The note is MessagePack. This reads just the kinds of value that LLVM writes there.
#include "metadata.h"

#include <stdlib.h>

struct reader {
    const u8 *next, *end;
    bool failed;
};

enum kind { NUMBER, TEXT, ARRAY, MAP };

struct item {
    enum kind kind;
    u64 value; // or the length
    const char *text;
};

static const u8 *take(struct reader *reader, u64 count) {
    reader->failed |= count > (u64)(reader->end - reader->next);
    if (reader->failed)
        return NULL;
    reader->next += count;
    return reader->next - count;
}

static u64 big_endian(struct reader *reader, unsigned count) {
    const u8 *bytes = take(reader, count);
    u64 value = 0;
    for (unsigned i = 0; bytes && i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static struct item read_head(struct reader *reader) {
    u8 tag = big_endian(reader, 1);
    switch (tag) {
    case 0x00 ... 0x7f:
    case 0xe0 ... 0xff: return (struct item){NUMBER, (i8)tag};
    case 0x80 ... 0x8f: return (struct item){MAP, tag & 15};
    case 0x90 ... 0x9f: return (struct item){ARRAY, tag & 15};
    case 0xa0 ... 0xbf: return (struct item){TEXT, tag & 31};
    case 0xc0:
    case 0xc2:
    case 0xc3: return (struct item){NUMBER, tag == 0xc3};
    case 0xcc ... 0xd3: return (struct item){NUMBER, big_endian(reader, 1 << (tag & 3))};
    case 0xd9 ... 0xdb: return (struct item){TEXT, big_endian(reader, 1 << (tag - 0xd9))};
    case 0xdc ... 0xdf: return (struct item){tag & 2 ? MAP : ARRAY, big_endian(reader, 2 << (tag & 1))};
    default: reader->failed = true; return (struct item){};
    }
}

static struct item read_item(struct reader *reader) {
    struct item item = read_head(reader);
    if (item.kind == TEXT)
        item.text = (const char *)take(reader, item.value);
    else if (item.kind != NUMBER) // every element takes a byte at least
        reader->failed |= item.value > (u64)(reader->end - reader->next);
    return reader->failed ? (struct item){.text = ""} : item;
}

static struct item expect(struct reader *reader, enum kind kind) {
    struct item item = read_item(reader);
    reader->failed |= item.kind != kind;
    return reader->failed ? (struct item){.text = ""} : item;
}

static void skip_value(struct reader *reader) {
    for (u64 left = 1; left && !reader->failed; left--) {
        struct item item = read_item(reader);
        left += item.kind == MAP ? 2 * item.value : item.kind == ARRAY ? item.value : 0;
    }
}

// A map's key, the function that reads its value, and where in the record that goes.
struct key {
    const char *name;
    void (*read)(struct reader *reader, void *place);
    size_t offset;
};

static void read_map(struct reader *reader, const struct key *keys, void *record) {
    for (u64 left = expect(reader, MAP).value; left && !reader->failed; left--) {
        struct item name = expect(reader, TEXT);
        const struct key *key = keys;
        while (key->name && (strlen(key->name) != name.value || memcmp(key->name, name.text, name.value)))
            key++;
        if (key->name)
            key->read(reader, (u8 *)record + key->offset);
        else
            skip_value(reader);
    }
}

static void *read_maps(struct reader *reader, const struct key *keys, size_t record_size, u32 *count) {
    *count = expect(reader, ARRAY).value;
    u8 *records = allocate(*count * record_size);
    for (u32 i = 0; i < *count; i++)
        read_map(reader, keys, records + i * record_size);
    return records;
}

static void read_number(struct reader *reader, void *place) { *(u32 *)place = expect(reader, NUMBER).value; }

static void read_text(struct reader *reader, void *place) {
    struct item item = expect(reader, TEXT);
    free(*(char **)place);
    *(char **)place = strndup(item.text, item.value);
}

static void read_arguments(struct reader *reader, void *record) {
    static const struct key keys[] = {
        {".offset", read_number, offsetof(struct argument, offset)},
        {".size", read_number, offsetof(struct argument, size)},
        {".value_kind", read_text, offsetof(struct argument, kind)},
        {},
    };
    struct kernel_metadata *kernel = record;
    kernel->arguments = read_maps(reader, keys, sizeof(struct argument), &kernel->argument_count);
}

static void read_kernels(struct reader *reader, void *record) {
#define AT(member) offsetof(struct kernel_metadata, member)
    static const struct key keys[] = {
        {".name", read_text, AT(name)},
        {".symbol", read_text, AT(symbol)},
        {".kernarg_segment_size", read_number, AT(argument_bytes)},
        {".group_segment_fixed_size", read_number, AT(lds_bytes)},
        {".private_segment_fixed_size", read_number, AT(scratch_bytes)},
        {".max_flat_workgroup_size", read_number, AT(max_group_lanes)},
        {".vgpr_count", read_number, AT(vgprs)},
        {".sgpr_count", read_number, AT(sgprs)},
        {".wavefront_size", read_number, AT(wave_size)},
        {".workgroup_processor_mode", read_number, AT(uses_wgp_mode)},
        {".uses_dynamic_stack", read_number, AT(uses_dynamic_stack)},
        {".args", read_arguments},
        {},
    };
    struct metadata *metadata = record;
    metadata->kernels = read_maps(reader, keys, sizeof(struct kernel_metadata), &metadata->kernel_count);
}

static bool is_complete(const struct kernel_metadata *kernel) {
    for (u32 i = 0; i < kernel->argument_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (!argument->kind || (u64)argument->offset + argument->size > kernel->argument_bytes)
            return false;
    }
    return kernel->name && kernel->symbol && kernel->argument_bytes <= 1 << 20;
}

bool read_metadata(const u8 *note, size_t size, struct metadata *metadata) {
    struct reader reader = {note, note + size};
    read_map(&reader, (struct key[]){{"amdhsa.kernels", read_kernels}, {}}, metadata);
    for (u32 i = 0; i < metadata->kernel_count; i++)
        reader.failed |= !is_complete(&metadata->kernels[i]);
    return !reader.failed;
}

void free_metadata(struct metadata *metadata) {
    for (struct kernel_metadata *kernel = metadata->kernels; metadata->kernel_count--; kernel++) {
        for (u32 i = 0; i < kernel->argument_count; i++)
            free(kernel->arguments[i].kind);
        free(kernel->arguments);
        free(kernel->name);
        free(kernel->symbol);
    }
    free(metadata->kernels);
}
