// A wave's stores stay its own until it waits for them. Code with release fences cannot tell.
#include "weak_memory.h"

#include "caches.h"
#include "settings.h"

#define MAX_HELD_STORES 1024
#define MEAN_HOLDING_SLICES 16

struct held_store {
    u8 *at;
    u64 instruction;
    unsigned size;
    u8 bytes[16];
};

struct store_queue {
    u64 instructions;
    unsigned count;
    struct held_store stores[MAX_HELD_STORES]; // oldest first
};

struct weak_memory {
    struct store_queue global, lds;
};

static struct store_queue *queue_for(struct wave *wave, bool in_lds) {
    return in_lds ? &wave->weak_memory->lds : &wave->weak_memory->global;
}

void reset_weak_memory(struct wave *wave) {
    wave->weak_memory = wave->weak_memory ?: allocate(sizeof *wave->weak_memory);
    wave->weak_memory->global.count = wave->weak_memory->lds.count = 0;
}

static bool overlaps(const struct held_store *store, const u8 *at, unsigned size) {
    return store->at < at + size && at < store->at + store->size;
}

static void land(struct wave *wave, const struct store_queue *queue, struct held_store *store) {
    if (queue == &wave->weak_memory->global && store->size)
        pass_caches(wave, store->at, store->size, VECTOR_CACHES);
    memcpy(store->at, store->bytes, store->size);
    store->size = 0;
}

// Stores to the same bytes keep their order, so this also releases the older ones in the way.
static void release_one(struct wave *wave, struct store_queue *queue, unsigned index) {
    struct held_store *store = &queue->stores[index];
    for (unsigned older = 0; older < index; older++)
        if (queue->stores[older].size && overlaps(&queue->stores[older], store->at, store->size))
            release_one(wave, queue, older);
    land(wave, queue, store);
}

static void close_gaps(struct store_queue *queue) {
    unsigned kept = 0;
    for (unsigned i = 0; i < queue->count; i++)
        if (queue->stores[i].size)
            queue->stores[kept++] = queue->stores[i];
    queue->count = kept;
}

void release_stores(struct wave *wave, bool in_lds, unsigned outstanding) {
    struct store_queue *queue = queue_for(wave, in_lds);
    for (unsigned i = 0; i < queue->count; i++) {
        struct held_store *store = &queue->stores[i];
        if (store->instruction + outstanding <= queue->instructions)
            land(wave, queue, store);
    }
    close_gaps(queue);
}

void count_access(struct wave *wave, bool in_lds) { queue_for(wave, in_lds)->instructions++; }

// A wave always sees its own stores. LDS serves a wave's requests in order, so there all of them land.
void before_reading(struct wave *wave, bool in_lds, const u8 *at, unsigned size) {
    struct store_queue *queue = queue_for(wave, in_lds);
    if (in_lds)
        return release_stores(wave, true, 0);
    bool any = false;
    for (unsigned i = 0; i < queue->count; i++) {
        if (overlaps(&queue->stores[i], at, size)) {
            release_one(wave, queue, i);
            any = true;
        }
    }
    if (any)
        close_gaps(queue);
}

void weak_store(struct wave *wave, bool in_lds, u8 *at, const void *bytes, unsigned size) {
    struct store_queue *queue = queue_for(wave, in_lds);
    if (queue->count == MAX_HELD_STORES)
        release_stores(wave, in_lds, 0);
    struct held_store *store = &queue->stores[queue->count++];
    *store = (struct held_store){.at = at, .instruction = queue->instructions, .size = size};
    memcpy(store->bytes, bytes, size);
}

// The newest instruction's stores overtake the others, as a flag would overtake the data that it announces.
static void release_newest(struct wave *wave) {
    struct store_queue *queue = &wave->weak_memory->global;
    u64 newest = queue->count ? queue->stores[queue->count - 1].instruction : 0;
    for (unsigned i = 0; i < queue->count; i++)
        if (queue->stores[i].instruction == newest)
            release_one(wave, queue, i);
    close_gaps(queue);
}

bool let_time_pass(struct wave *wave) {
    struct weak_memory *memory = wave->weak_memory;
    u64 chance = next_random(&wave->worker->random);
    if (chance % MEAN_HOLDING_SLICES == 0) {
        release_stores(wave, true, 0);
        release_stores(wave, false, 0);
        if (!settings.strict) // whose caches never evict a line for no reason
            invalidate_caches(wave, VECTOR_CACHES | SCALAR_CACHE);
    } else if (chance % 4 == 0) {
        release_newest(wave);
    }
    return memory->global.count || memory->lds.count;
}
