#include "symbols.h"

#include <linux/mman.h>

enum { OLD_VERSION = 0x8000 };

static void *find_table(const struct link_map *library, ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = library->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    // Whether the loader has added the base depends on its release.
    ElfW(Addr) address = entry->d_un.d_ptr;
    return entry->d_tag == tag ? (void *)(address < library->l_addr ? address + library->l_addr : address)
                               : NULL;
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];  // The buckets follow, and then the chains.
};

ElfW(Sym) * find_symbol(const struct link_map *library, const char *name) {
    const struct gnu_hash *table = find_table(library, DT_GNU_HASH);
    const ElfW(Versym) *versions = find_table(library, DT_VERSYM);
    const char *names = find_table(library, DT_STRTAB);
    ElfW(Sym) *symbols = find_table(library, DT_SYMTAB), *found = NULL;
    if (!table || !versions)
        return NULL;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + *c;
    const uint32_t *buckets = (const void *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
        uint32_t link = chains[i - table->first_symbol];
        if ((link | 1) == (hash | 1) && is_same(name, names + symbols[i].st_name))
            found = found && versions[i] & OLD_VERSION ? found : &symbols[i];
        if (link & 1)
            break;
    }
    return found;
}

bool set_symbols_writable(const struct link_map *library, const ElfW(Sym) * first, const ElfW(Sym) * last,
                          bool writable) {
    const ElfW(Ehdr) *header = (const void *)library->l_addr;
    if (!header || !after(ELFMAG, (const char *)header->e_ident))
        return false;
    const ElfW(Phdr) *segments = (const void *)(library->l_addr + header->e_phoff);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD ||
            (uintptr_t)first - library->l_addr - segment->p_vaddr >= segment->p_memsz)
            continue;
        // Code may share the pages. It stays executable, since a policy could forbid making it so again.
        long access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                      (writable || segment->p_flags & PF_W ? PROT_WRITE : 0);
        uintptr_t start = (uintptr_t)first / PAGE_BYTES * PAGE_BYTES;
        return !system_call(SYS_mprotect, (void *)start, (void *)((uintptr_t)(last + 1) - start), access);
    }
    return false;
}
