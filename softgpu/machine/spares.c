#include "spares.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wave *shared_waves;
static struct group *shared_groups;

#define MOVE_FIRST(from, to)                                                                                 \
    do {                                                                                                     \
        typeof(from) moved = from;                                                                           \
        from = moved->next;                                                                                  \
        moved->next = to;                                                                                    \
        to = moved;                                                                                          \
    } while (false)

struct wave *take_wave(struct worker *worker) {
    if (!worker->spare_waves) {
        pthread_mutex_lock(&lock);
        if (shared_waves)
            MOVE_FIRST(shared_waves, worker->spare_waves);
        pthread_mutex_unlock(&lock);
    }
    // Most kernels use few of a wave's registers.
    struct wave *wave = worker->spare_waves ?: allocate_pages(sizeof *wave);
    worker->spare_waves = wave->next;
    return wave;
}

struct group *take_group(struct worker *worker) {
    if (!worker->spare_groups) {
        pthread_mutex_lock(&lock);
        if (shared_groups)
            MOVE_FIRST(shared_groups, worker->spare_groups);
        pthread_mutex_unlock(&lock);
    }
    struct group *group = worker->spare_groups ?: allocate(sizeof *group);
    worker->spare_groups = group->next;
    return group;
}

void keep_spare(struct worker *worker, struct group *group) {
    for (unsigned i = 0; i < group->wave_count; i++) {
        group->waves[i]->next = worker->spare_waves;
        worker->spare_waves = group->waves[i];
    }
    group->next = worker->spare_groups;
    worker->spare_groups = group;
}

void share_spares(struct worker *worker) {
    pthread_mutex_lock(&lock);
    while (worker->spare_waves)
        MOVE_FIRST(worker->spare_waves, shared_waves);
    while (worker->spare_groups)
        MOVE_FIRST(worker->spare_groups, shared_groups);
    pthread_mutex_unlock(&lock);
}
