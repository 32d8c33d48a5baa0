// A loaded code object and its kernels.
#pragma once

#include <elf.h>

#include "allocation.h"
#include "metadata.h"

struct function {
    struct module *module;
    const struct kernel_metadata *metadata;
    u64 descriptor_address;
};

struct module {
    struct device *device;
    struct allocation *memory;
    struct code_cache *code;
    struct metadata metadata;
    struct function *functions; // one for each kernel of the metadata
    Elf64_Sym *symbols;
    size_t symbol_count;
    char *names;
    size_t name_bytes;
};
