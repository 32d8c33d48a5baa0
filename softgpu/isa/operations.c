#include "operations.h"

#define SLOTS 4096

static const struct operation *slots[SLOTS];

static const struct operation **slot_for(const char *name) {
    u32 hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 31 + *letter;
    while (slots[hash % SLOTS] && strcmp(slots[hash % SLOTS]->name, name))
        hash++;
    return &slots[hash % SLOTS];
}

void add_operations(const struct operation *table) {
    for (; table->name; table++)
        *slot_for(table->name) = table;
}

const struct operation *find_operation(const char *name) { return *slot_for(name); }
