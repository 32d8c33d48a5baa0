// The functions that generate numbers, on the device or on the host.
#include <stdio.h>
#include <time.h>

#include "generator.h"
#include "kernels/draws.h"
#include "sequence.h"

static const char random_ptx[] = {
#embed "random_numbers.ptx" suffix(, 0)
};
static struct kernels random_kernels = {.ptx = random_ptx};

// Small blocks, since an ordering may have only 4,096 threads to spread over the card.
enum { THREADS = 64 };

static curandStatus_t launch(struct generator *generator, const char *work, int type, int64_t threads,
                             void *argument) {
    static const char *const engines[] = {[XORWOW] = "xorwow", [MRG32K3A] = "mrg32k3a", [PHILOX] = "philox"};
    char name[32];
    snprintf(name, sizeof name, "%s_%s", engines[generator->engine], work);
    return STATUS_OF(gpu_launch(&random_kernels, name, type, (struct extent){divide_up(threads, THREADS)},
                                (struct extent){THREADS}, argument, generator->handle.stream));
}

static void seed_on_host(enum engine engine, struct seeding seeding) {
    const union state *jump = subsequence_jumps(engine);
    union state state = seeding.origin;
    for (uint32_t i = 0; i < seeding.subsequences; i++) {
        store_seed(engine, seeding, i, state);
        state = jump ? jumped(engine, jump, state) : state;
    }
}

static curandStatus_t seed_on_device(struct generator *generator, struct seeding seeding) {
    const union state *jumps = subsequence_jumps(generator->engine);
    if (jumps)
        TRY(STATUS_OF(cuMemcpyHtoDAsync_v2((CUdeviceptr)generator->jumps, jumps,
                                           subsequence_jump_bytes(generator->engine),
                                           generator->handle.stream)));
    return launch(generator, "seed", R_32I, seeding.subsequences, &seeding);
}

// How far a turn moves the cursor.
static uint32_t turn_length(const struct generator *generator) {
    return generator->engine == PHILOX ? PHILOX_WORDS : 1;
}

// The clock sets it apart from whatever new memory may hold.
static uint64_t new_ticket(void) {
    static _Atomic uint64_t count;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1'000'000'000ull + now.tv_nsec + count++) * 0x9e3779b97f4a7c15;
}

static curandStatus_t prepare(struct generator *generator) {
    REQUIRE_OR(is_on_host(generator) || handle_attach(generator, LIVE_GENERATOR), INITIALIZATION_FAILED);
    if (generator->progress == SEEDED_FOR_CERTAIN)
        return SUCCESS;
    uint32_t round = generator->subsequences * turn_length(generator);
    if (generator->progress == UNSEEDED) {
        generator->cursor = generator->offset % round;
        generator->ticket = new_ticket();
    }
    struct seeding seeding = {
        .states = generator->states,
        .jumps = generator->jumps,
        .origin = sequence_at(generator->engine, generator->seed, generator->offset / round),
        .tickets = generator->tickets,
        .ticket = generator->ticket,
        .subsequences = generator->subsequences,
        .cursor = generator->offset % round};
    int is_captured = false;
    if (is_on_host(generator)) {
        seed_on_host(generator->engine, seeding);
    } else {
        TRY(STATUS_OF(cuStreamIsCapturing(generator->handle.stream, &is_captured)));
        TRY(seed_on_device(generator, seeding));
    }
    generator->progress = is_captured ? SEEDED_IN_A_GRAPH : SEEDED_FOR_CERTAIN;
    return SUCCESS;
}

static void generate_on_host(enum engine engine, enum distribution distribution, struct request request) {
    uint32_t subsequence = request.first;
    for (int64_t turn = 0; turn < request.turns; turn++) {
        take_turn(engine, distribution, request, turn, &request.states[subsequence]);
        subsequence = subsequence + 1 < request.subsequences ? subsequence + 1 : 0;
    }
}

// `request` has the output and the distribution's parameters.
static curandStatus_t generate(struct generator *generator, enum distribution distribution, size_t count,
                               struct request request) {
    static const struct {
        const char *kernel;
        int type, results_in_a_draw;
    } forms[] = {
        [BITS] = {"bits", R_32I, 1},           [POISSON] = {"poisson", R_32I, 1},
        [UNIFORM_F32] = {"uniform", R_32F, 1}, [UNIFORM_F64] = {"uniform", R_64F, 1},
        [NORMAL_F32] = {"normal", R_32F, 2},   [NORMAL_F64] = {"normal", R_64F, 2},
    };
    auto form = forms[distribution];
    EXPECT_GENERATOR(generator);
    EXPECT_OR(count % form.results_in_a_draw == 0, LENGTH_NOT_MULTIPLE, "an even count");
    if (!count)
        return SUCCESS;
    size_t size = facts_of(form.type).size;
    EXPECT_OR(request.out && (uintptr_t)request.out % size == 0, INVALID_VALUE, "an aligned output");
    EXPECT_OR(count <= INT64_MAX / size, INVALID_VALUE, "a count that fits in memory");
    TRY(prepare(generator));

    // A draw of several of Philox's words starts at a multiple of their number.
    uint32_t per_turn = draws_in_a_turn(generator->engine, distribution);
    uint32_t draw_length = turn_length(generator) / per_turn, round = generator->subsequences * per_turn;
    uint32_t start = divide_up(generator->cursor, draw_length) % round;
    request.states = generator->states;
    request.subsequences = generator->subsequences;
    request.first = start / per_turn;
    request.missed = start % per_turn;
    request.draws = count / form.results_in_a_draw;
    request.turns = divide_up(request.missed + request.draws, per_turn);
    if (is_on_host(generator))
        generate_on_host(generator->engine, distribution, request);
    else
        TRY(launch(generator, form.kernel, form.type, MIN(request.turns, request.subsequences), &request));
    generator->cursor = (start + request.draws) % round * draw_length;
    return SUCCESS;
}

EXPORT curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
    ENTER();
    EXPECT_GENERATOR(generator);
    return prepare(generator);
}

EXPORT curandStatus_t curandGenerateLongLong(curandGenerator_t generator, unsigned long long *, size_t) {
    ENTER();
    EXPECT_GENERATOR(generator);
    say_invalid("a 64-bit quasirandom generator");
    return TYPE_ERROR;
}

EXPORT curandStatus_t curandGeneratePoisson(curandGenerator_t generator, unsigned *out, size_t count,
                                            double lambda) {
    ENTER();
    EXPECT_LAMBDA(lambda);
    return generate(generator, POISSON, count, (struct request){.out = out, .mean = lambda});
}

#define UNIFORM(name, Type, distribution)                                                                    \
    EXPORT curandStatus_t name(curandGenerator_t generator, Type *out, size_t count) {                       \
        ENTER();                                                                                             \
        return generate(generator, distribution, count, (struct request){.out = out});                       \
    }
#define NORMAL(name, Type, distribution, is_log_normal)                                                      \
    EXPORT curandStatus_t name(curandGenerator_t generator, Type *out, size_t count, Type mean,              \
                               Type deviation) {                                                             \
        ENTER();                                                                                             \
        struct request request = {                                                                           \
            .out = out, .is_log = is_log_normal, .mean = mean, .deviation = deviation};                      \
        return generate(generator, distribution, count, request);                                            \
    }
UNIFORM(curandGenerate, unsigned, BITS)
UNIFORM(curandGenerateUniform, float, UNIFORM_F32)
UNIFORM(curandGenerateUniformDouble, double, UNIFORM_F64)
NORMAL(curandGenerateNormal, float, NORMAL_F32, false)
NORMAL(curandGenerateNormalDouble, double, NORMAL_F64, false)
NORMAL(curandGenerateLogNormal, float, NORMAL_F32, true)
NORMAL(curandGenerateLogNormalDouble, double, NORMAL_F64, true)
