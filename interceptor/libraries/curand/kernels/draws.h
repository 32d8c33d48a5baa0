// From a generator's words to results, for the host's C and the kernels' C++.
//
// A draw is one result, or a pair of normal ones. The subsequences take turns. A turn of XORWOW or MRG32k3a
// gives one draw, and a turn of Philox as many as fit in its four words.
#pragma once

#include "engines.h"

#define Real float
#define Bits int32_t
#define NAMED(name) name##_f32
#define BY_PRECISION(single, twice) single
#include "elementary.h"

#define Real double
#define Bits int64_t
#define NAMED(name) name##_f64
#define BY_PRECISION(single, twice) twice
#include "elementary.h"

enum distribution { BITS, UNIFORM_F32, UNIFORM_F64, NORMAL_F32, NORMAL_F64, POISSON };

struct request {
    union state *states;
    void *out;
    int64_t draws, turns;
    uint32_t subsequences;
    uint32_t first;   // The subsequence that has the first turn.
    uint32_t missed;  // The draws of that turn which earlier calls took.
    bool is_log;
    double mean, deviation;
};

// MRG32k3a makes a double from one word, and the others from two. Poisson's are those of one attempt.
EXPANDED int words_in_a_draw(enum engine engine, enum distribution distribution) {
    int reals = distribution == NORMAL_F32 || distribution == NORMAL_F64 || distribution == POISSON ? 2 : 1;
    bool are_doubles = distribution == UNIFORM_F64 || distribution == NORMAL_F64 || distribution == POISSON;
    return reals * (are_doubles && engine != MRG32K3A ? 2 : 1);
}

EXPANDED int draws_in_a_turn(enum engine engine, enum distribution distribution) {
    return engine == PHILOX ? PHILOX_WORDS / words_in_a_draw(engine, distribution) : 1;
}

// Fills in at least the words from `first` up to `end`. Only Philox may start after the turn's first.
EXPANDED void take_words(enum engine engine, union state *state, int first, int end, uint32_t words[4]) {
    if (engine == PHILOX) {
        state->philox.position += (first - state->philox.position) % PHILOX_WORDS;
        philox_block(state, words);
        state->philox.position += end - first;
        return;
    }
    UNROLLED
    for (int i = 0; i < 4; i++)
        if (i < end)
            words[i] = engine == XORWOW ? xorwow_next(state) : mrg_next(state);
}

// cuRAND stretches MRG32k3a's range over 32 bits, by this factor.
EXPANDED uint32_t bits_of(enum engine engine, uint32_t word) {
    return engine != MRG32K3A ? word : word == MRG_M1 ? UINT32_MAX : (uint32_t)(word * 1.000000048662);
}

// The index-th number in (0, 1] that the words give.
EXPANDED double uniform_f64(enum engine engine, const uint32_t *words, int index) {
    if (engine == MRG32K3A)
        return words[index] * (1.0 / MRG_M1);
    return ((uint64_t)words[2 * index + 1] << 21 ^ words[2 * index]) * 0x1p-53 + 0x1p-54;
}

EXPANDED float uniform_f32(enum engine engine, const uint32_t *words, int index) {
    return engine == MRG32K3A ? (float)uniform_f64(engine, words, index) : words[index] * 0x1p-32f + 0x1p-33f;
}

// The logarithm of the Poisson probability of k. Stirling's series needs a large argument, so a small one is
// raised first.
EXPANDED double log_poisson(double lambda, double k) {
    double n = k + 1, raised_by = 1;
    for (; n < 16; n++)
        raised_by *= n;
    double r = 1 / (n * n), series = (1. / 12 - r * (1. / 360 - r * (1. / 1260 - r * (1. / 1680)))) / n;
    double log_root_of_two_pi = 0.91893853320467274178;
    double log_factorial =
        (n - 0.5) * logarithm_f64(n) - n + log_root_of_two_pi + series - logarithm_f64(raised_by);
    return k * logarithm_f64(lambda) - lambda - log_factorial;
}

EXPANDED uint32_t poisson_by_inversion(double lambda, double u) {
    uint32_t k = 0;
    // Rounding may leave the sum short of 1.
    for (double chance = exponential_f64(-lambda); u > chance && chance > 0x1p-60; chance *= lambda / ++k)
        u -= chance;
    return k;
}

// Hörmann, "The transformed rejection method for generating Poisson random variables" (1993), for a lambda
// of 10 or more. Negative if the attempt is rejected.
EXPANDED double poisson_attempt(double lambda, double u, double v) {
    double b = 0.931 + 2.53 * __builtin_sqrt(lambda), a = -0.059 + 0.02483 * b;
    double from_edge = 0.5 - __builtin_fabs(u - 0.5);
    if (from_edge < 0.013 && v > from_edge)
        return -1;
    double x = (2 * a / from_edge + b) * (u - 0.5) + lambda + 0.43;
    if (x < 0 || x > UINT32_MAX)
        return -1;
    double k = (uint32_t)x;
    if (from_edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
        return k;
    double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (from_edge * from_edge) + b);
    return logarithm_f64(height) <= log_poisson(lambda, k) ? k : -1;
}

EXPANDED uint32_t draw_poisson(enum engine engine, union state *state, double lambda) {
    for (;;) {
        uint32_t words[4];
        take_words(engine, state, 0, words_in_a_draw(engine, POISSON), words);
        double u = uniform_f64(engine, words, 0), v = uniform_f64(engine, words, 1);
        double k = lambda < 10 ? poisson_by_inversion(lambda, u) : poisson_attempt(lambda, u, v);
        if (k >= 0)
            return k;
    }
}

EXPANDED void store_draw(enum engine engine, enum distribution distribution, struct request request,
                         int64_t index, const uint32_t *words) {
    if (distribution == BITS)
        ((uint32_t *)request.out)[index] = bits_of(engine, *words);
    else if (distribution == UNIFORM_F32)
        ((float *)request.out)[index] = uniform_f32(engine, words, 0);
    else if (distribution == UNIFORM_F64)
        ((double *)request.out)[index] = uniform_f64(engine, words, 0);
    else if (distribution == NORMAL_F32)
        store_normals_f32((float *)request.out + 2 * index, uniform_f32(engine, words, 0),
                          uniform_f32(engine, words, 1), request.mean, request.deviation, request.is_log);
    else
        store_normals_f64((double *)request.out + 2 * index, uniform_f64(engine, words, 0),
                          uniform_f64(engine, words, 1), request.mean, request.deviation, request.is_log);
}

EXPANDED void take_turn(enum engine engine, enum distribution distribution, struct request request,
                        int64_t turn, union state *state) {
    if (distribution == POISSON) {
        ((uint32_t *)request.out)[turn] = draw_poisson(engine, state, request.mean);
        return;
    }
    int width = words_in_a_draw(engine, distribution), most = draws_in_a_turn(engine, distribution);
    int64_t index = turn * most - request.missed;
    int first = most > 1 && index < 0 ? -index : 0;
    int end = most > 1 && request.draws - index < most ? request.draws - index : most;
    uint32_t words[4];
    take_words(engine, state, first * width, end * width, words);
    UNROLLED
    for (int draw = 0; draw < PHILOX_WORDS; draw++)
        if (draw < most && draw >= first && draw < end)
            store_draw(engine, distribution, request, index + draw, words + draw * width);
}
