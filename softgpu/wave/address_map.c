#include "address_map.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static void *regions;
static _Atomic u64 version;

// Regions that overlap compare equal.
static int compare_regions(const void *left, const void *right) {
    const struct region *a = left, *b = right;
    if (a->start < b->start)
        return b->start - a->start < a->readable_size ? 0 : -1;
    return a->start - b->start < b->readable_size ? 0 : 1;
}

static struct region *region_at(u64 address) {
    struct region **node =
        tfind(&(struct region){.start = address, .readable_size = 1}, &regions, compare_regions);
    return node ? *node : NULL;
}

void map_region(struct region region) {
    struct region *copy = allocate(sizeof region);
    *copy = region;
    copy->readable_size = MAX(region.size, region.readable_size);
    pthread_rwlock_wrlock(&lock);
    for (struct region **node; (node = tsearch(copy, &regions, compare_regions)) && *node != copy;
         version++) {
        struct region *overlapped = *node;
        tdelete(overlapped, &regions, compare_regions);
        free(overlapped);
    }
    pthread_rwlock_unlock(&lock);
}

void unmap_region(u64 start) {
    pthread_rwlock_wrlock(&lock);
    struct region *region = region_at(start);
    if (region)
        tdelete(region, &regions, compare_regions);
    version++;
    pthread_rwlock_unlock(&lock);
    free(region);
}

bool find_region(u64 address, struct region *found) {
    pthread_rwlock_rdlock(&lock);
    struct region *region = region_at(address);
    if (region)
        *found = *region;
    pthread_rwlock_unlock(&lock);
    return region;
}

void *host_pointer(u64 address, u64 size) {
    struct region region;
    if (!find_region(address, &region))
        return NULL;
    u8 *pointer = region.bytes + (address - region.start);
    for (u64 end; end = region.start + region.size, end <= address || end - address < size;)
        if (!find_region(end, &region) || region.start != end || region.bytes != pointer + (end - address))
            return NULL;
    return pointer;
}

u64 address_map_version(void) { return version; }
