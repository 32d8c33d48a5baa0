// A generator and its options.
#pragma once

#include "../base/handle.h"
#include "curand.h"
#include "kernels/engines.h"

typedef struct generator {
    struct handle handle;  // A host generator has no context.
    enum engine engine;
    uint64_t seed, offset;
    uint32_t subsequences;
    union state *states, *jumps;  // On the device, unless this is a host generator.
    uint64_t *tickets, ticket;    // See `struct seeding`.
    // A seeding that was captured may or may not have run, so later calls offer it again.
    enum { UNSEEDED, SEEDED_IN_A_GRAPH, SEEDED_FOR_CERTAIN } progress;
    // How far the present round of turns has come: in turns, or for Philox in words.
    uint32_t cursor;
} *curandGenerator_t;

enum { LIVE_GENERATOR = 0x72616e64 };

#define EXPECT_GENERATOR(generator)                                                                          \
    EXPECT_OR(handle_is_live(generator, LIVE_GENERATOR), NOT_INITIALIZED, "a generator that exists")

static inline bool is_on_host(const struct generator *generator) {
    return !generator->handle.context;
}
