// A thread for each subsequence. Their states stay on the device, so each launch of a graph draws anew.
#include "../../base/kernels/numbers.h"
#include "draws.h"

INLINE void seed(engine engine, seeding seeding) {
    seeding.states = in_global_memory<state>(seeding.states);
    FOR_EACH_INDEX(subsequence, x, seeding.subsequences) {
        uint64_t *ticket = in_global_memory<uint64_t>(seeding.tickets) + subsequence;
        if (*ticket == seeding.ticket)
            continue;
        *ticket = seeding.ticket;
        state state = seeding.origin;
        const union state *jump = in_global_memory<union state>(seeding.jumps);
        for (uint32_t left = subsequence; left && engine != PHILOX; left /= 2, jump += dimension_of(engine))
            if (left % 2)
                state = jumped(engine, jump, state);
        store_seed(engine, seeding, subsequence, state);
    }
}

INLINE void generate(engine engine, distribution distribution, request request) {
    uint32_t thread = BLOCK(x) * THREADS(x) + THREAD(x);
    if (thread >= request.subsequences || thread >= request.turns)
        return;
    request.out = in_global_memory<char>(request.out);
    state *home = in_global_memory<state>(request.states) + (request.first + thread) % request.subsequences;
    state state = *home;
    for (int64_t turn = thread; turn < request.turns; turn += request.subsequences)
        take_turn(engine, distribution, request, turn, &state);
    *home = state;
}

#define GENERATOR(name, engine, distribution)                                                                \
    KERNEL redwarp_##name(request request) {                                                                 \
        generate(engine, distribution, request);                                                             \
    }
#define KERNELS(name, engine)                                                                                \
    KERNEL redwarp_##name##_seed_i32(seeding seeding) {                                                      \
        seed(engine, seeding);                                                                               \
    }                                                                                                        \
    GENERATOR(name##_bits_i32, engine, BITS)                                                                 \
    GENERATOR(name##_uniform_f32, engine, UNIFORM_F32)                                                       \
    GENERATOR(name##_uniform_f64, engine, UNIFORM_F64)                                                       \
    GENERATOR(name##_normal_f32, engine, NORMAL_F32)                                                         \
    GENERATOR(name##_normal_f64, engine, NORMAL_F64)                                                         \
    GENERATOR(name##_poisson_i32, engine, POISSON)

KERNELS(xorwow, XORWOW)
KERNELS(mrg32k3a, MRG32K3A)
KERNELS(philox, PHILOX)
