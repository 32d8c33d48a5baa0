// Defines the functions that entry_points.def lists.
#include "forms.h"

#define ROUTINE(form, name, name_64, ...)                                                                    \
    form(name, int __VA_OPT__(, ) __VA_ARGS__) form(name_64, int64_t __VA_OPT__(, ) __VA_ARGS__)
#define ONLY_32(form, name, ...) form(name, int, __VA_ARGS__)
#include "entry_points.def"
