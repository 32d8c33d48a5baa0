// The three generators. Both the host's C and the kernels' C++ read this, so they give the same numbers.
#pragma once

#include <stdint.h>

#define EXPANDED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")

enum engine { XORWOW, MRG32K3A, PHILOX, ENGINES };

// Where one subsequence stands.
union state {
    uint32_t words[6];
    struct {
        uint32_t shifted[5], weyl;
    } xorwow;
    struct {
        uint32_t first[3], second[3];  // The oldest value of each recurrence comes first.
    } mrg;
    struct {
        uint64_t position;  // In words, of which each counter gives four.
        uint64_t key;
        uint64_t subsequence;  // This wide, since clang would drop the word that lay under padding.
    } philox;
};

// Marsaglia, "Xorshift RNGs" (2003).
enum { WEYL_STEP = 362437, XORWOW_BITS = 160 };

EXPANDED uint32_t xorwow_next(union state *state) {
    uint32_t *x = state->xorwow.shifted, oldest = x[0] ^ x[0] >> 2;
    x[0] = x[1], x[1] = x[2], x[2] = x[3], x[3] = x[4];
    x[4] ^= x[4] << 4 ^ oldest ^ oldest << 1;
    return x[4] + (state->xorwow.weyl += WEYL_STEP);
}

// L'Ecuyer, "Good parameters and implementations for combined multiple recursive random number generators"
// (1999). The result is from 1 to MRG_M1.
static const uint64_t MRG_M1 = (1ull << 32) - 209, MRG_M2 = (1ull << 32) - 22853;
enum { MRG_ORDER = 3 };

EXPANDED uint32_t mrg_next(union state *state) {
    uint32_t *x = state->mrg.first, *y = state->mrg.second;
    uint32_t new_x = (1403580ull * x[1] + 810728 * (MRG_M1 - x[0])) % MRG_M1;
    uint32_t new_y = (527612ull * y[2] + 1370589 * (MRG_M2 - y[0])) % MRG_M2;
    x[0] = x[1], x[1] = x[2], x[2] = new_x;
    y[0] = y[1], y[1] = y[2], y[2] = new_y;
    return new_x - new_y + (new_x > new_y ? 0 : MRG_M1);
}

// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
enum { PHILOX_WORDS = 4 };

EXPANDED void philox_block(const union state *state, uint32_t x[PHILOX_WORDS]) {
    uint64_t counter = state->philox.position / PHILOX_WORDS;
    uint32_t low_key = state->philox.key, high_key = state->philox.key >> 32;
    x[0] = counter, x[1] = counter >> 32, x[2] = state->philox.subsequence, x[3] = 0;
    UNROLLED
    for (int round = 0; round < 10; round++, low_key += 0x9e3779b9, high_key += 0xbb67ae85) {
        uint64_t low = 0xd2511f53ull * x[0], high = 0xcd9e8d57ull * x[2];
        x[0] = high >> 32 ^ x[1] ^ low_key, x[1] = high;
        x[2] = low >> 32 ^ x[3] ^ high_key, x[3] = low;
    }
}

// A step of XORWOW or MRG32k3a is linear, and so is a jump of any length. A jump is kept as the states to
// which it takes the basis vectors.
EXPANDED int dimension_of(enum engine engine) {
    return engine == XORWOW ? XORWOW_BITS : engine == MRG32K3A ? MRG_ORDER : 0;
}

// XORWOW's Weyl sequence is left as it is, which is right for a multiple of 2^32 steps.
EXPANDED union state jumped(enum engine engine, const union state *jump, union state from) {
    union state to = {};
    if (engine == XORWOW) {
        UNROLLED
        for (int word = 0; word < 5; word++) {
            for (int bit = 0; bit < 32; bit++, jump++) {
                uint32_t mask = -(from.words[word] >> bit & 1);
                UNROLLED
                for (int i = 0; i < 5; i++)
                    to.words[i] ^= jump->words[i] & mask;
            }
        }
        to.xorwow.weyl = from.xorwow.weyl;
        return to;
    }
    UNROLLED
    for (int i = 0; i < 2 * MRG_ORDER; i++) {
        uint64_t modulus = i < MRG_ORDER ? MRG_M1 : MRG_M2, sum = 0;
        UNROLLED
        for (int j = 0; j < MRG_ORDER; j++)
            sum = (sum + (uint64_t)jump[j].words[i] * from.words[i / MRG_ORDER * MRG_ORDER + j]) % modulus;
        to.words[i] = sum;
    }
    return to;
}

// What gives every subsequence its first state.
struct seeding {
    union state *states;
    const union state *jumps;  // Over 1, 2, 4 and more subsequences.
    union state origin;        // Of the first subsequence.
    // Each subsequence keeps the ticket of its last seeding, so that a graph does not seed at every launch.
    uint64_t *tickets, ticket;
    uint32_t subsequences;
    uint32_t cursor;  // How far the offset reaches into the next round: in turns, or for Philox in words.
};

// `state` is the origin, moved to its subsequence by a jump if the engine has those.
EXPANDED void store_seed(enum engine engine, struct seeding seeding, uint32_t subsequence,
                         union state state) {
    if (engine == PHILOX) {
        state.philox.subsequence = subsequence;
        int passed = seeding.cursor - subsequence * PHILOX_WORDS;
        state.philox.position += passed < 0 ? 0 : passed < PHILOX_WORDS ? passed : PHILOX_WORDS;
    } else if (subsequence < seeding.cursor) {
        engine == XORWOW ? xorwow_next(&state) : mrg_next(&state);
    }
    seeding.states[subsequence] = state;
}
