// RCCL calls its own exported functions, and the loader binds those calls to ours of the same names.
#pragma once

#include <stdbool.h>

// Points them back at RCCL's. RTLD_DEEPBIND would also take it past a malloc that the program has replaced.
bool bind_to_itself(const char *file, const char *prefix);
