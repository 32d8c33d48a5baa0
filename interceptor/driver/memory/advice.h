// Hints about managed memory, as they are remembered for queries. migration.c acts on them.
#pragma once

#include "allocation.h"

// Locations are kept as ordinals counted from CU_DEVICE_INVALID, so that zero means none.
struct page_advice {
    bool read_mostly;
    int8_t preferred, prefetched;
    uint64_t accessed_by;  // A bit for each location.
};

struct pages {
    struct page_advice *first, *end;
};

// The range must lie in the allocation.
CUresult advice_pages(struct allocation *allocation, CUdeviceptr address, size_t size, struct pages *pages);
// `advice` is a CU_MEM_ADVISE value.
void advice_apply(struct pages pages, int advice, int8_t place);
// What holds for every page.
struct page_advice common_advice(struct pages pages);
