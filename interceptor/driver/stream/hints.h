// Launch attributes that are only hints here, kept for the program to read back.
#pragma once

#include "../../common/common.h"

struct hints {
    CUlaunchAttribute *items;
    size_t count;
};

void hints_get(const struct hints *hints, int id, CUlaunchAttributeValue *value);
CUresult hints_set(struct hints *hints, int id, const CUlaunchAttributeValue *value);
CUresult hints_copy(struct hints *to, const struct hints *from);
