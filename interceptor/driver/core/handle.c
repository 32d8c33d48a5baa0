#include "handle.h"

#include "lock.h"
#include "thread.h"

enum { GENERATION_SHIFT = SLOT_SHIFT + SLOT_BITS, GENERATION_BITS = 17 };
#define HANDLE_MARK (UINT64_C(1) << (GENERATION_SHIFT + GENERATION_BITS))
#define NO_SLOT UINT32_MAX

static struct slot {
    struct object *object;
    uint32_t generation, next_free;
} *slots;

static uint32_t slot_count, slot_capacity, first_free = NO_SLOT;

static CUresult add_free_slot(void) {
    if (slot_count == slot_capacity) {
        uint32_t capacity = MAX(2 * slot_capacity, 256);
        struct slot *larger = capacity <= 1u << SLOT_BITS ? realloc(slots, capacity * sizeof *slots) : NULL;
        REQUIRE_MEMORY(larger);
        slots = larger;
        slot_capacity = capacity;
    }
    slots[slot_count] = (struct slot){.next_free = NO_SLOT};
    first_free = slot_count++;
    return CUDA_SUCCESS;
}

CUresult handle_open(struct object *object, enum object_kind kind) {
    if (first_free == NO_SLOT)
        TRY(add_free_slot());
    uint64_t index = first_free;
    struct slot *slot = &slots[index];
    first_free = slot->next_free;
    slot->object = object;
    uint64_t generation = slot->generation++ % (1u << GENERATION_BITS);
    object->handle = (void *)(HANDLE_MARK | generation << GENERATION_SHIFT | index << SLOT_SHIFT);
    object->kind = kind;
    return CUDA_SUCCESS;
}

void handle_close(struct object *object) {
    if (!handle_find(object->handle, object->kind))
        return;
    uint32_t index = slot_of(object->handle);
    slots[index].object = NULL;
    slots[index].next_free = first_free;
    first_free = index;
}

void *handle_find(const void *handle, enum object_kind kind) {
    uint32_t index = slot_of(handle);
    struct object *object = index < slot_count ? slots[index].object : NULL;
    return object && object->handle == handle && object->kind == kind ? object : NULL;
}

CUresult object_pin(struct object *object) {
    struct thread *thread = &this_thread;
    if (thread->pin_count == thread->pin_capacity) {
        size_t capacity = MAX(2 * thread->pin_capacity, 16);
        struct object **larger = realloc(thread->pins, capacity * sizeof *larger);
        REQUIRE_MEMORY(larger);
        thread->pins = larger;
        thread->pin_capacity = capacity;
    }
    thread->pins[thread->pin_count++] = object;
    object->pins++;
    return CUDA_SUCCESS;
}

void object_await_sole_use(struct object *object) {
    struct thread *thread = &this_thread;
    for (size_t i = 0; object->pins && i < thread->pin_count; i++) {
        if (thread->pins[i] == object) {
            thread->pins[i] = NULL;
            object->pins--;
        }
    }
    while (object->pins)
        driver_wait();
}

void *object_new(enum object_kind kind, size_t size) {
    struct object *object = calloc(1, size);
    if (object && handle_open(object, kind)) {
        free(object);
        return NULL;
    }
    return object;
}

void object_delete(struct object *object) {
    handle_close(object);
    object_await_sole_use(object);
    free(object);
}
