// Defines the functions that entry_points.def lists.
#include "forms.h"

#define ROUTINE(form, ...) form(__VA_ARGS__)
#include "entry_points.def"
