#include "sequence.h"

#include <pthread.h>

// As powers of two: the steps from one subsequence to the next, and the most subsequences of any ordering.
enum { XORWOW_SPACING = 67, XORWOW_SUBSEQUENCES = 12, MRG_SPACING = 76, MRG_SUBSEQUENCES = 17 };

// The jumps of 1, 2, 4 and more steps.
static union state xorwow_jumps[XORWOW_SPACING + XORWOW_SUBSEQUENCES][XORWOW_BITS];
static union state mrg_jumps[MRG_SPACING + MRG_SUBSEQUENCES][MRG_ORDER];

static void square_jumps(enum engine engine, union state *jump, int count) {
    for (int dimension = dimension_of(engine); --count; jump += dimension)
        for (int i = 0; i < dimension; i++)
            jump[dimension + i] = jumped(engine, jump, jump[i]);
}

static void find_xorwow_jumps(void) {
    for (int bit = 0; bit < XORWOW_BITS; bit++) {
        xorwow_jumps[0][bit].words[bit / 32] = 1u << bit % 32;
        xorwow_next(&xorwow_jumps[0][bit]);
    }
    square_jumps(XORWOW, (union state *)xorwow_jumps, COUNT(xorwow_jumps));
}

static void find_mrg_jumps(void) {
    for (int i = 0; i < MRG_ORDER; i++) {
        mrg_jumps[0][i].mrg.first[i] = mrg_jumps[0][i].mrg.second[i] = 1;
        mrg_next(&mrg_jumps[0][i]);
    }
    square_jumps(MRG32K3A, (union state *)mrg_jumps, COUNT(mrg_jumps));
}

static const union state *jump_of(enum engine engine, int power) {
    static pthread_once_t once[] = {[XORWOW] = PTHREAD_ONCE_INIT, [MRG32K3A] = PTHREAD_ONCE_INIT};
    pthread_once(&once[engine], engine == XORWOW ? find_xorwow_jumps : find_mrg_jumps);
    return engine == XORWOW ? xorwow_jumps[power] : mrg_jumps[power];
}

const union state *subsequence_jumps(enum engine engine) {
    return engine == PHILOX ? NULL : jump_of(engine, engine == XORWOW ? XORWOW_SPACING : MRG_SPACING);
}

size_t subsequence_jump_bytes(enum engine engine) {
    int count = engine == XORWOW ? XORWOW_SUBSEQUENCES : MRG_SUBSEQUENCES;
    return count * dimension_of(engine) * sizeof(union state);
}

// The papers' own starting values, into which cuRAND mixes the halves of the seed by these constants.
static union state xorwow_start(uint64_t seed) {
    uint32_t low = ((uint32_t)seed ^ 0xaad26b49) * 1099087573u;
    uint32_t high = ((uint32_t)(seed >> 32) ^ 0xf7dcefdd) * 2591861531u;
    return (union state){
        .xorwow = {{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low},
                   .weyl = 6615241 + low + high}};
}

static union state mrg_start(uint64_t seed) {
    uint64_t mixed = seed ? seed ^ 0xaaaaaaaa55555555 : 1ull << 32 | 1;
    union state state;
    for (int i = 0; i < 2 * MRG_ORDER; i++)
        state.words[i] =
            12345 * (i % 2 ? mixed >> 32 : mixed & UINT32_MAX) % (i < MRG_ORDER ? MRG_M1 : MRG_M2);
    return state;
}

union state sequence_at(enum engine engine, uint64_t seed, uint64_t turns) {
    if (engine == PHILOX)
        return (union state){.philox = {.position = turns * PHILOX_WORDS, .key = seed}};
    union state state = engine == XORWOW ? xorwow_start(seed) : mrg_start(seed);
    if (engine == XORWOW)
        state.xorwow.weyl += WEYL_STEP * turns;
    for (int power = 0; turns; power++, turns /= 2)
        if (turns % 2)
            state = jumped(engine, jump_of(engine, power), state);
    return state;
}
