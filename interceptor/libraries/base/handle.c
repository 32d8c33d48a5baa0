#include "handle.h"

#include <search.h>

void *handle_create(uint32_t mark, size_t size, CUcontext context) {
    struct handle *handle = calloc(1, size);
    SET_OPTIONAL(handle, ((struct handle){.mark = mark, .context = context}));
    return handle;
}

void handle_destroy(struct handle *handle) {
    *(volatile uint32_t *)&handle->mark = 0;
    free(handle);
}

bool handle_attach(const void *handle, uint32_t mark) {
    CUcontext current;
    return handle_is_live(handle, mark) && !gpu_attach(((const struct handle *)handle)->context, &current);
}

struct numbered_object {
    int number;
    void *object;
};

static int compare_numbers(const void *a, const void *b) {
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

int number_give(struct numbered *objects, void *object) {
    struct numbered_object *entry = malloc(sizeof *entry);
    if (!entry)
        return 0;
    pthread_mutex_lock(&objects->lock);
    int number = objects->last < INT32_MAX ? ++objects->last : 0;
    *entry = (struct numbered_object){.number = number, .object = object};
    bool added = number && tsearch(entry, &objects->tree, compare_numbers);
    pthread_mutex_unlock(&objects->lock);
    if (!added)
        free(entry);
    return added ? number : 0;
}

void *number_find(struct numbered *objects, int number) {
    pthread_mutex_lock(&objects->lock);
    struct numbered_object **found = tfind(&number, &objects->tree, compare_numbers);
    void *object = found ? (*found)->object : NULL;
    pthread_mutex_unlock(&objects->lock);
    return object;
}

void number_withdraw(struct numbered *objects, int number) {
    pthread_mutex_lock(&objects->lock);
    struct numbered_object **found = tfind(&number, &objects->tree, compare_numbers);
    SCOPED struct numbered_object *entry = found ? *found : NULL;
    tdelete(&number, &objects->tree, compare_numbers);
    pthread_mutex_unlock(&objects->lock);
}
