// Loads code objects as ROCm does: segments, relocations, symbols and the metadata note.
#include "module.h"

#include <stdlib.h>

#include "stream.h"

enum {
    MACHINE_AMDGPU = 224,
    ABI_HSA = 64,
    OLDEST_ABI_VERSION = 2,
    NEWEST_ABI_VERSION = 4,
    NOTE_METADATA = 32
};
enum { RELOCATE_LOW32 = 1, RELOCATE_HIGH32 = 2, RELOCATE_64 = 3, RELOCATE_32 = 6, RELOCATE_RELATIVE64 = 13 };

// HIP is not told an image's size. The section headers come last, so they bound everything else.
struct image {
    const u8 *bytes;
    const Elf64_Ehdr *header;
    const Elf64_Shdr *sections;
};

static bool fits(u64 offset, u64 size, u64 limit) { return size <= limit && offset <= limit - size; }

static hipError_t check_image(const struct image *image, const struct target *target) {
    const Elf64_Ehdr *header = image->header;
    REQUIRE(header->e_machine == MACHINE_AMDGPU && header->e_type == ET_DYN &&
                header->e_ident[EI_OSABI] == ABI_HSA,
            hipErrorNoBinaryForGpu);
    u8 version = header->e_ident[EI_ABIVERSION];
    REQUIRE(version >= OLDEST_ABI_VERSION && version <= NEWEST_ABI_VERSION, hipErrorNoBinaryForGpu);
    REQUIRE(runs_code_for(target, settings.xnack, header->e_flags), hipErrorNoBinaryForGpu);
    REQUIRE(fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), header->e_shoff),
            hipErrorInvalidImage);
    for (const Elf64_Shdr *section = image->sections; section < image->sections + header->e_shnum; section++)
        REQUIRE(section->sh_link < header->e_shnum &&
                    (section->sh_type == SHT_NOBITS ||
                     fits(section->sh_offset, section->sh_size, header->e_shoff)),
                hipErrorInvalidImage);
    return hipSuccess;
}

static hipError_t load_segments(struct module *module, const struct image *image) {
    const Elf64_Phdr *first = (const Elf64_Phdr *)(image->bytes + image->header->e_phoff);
    const Elf64_Phdr *end = first + image->header->e_phnum;
    u64 size = 0;
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        REQUIRE(segment->p_filesz <= segment->p_memsz &&
                    fits(segment->p_vaddr, segment->p_memsz, 1ull << 40) &&
                    fits(segment->p_offset, segment->p_filesz, image->header->e_shoff),
                hipErrorInvalidImage);
        size = MAX(size, segment->p_vaddr + segment->p_memsz);
    }
    REQUIRE(size, hipErrorInvalidImage);
    module->memory = allocate_on_device(module->device, RUNTIME_MEMORY, size);
    REQUIRE(module->memory, hipErrorOutOfMemory);
    for (const Elf64_Phdr *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            memcpy(module->memory->bytes + segment->p_vaddr, image->bytes + segment->p_offset,
                   segment->p_filesz);
    return hipSuccess;
}

static hipError_t relocate(struct module *module, const struct image *image, const Elf64_Shdr *section) {
    const Elf64_Shdr *symbols = &image->sections[section->sh_link];
    const Elf64_Rela *relocation = (const Elf64_Rela *)(image->bytes + section->sh_offset);
    for (size_t left = section->sh_size / sizeof *relocation; left; left--, relocation++) {
        u32 type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
        u64 value = module->memory->address + relocation->r_addend;
        if (type != RELOCATE_RELATIVE64) {
            REQUIRE(symbols->sh_type == SHT_DYNSYM && index < symbols->sh_size / sizeof(Elf64_Sym),
                    hipErrorInvalidImage);
            const Elf64_Sym *symbol = (const Elf64_Sym *)(image->bytes + symbols->sh_offset) + index;
            REQUIRE(symbol->st_shndx != SHN_UNDEF, hipErrorNoBinaryForGpu);
            value += symbol->st_value;
        }
        size_t size = type == RELOCATE_64 || type == RELOCATE_RELATIVE64 ? 8 : 4;
        REQUIRE(size == 8 || type == RELOCATE_LOW32 || type == RELOCATE_HIGH32 || type == RELOCATE_32,
                hipErrorInvalidImage);
        REQUIRE(fits(relocation->r_offset, size, module->memory->size), hipErrorInvalidImage);
        value >>= type == RELOCATE_HIGH32 ? 32 : 0;
        memcpy(module->memory->bytes + relocation->r_offset, &value, size);
    }
    return hipSuccess;
}

static hipError_t keep_symbols(struct module *module, const struct image *image, const Elf64_Shdr *section) {
    const Elf64_Shdr *names = &image->sections[section->sh_link];
    REQUIRE(!module->symbols && names->sh_type == SHT_STRTAB, hipErrorInvalidImage);
    module->symbols = memcpy(allocate(section->sh_size), image->bytes + section->sh_offset, section->sh_size);
    module->symbol_count = section->sh_size / sizeof(Elf64_Sym);
    module->names = memcpy(allocate(names->sh_size + 1), image->bytes + names->sh_offset, names->sh_size);
    module->name_bytes = names->sh_size;
    return hipSuccess;
}

static hipError_t read_notes(struct module *module, const struct image *image, const Elf64_Shdr *section) {
    const u8 *notes = image->bytes + section->sh_offset;
    for (u64 offset = 0; fits(offset, sizeof(Elf64_Nhdr), section->sh_size);) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + offset);
        offset += sizeof *note + round_up(note->n_namesz, 4);
        REQUIRE(fits(offset, note->n_descsz, section->sh_size), hipErrorInvalidImage);
        if (note->n_type == NOTE_METADATA && !module->metadata.kernels)
            REQUIRE(read_metadata(notes + offset, note->n_descsz, &module->metadata), hipErrorInvalidImage);
        offset += round_up(note->n_descsz, 4);
    }
    return hipSuccess;
}

static const Elf64_Sym *find_object(const struct module *module, const char *name) {
    for (const Elf64_Sym *symbol = module->symbols; symbol < module->symbols + module->symbol_count; symbol++)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_name < module->name_bytes &&
            !strcmp(module->names + symbol->st_name, name))
            return fits(symbol->st_value, symbol->st_size, module->memory->size) ? symbol : NULL;
    return NULL;
}

static hipError_t find_kernels(struct module *module) {
    module->functions = allocate(module->metadata.kernel_count * sizeof *module->functions);
    for (u32 i = 0; i < module->metadata.kernel_count; i++) {
        struct function *function = &module->functions[i];
        *function = (struct function){module, &module->metadata.kernels[i]};
        const Elf64_Sym *symbol = find_object(module, function->metadata->symbol);
        REQUIRE(symbol && symbol->st_size == sizeof(struct kernel_descriptor), hipErrorInvalidImage);
        function->descriptor_address = module->memory->address + symbol->st_value;
        add_handle(HANDLE_FUNCTION, function);
    }
    return hipSuccess;
}

static hipError_t load(struct module *module, const u8 *bytes) {
    REQUIRE(!strncmp((const char *)bytes, ELFMAG, SELFMAG) && bytes[EI_CLASS] == ELFCLASS64,
            hipErrorInvalidImage);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    struct image image = {bytes, header, (const Elf64_Shdr *)(bytes + header->e_shoff)};
    TRY(check_image(&image, module->device->target));
    TRY(load_segments(module, &image));
    for (const Elf64_Shdr *section = image.sections; section < image.sections + header->e_shnum; section++) {
        if (section->sh_type == SHT_RELA)
            TRY(relocate(module, &image, section));
        if (section->sh_type == SHT_SYMTAB)
            TRY(keep_symbols(module, &image, section));
        if (section->sh_type == SHT_NOTE)
            TRY(read_notes(module, &image, section));
    }
    REQUIRE(module->symbols, hipErrorInvalidImage); // ROCm crashes on a stripped code object
    return find_kernels(module);
}

static void free_module(struct module *module) {
    for (u32 i = 0; module->functions && i < module->metadata.kernel_count; i++)
        remove_handle(HANDLE_FUNCTION, &module->functions[i]);
    if (module->memory)
        free_allocation(module->memory);
    release_code_cache(module->code);
    free_metadata(&module->metadata);
    free(module->functions);
    free(module->symbols);
    free(module->names);
    free(module);
}

HIP_FUNCTION(hipModuleLoadData, (struct module * *loaded, const void *image), (loaded, image)) {
    REQUIRE(loaded && image, hipErrorInvalidValue);
    struct module *module = allocate(sizeof *module);
    module->device = current_device();
    module->code = new_code_cache(module->device->target);
    hipError_t result = load(module, image);
    if (result)
        free_module(module);
    else
        add_handle(HANDLE_MODULE, *loaded = module);
    return result;
}

HIP_FUNCTION(hipModuleUnload, (struct module * module), (module)) {
    REQUIRE(module, hipErrorInvalidHandle);
    REQUIRE(is_handle(HANDLE_MODULE, module), hipErrorNotFound);
    remove_handle(HANDLE_MODULE, module);
    wait_for_all_streams();
    free_module(module);
    return hipSuccess;
}

HIP_FUNCTION(hipModuleGetFunction, (struct function * *function, struct module *module, const char *name),
             (function, module, name)) {
    REQUIRE(function && name && *name, hipErrorInvalidValue);
    REQUIRE(is_handle(HANDLE_MODULE, module), hipErrorInvalidHandle);
    for (u32 i = 0; i < module->metadata.kernel_count; i++) {
        if (!strcmp(module->metadata.kernels[i].name, name)) {
            *function = &module->functions[i];
            return hipSuccess;
        }
    }
    return hipErrorNotFound;
}

HIP_FUNCTION(hipModuleGetGlobal, (u64 * address, size_t *size, struct module *module, const char *name),
             (address, size, module, name)) {
    REQUIRE(name && *name, hipErrorInvalidValue);
    REQUIRE(is_handle(HANDLE_MODULE, module), hipErrorInvalidHandle);
    const Elf64_Sym *symbol = find_object(module, name);
    REQUIRE(symbol, hipErrorNotFound);
    if (address)
        *address = module->memory->address + symbol->st_value;
    if (size)
        *size = symbol->st_size;
    return hipSuccess;
}
