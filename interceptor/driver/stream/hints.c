#include "hints.h"

static CUlaunchAttribute *find_hint(const struct hints *hints, int id) {
    for (size_t i = 0; i < hints->count; i++)
        if (hints->items[i].id == id)
            return &hints->items[i];
    return NULL;
}

// Before CUDA 11.8 a value was only as large as its largest member.
enum { VALUE_BYTES = 32 };

void hints_get(const struct hints *hints, int id, CUlaunchAttributeValue *value) {
    static const CUlaunchAttribute unset;
    const CUlaunchAttribute *hint = find_hint(hints, id);
    memcpy(value, &(hint ? hint : &unset)->value, VALUE_BYTES);
}

CUresult hints_set(struct hints *hints, int id, const CUlaunchAttributeValue *value) {
    CUlaunchAttribute *hint = find_hint(hints, id);
    if (!hint) {
        CUlaunchAttribute *larger = realloc(hints->items, (hints->count + 1) * sizeof *larger);
        REQUIRE_MEMORY(larger);
        hints->items = larger;
        hint = &larger[hints->count++];
    }
    *hint = (CUlaunchAttribute){.id = id};
    memcpy(&hint->value, value, VALUE_BYTES);
    return CUDA_SUCCESS;
}

CUresult hints_copy(struct hints *to, const struct hints *from) {
    struct hints copy = {duplicate(from->items, from->count * sizeof *from->items), from->count};
    REQUIRE_MEMORY(copy.items);
    free(to->items);
    *to = copy;
    return CUDA_SUCCESS;
}
