#include "generator.h"

#include "sequence.h"

typedef int curandRngType_t, curandOrdering_t;
enum { BEST = 100, DEFAULT = 101, SEEDED = 102, LEGACY = 103, DYNAMIC = 104 };

// How many subsequences take turns, as cuRAND's documentation gives it.
static const struct {
    uint32_t best, legacy;
} subsequences[ENGINES] = {[XORWOW] = {4096, 4096}, [MRG32K3A] = {81920, 4096}, [PHILOX] = {65536, 65536}};

static curandStatus_t find_engine(curandRngType_t type, enum engine *engine) {
    static const struct {
        curandRngType_t type;
        enum engine engine;
        const char *lacking;
    } types[] = {
        {100, XORWOW},
        {101, XORWOW},
        {121, MRG32K3A},
        {161, PHILOX},
        {141, .lacking = "MTGP32"},
        {142, .lacking = "MT19937"},
        {200, .lacking = "Sobol32"},
        {201, .lacking = "Sobol32"},
        {202, .lacking = "scrambled Sobol32"},
        {203, .lacking = "Sobol64"},
        {204, .lacking = "scrambled Sobol64"},
    };
    size_t i = 0;
    while (i < COUNT(types) && types[i].type != type)
        i++;
    EXPECT_OR(i < COUNT(types), TYPE_ERROR, "a curandRngType_t");
    if (types[i].lacking)
        return UNSUPPORTED("the generator %s, only XORWOW, MRG32k3a and Philox4x32-10", types[i].lacking);
    *engine = types[i].engine;
    return SUCCESS;
}

// The memory is taken now, since the first numbers may be asked for during a capture.
static bool allocate_states(struct generator *generator) {
    size_t count = subsequences[generator->engine].best, bytes = count * sizeof(union state);
    if (is_on_host(generator))
        return (generator->states = malloc(bytes));
    bytes += count * sizeof *generator->tickets + subsequence_jump_bytes(generator->engine);
    if (cuMemAlloc_v2((CUdeviceptr *)&generator->states, bytes))
        return false;
    generator->tickets = (uint64_t *)(generator->states + count);
    generator->jumps = (union state *)(generator->tickets + count);
    return true;
}

static curandStatus_t create(curandGenerator_t *result, curandRngType_t type, bool on_host) {
    EXPECT_OR(result, NOT_INITIALIZED, "a place for the generator");
    enum engine engine;
    TRY(find_engine(type, &engine));
    CUcontext context = NULL;
    REQUIRE_OR(on_host || !gpu_attach(NULL, &context), INITIALIZATION_FAILED);
    struct generator *generator = handle_create(LIVE_GENERATOR, sizeof *generator, context);
    REQUIRE_OR(generator, ALLOC_FAILED);
    generator->engine = engine;
    generator->subsequences = subsequences[engine].best;
    if (!allocate_states(generator)) {
        handle_destroy(&generator->handle);
        return ALLOC_FAILED;
    }
    *result = generator;
    return SUCCESS;
}

EXPORT curandStatus_t curandCreateGenerator(curandGenerator_t *generator, curandRngType_t type) {
    ENTER();
    return create(generator, type, false);
}

EXPORT curandStatus_t curandCreateGeneratorHost(curandGenerator_t *generator, curandRngType_t type) {
    ENTER();
    return create(generator, type, true);
}

EXPORT curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
    ENTER();
    EXPECT_GENERATOR(generator);
    if (is_on_host(generator))
        free(generator->states);
    else if (handle_attach(generator, LIVE_GENERATOR))
        cuMemFree_v2((CUdeviceptr)generator->states);
    handle_destroy(&generator->handle);
    return SUCCESS;
}

EXPORT curandStatus_t curandSetStream(curandGenerator_t generator, CUstream stream) {
    ENTER();
    EXPECT_GENERATOR(generator);
    generator->handle.stream = stream;
    return SUCCESS;
}

EXPORT curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator,
                                                         unsigned long long seed) {
    ENTER();
    EXPECT_GENERATOR(generator);
    generator->seed = seed;
    generator->progress = UNSEEDED;
    return SUCCESS;
}

EXPORT curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
    ENTER();
    EXPECT_GENERATOR(generator);
    generator->offset = offset;
    generator->progress = UNSEEDED;
    return SUCCESS;
}

EXPORT curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t ordering) {
    ENTER();
    EXPECT_GENERATOR(generator);
    EXPECT_OR(ordering >= BEST && ordering <= DYNAMIC, INVALID_VALUE, "a pseudorandom ordering");
    EXPECT_OR(ordering != DYNAMIC || !is_on_host(generator), INVALID_VALUE,
              "a device generator for the dynamic ordering");
    if (ordering == SEEDED)
        say_once(
            "CURAND_ORDERING_PSEUDO_SEEDED gives the default ordering's numbers, which are not NVIDIA's: "
            "its seeding is not documented");
    enum engine engine = generator->engine;
    generator->subsequences = ordering == LEGACY ? subsequences[engine].legacy : subsequences[engine].best;
    generator->progress = UNSEEDED;
    return SUCCESS;
}

EXPORT curandStatus_t curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator, unsigned) {
    ENTER();
    EXPECT_GENERATOR(generator);
    say_invalid("a quasirandom generator");
    return TYPE_ERROR;
}
