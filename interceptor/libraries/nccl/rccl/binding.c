#include "binding.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../base/library.h"

static uintptr_t dynamic_entry(const struct link_map *map, int64_t tag) {
    const Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// The loader has made the table of addresses read-only, in whole pages.
static bool protect_addresses(const struct link_map *map, int protection) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)map->l_addr;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(map->l_addr + header->e_phoff);
    uintptr_t pages = -(uintptr_t)sysconf(_SC_PAGESIZE);
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++) {
        uintptr_t start = map->l_addr + each->p_vaddr, end = (start + each->p_memsz) & pages;
        if (each->p_type == PT_GNU_RELRO)
            return !mprotect((void *)(start & pages), end - (start & pages), protection);
    }
    return true;
}

static void rebind(const struct link_map *map, int64_t table, int64_t size, const char *prefix) {
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_entry(map, DT_SYMTAB);
    const char *names = (const char *)dynamic_entry(map, DT_STRTAB);
    const Elf64_Rela *first = (const Elf64_Rela *)dynamic_entry(map, table);
    for (size_t i = 0; i < dynamic_entry(map, size) / sizeof *first; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(first[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            !strncmp(names + symbol->st_name, prefix, strlen(prefix)))
            *(uintptr_t *)(map->l_addr + first[i].r_offset) =
                map->l_addr + symbol->st_value + first[i].r_addend;
    }
}

bool bind_to_itself(const char *file, const char *prefix) {
    void *library = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) || !protect_addresses(map, PROT_READ | PROT_WRITE))
        return false;
    rebind(map, DT_JMPREL, DT_PLTRELSZ, prefix);
    rebind(map, DT_RELA, DT_RELASZ, prefix);
    return protect_addresses(map, PROT_READ);
}
