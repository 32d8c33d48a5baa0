#include "advice.h"

#include <unistd.h>

CUresult advice_pages(struct allocation *allocation, CUdeviceptr address, size_t size, struct pages *pages) {
    size_t page = getpagesize(), offset = address - allocation->base;
    if (!allocation->advice)
        allocation->advice = calloc(howmany(allocation->size, page), sizeof *allocation->advice);
    REQUIRE_MEMORY(allocation->advice);
    *pages =
        (struct pages){allocation->advice + offset / page, allocation->advice + howmany(offset + size, page)};
    return CUDA_SUCCESS;
}

void advice_apply(struct pages pages, int advice, int8_t place) {
    for (struct page_advice *page = pages.first; page < pages.end; page++) {
        switch (advice) {
        case CU_MEM_ADVISE_SET_READ_MOSTLY: page->read_mostly = true; break;
        case CU_MEM_ADVISE_UNSET_READ_MOSTLY: page->read_mostly = false; break;
        case CU_MEM_ADVISE_SET_ACCESSED_BY: page->accessed_by |= UINT64_C(1) << place; break;
        case CU_MEM_ADVISE_UNSET_ACCESSED_BY: page->accessed_by &= ~(UINT64_C(1) << place); break;
        default: page->preferred = place;
        }
    }
}

struct page_advice common_advice(struct pages pages) {
    struct page_advice common = *pages.first;
    for (const struct page_advice *page = pages.first; page < pages.end; page++) {
        common.read_mostly &= page->read_mostly;
        common.accessed_by &= page->accessed_by;
        common.preferred = common.preferred == page->preferred ? common.preferred : 0;
        common.prefetched = common.prefetched == page->prefetched ? common.prefetched : 0;
    }
    return common;
}
