/* The barriers that the hardware lacks: those that reduce, and those that a part of the block joins. */
#include "lanes.h"
#include "runtime.h"

enum { BARRIER_COUNT = 16, MOST_WARPS = 32, POLLS_BETWEEN_LOOKS_AT_STATUS = 1024 };

/* One word, so that a warp arrives, votes and releases the barrier in one atomic step. */
union barrier {
    uint64_t word;
    struct {
        uint16_t generation, warps, votes, last_votes;
    };
};

struct barriers {
    uint64_t numbered[BARRIER_COUNT];
    uint32_t exited_warps;
    uint32_t votes;
    uint32_t exited_threads[MOST_WARPS / 4]; /* a byte for each warp */
};

#define LOAD(place) __scoped_atomic_load_n(place, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)
#define ADD(place, value) __scoped_atomic_fetch_add(place, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)

static void whole_block_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

void redwarp_prepare_barriers(TRAILER trailer, LDS struct barriers *state, uint32_t thread) {
    if (thread == 0) {
        for (int number = 0; number < BARRIER_COUNT; number++)
            state->numbered[number] = 0;
        for (int word = 0; word < MOST_WARPS / 4; word++)
            state->exited_threads[word] = 0;
        state->exited_warps = state->votes = 0;
    }
    whole_block_barrier();
}

static uint32_t block_threads(TRAILER trailer) {
    return trailer->block[0] * trailer->block[1] * trailer->block[2];
}

/* Called by each thread as it ends. The last of a warp speaks for it. */
void redwarp_leave_barriers(TRAILER trailer, LDS struct barriers *state, uint32_t thread) {
    uint32_t warp = thread / WARP_SIZE, shift = warp % 4 * 8;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    uint32_t exited = (ADD(&state->exited_threads[warp / 4], 1u << shift) >> shift & 0xFF) + 1;
    if (exited == WARP_SIZE || warp * WARP_SIZE + exited == block_threads(trailer))
        ADD(&state->exited_warps, 1);
}

/* Each wave takes its votes back, which leaves the counter ready for the next time. */
uint32_t redwarp_count_votes(TRAILER trailer, LDS struct barriers *state, uint32_t vote) {
    uint32_t own = __builtin_popcountll(ballot(vote));
    bool speaks = is_first_lane();
    if (speaks)
        ADD(&state->votes, own);
    whole_block_barrier();
    uint32_t total = LOAD(&state->votes);
    whole_block_barrier();
    if (speaks)
        ADD(&state->votes, -own);
    return total;
}

static uint32_t warps_awaited(TRAILER trailer, LDS struct barriers *state, uint32_t threads) {
    uint32_t exited = threads ? 0 : LOAD(&state->exited_warps);
    if (!threads)
        threads = block_threads(trailer);
    return (threads + WARP_SIZE - 1) / WARP_SIZE - exited;
}

/* Adds to the barrier, and releases it once it is full. Fails, with `seen` renewed, if it has changed. */
static bool try_update(LDS uint64_t *word, union barrier *seen, uint32_t warps, uint32_t votes,
                       uint32_t awaited) {
    union barrier next = *seen;
    next.warps += warps;
    next.votes += votes;
    if (next.warps >= awaited)
        next = (union barrier){.generation = seen->generation + 1, .last_votes = next.votes};
    return __scoped_atomic_compare_exchange_n(word, &seen->word, next.word, false, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
}

/* One lane arrives for its warp. Returns the generation that the warp joined. */
uint32_t redwarp_arrive(TRAILER trailer, LDS struct barriers *state, uint32_t number, uint32_t threads,
                        uint32_t votes) {
    union barrier seen = {LOAD(&state->numbered[number])};
    while (!try_update(&state->numbered[number], &seen, 1, votes, warps_awaited(trailer, state, threads))) {
    }
    return seen.generation;
}

/* Returns how many threads voted, or -1 while that generation lasts. */
int32_t redwarp_test_barrier(TRAILER trailer, LDS struct barriers *state, uint32_t number, uint32_t threads,
                             uint32_t joined) {
    union barrier seen = {LOAD(&state->numbered[number])};
    if (seen.generation != joined) {
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
        return seen.last_votes;
    }
    /* The last warp may have exited instead of arriving. */
    uint32_t awaited = warps_awaited(trailer, state, threads);
    if (seen.warps >= awaited)
        try_update(&state->numbered[number], &seen, 0, 0, awaited);
    __builtin_amdgcn_s_sleep(1);
    return -1;
}

static uint32_t join_for_warp(TRAILER trailer, LDS struct barriers *state, uint32_t number, uint32_t threads,
                              uint32_t votes, bool waits) {
    uint32_t joined = redwarp_arrive(trailer, state, number, threads, votes);
    int32_t total = 0;
    for (uint32_t polls = 1;
         waits && (total = redwarp_test_barrier(trailer, state, number, threads, joined)) < 0; polls++) {
        if (polls % POLLS_BETWEEN_LOOKS_AT_STATUS == 0 && has_stopped(trailer))
            end_wave();
    }
    return total;
}

/* A wave holds one warp here. `threads` is 0 for the whole block. Returns how many threads voted. */
uint32_t redwarp_join_barrier(TRAILER trailer, LDS struct barriers *state, uint32_t number, uint32_t threads,
                              uint32_t vote, uint32_t waits) {
    uint32_t votes = __builtin_popcountll(ballot(vote));
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    if (is_first_lane())
        votes = join_for_warp(trailer, state, number, threads, votes, waits);
    votes = from_first_lane(votes);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    return votes;
}
