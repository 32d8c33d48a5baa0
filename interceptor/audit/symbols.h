// The symbol table of a library that the loader has mapped.
#pragma once

#include <link.h>

#include "bare.h"

// Null if the library does not define it. Of several versions, this is the default one, or else an old one.
ElfW(Sym) * find_symbol(const struct link_map *library, const char *name);

// Allows or forbids writing to the symbols from `first` to `last`, in this process's own copy of their pages.
bool set_symbols_writable(const struct link_map *library, const ElfW(Sym) * first, const ElfW(Sym) * last,
                          bool writable);
