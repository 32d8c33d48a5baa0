// Events, by which the GPU wakes the host's threads.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "kfd.h"
#include "wave/address_map.h"

#define MAX_EVENTS 4096
#define FOR_EVER UINT32_MAX

enum { EVENT_SIGNAL = 0, EVENT_MEMORY_FAULT = 8 };
enum { WAIT_COMPLETE, WAIT_TIMED_OUT };

struct memory_fault {
    u32 not_present, read_only, no_execute, imprecise;
    u64 address;
    u32 gpu_id, error_type;
};

struct event {
    bool exists, auto_reset, signalled;
    u32 type;
    unsigned waiters;
    u64 age; // one more than the times that it was set
    struct memory_fault fault;
};

struct awaited {
    union {
        u64 last_age; // 0 where the runtime does not keep track
        struct memory_fault fault;
    };
    u64 unused;
    u32 id, padding;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct event events[MAX_EVENTS];

static struct event *event_with_id(u32 id) {
    return id < MAX_EVENTS && events[id].exists ? &events[id] : NULL;
}

int create_event(void *arguments) {
    struct {
        u64 page_offset;
        u32 trigger_data, type, auto_reset, node, id, slot;
    } *request = arguments;
    pthread_mutex_lock(&lock);
    u32 id = 1;
    while (id < MAX_EVENTS && (events[id].exists || events[id].waiters))
        id++;
    if (id < MAX_EVENTS)
        events[id] = (struct event){true, request->auto_reset, .type = request->type, .age = 1};
    pthread_mutex_unlock(&lock);
    request->trigger_data = request->id = request->slot = id;
    request->page_offset = request->type == EVENT_SIGNAL ? PAGE_BYTES : 0;
    return id < MAX_EVENTS ? 0 : ENOSPC;
}

// An event that resets itself stays set only when nobody is there to take it.
static void fire(struct event *event) {
    event->signalled = !event->auto_reset || !event->waiters;
    event->age++;
    if (event->waiters)
        pthread_cond_broadcast(&changed);
}

static void clear(struct event *event) { event->signalled = false; }

static void destroy(struct event *event) {
    event->exists = false;
    fire(event);
}

static int change_event(u32 id, void (*change)(struct event *event)) {
    pthread_mutex_lock(&lock);
    struct event *event = event_with_id(id);
    if (event)
        change(event);
    pthread_mutex_unlock(&lock);
    return event ? 0 : EINVAL;
}

int destroy_event(void *arguments) { return change_event(*(u32 *)arguments, destroy); }

int set_event(void *arguments) { return change_event(*(u32 *)arguments, fire); }

int reset_event(void *arguments) { return change_event(*(u32 *)arguments, clear); }

void signal_event(u32 id) { change_event(id, fire); }

void signal_memory_fault(u32 gpu_id, u64 address) {
    struct region region;
    bool exists = find_region(address, &region);
    pthread_mutex_lock(&lock);
    for (struct event *event = events; event < events + MAX_EVENTS; event++) {
        if (event->exists && event->type == EVENT_MEMORY_FAULT) {
            event->fault = (struct memory_fault){
                .not_present = !exists || !region.read_only,
                .read_only = exists && region.read_only,
                .address = address - address % PAGE_BYTES,
                .gpu_id = gpu_id,
            };
            fire(event);
        }
    }
    pthread_mutex_unlock(&lock);
}

struct wait_request {
    struct awaited *list;
    u32 count, wants_all, milliseconds, result;
};

// Returns the age that the event must leave behind to count as set: 0 when it already does.
static u64 join_waiters(const struct awaited *awaited) {
    struct event *event = &events[awaited->id];
    bool missed = event->type == EVENT_SIGNAL && awaited->last_age && awaited->last_age != event->age;
    u64 age = event->signalled || missed ? 0 : event->age;
    event->signalled &= !event->auto_reset;
    event->waiters++;
    return age;
}

static bool is_satisfied(const struct wait_request *request, const u64 *ages) {
    u32 set = 0;
    for (u32 i = 0; i < request->count; i++)
        set += events[request->list[i].id].age != ages[i];
    return set == request->count || (set && !request->wants_all);
}

static void leave_waiters(struct awaited *awaited, u64 age) {
    struct event *event = &events[awaited->id];
    event->waiters--;
    if (event->age != age && event->type == EVENT_MEMORY_FAULT)
        awaited->fault = event->fault;
    if (event->age != age && event->type == EVENT_SIGNAL && awaited->last_age)
        awaited->last_age = event->age;
}

static void wait_until_satisfied(struct wait_request *request) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    u64 nanoseconds = deadline.tv_nsec + request->milliseconds * 1000000ull;
    deadline = (struct timespec){deadline.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    u64 *ages = allocate(request->count * sizeof *ages);
    for (u32 i = 0; i < request->count; i++)
        ages[i] = join_waiters(&request->list[i]);
    for (int timed_out = !request->milliseconds; !timed_out && !is_satisfied(request, ages);)
        timed_out = request->milliseconds == FOR_EVER ? pthread_cond_wait(&changed, &lock)
                                                      : pthread_cond_timedwait(&changed, &lock, &deadline);
    request->result = is_satisfied(request, ages) ? WAIT_COMPLETE : WAIT_TIMED_OUT;
    for (u32 i = 0; i < request->count; i++)
        leave_waiters(&request->list[i], ages[i]);
    free(ages);
}

int wait_for_events(void *arguments) {
    struct wait_request *request = arguments;
    pthread_mutex_lock(&lock);
    bool valid = true;
    for (u32 i = 0; i < request->count; i++)
        valid &= event_with_id(request->list[i].id) != NULL;
    if (valid)
        wait_until_satisfied(request);
    pthread_mutex_unlock(&lock);
    return valid ? 0 : EINVAL;
}
