// Compares cuRAND's host library with NVIDIA's header, in the order that its documentation gives. The
// header's generators run on the CPU, so the expected numbers owe nothing to the translator.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand_kernel.h>

#include "../programs/check.cuh"

#define CURAND(call) expect(#call, (call) == CURAND_STATUS_SUCCESS)

using Philox = curandStatePhilox4_32_10_t;
constexpr unsigned long long SEED = 0xfedcba9876543210ull;

template <class State> struct Comparison {
    curandGenerator_t generator;
    bool on_host;
    unsigned long long subsequences;

    // `draw` appends the results of one turn of a subsequence.
    template <class T, class Generate, class Draw>
    void compare(const char *what, unsigned long long seed, unsigned long long rounds_skipped,
                 double tolerance, Generate generate, Draw draw) {
        constexpr int turn = std::is_same_v<State, Philox> ? 4 : 1, sampled = 40;
        State state;
        std::vector<T> first_turn;
        curand_init(seed, 0, 0, &state);
        draw(&state, first_turn);
        size_t width = first_turn.size(), count = 2 * subsequences * width;

        CURAND(curandSetPseudoRandomGeneratorSeed(generator, seed));
        CURAND(curandSetGeneratorOffset(generator, rounds_skipped * subsequences * turn));
        std::vector<T> all(count), found, wanted;
        DeviceArray<T> on_device(count);
        CURAND(generate(generator, on_host ? all.data() : on_device.get(), count));
        all = on_host ? all : on_device.read();

        for (int i = 0; i <= sampled; i++) {
            size_t subsequence = (subsequences - 1) * i / sampled;
            curand_init(seed, subsequence, rounds_skipped * turn, &state);
            for (size_t round = 0; round < 2; round++) {
                draw(&state, wanted);
                auto start = all.begin() + (round * subsequences + subsequence) * width;
                found.insert(found.end(), start, start + width);
            }
        }
        expect_close(what, found, std::vector<double>(wanted.begin(), wanted.end()), tolerance);
    }
};

// A function of the header, called until it has given a turn's results.
#define TURN(of_philox, of_others, call)                                                                     \
    [](State *state, auto &results) {                                                                        \
        for (int i = 0; i < (std::is_same_v<State, Philox> ? of_philox : of_others); i++)                    \
            results.push_back(call);                                                                         \
    }
#define WITH(function, ...)                                                                                  \
    [](curandGenerator_t generator, auto *out, size_t count) {                                               \
        return function(generator, out, count, __VA_ARGS__);                                                 \
    }

template <class State> void uniform_doubles(State *state, std::vector<double> &results) {
    if constexpr (std::is_same_v<State, Philox>) {
        double2 pair = curand_uniform2_double(state);
        results.insert(results.end(), {pair.x, pair.y});
    } else {
        results.push_back(curand_uniform_double(state));
    }
}

template <class State>
void compare_all(curandRngType_t type, curandOrdering_t ordering, unsigned subsequences) {
    for (bool on_host : {false, true}) {
        Comparison<State> test{nullptr, on_host, subsequences};
        CURAND((on_host ? curandCreateGeneratorHost : curandCreateGenerator)(&test.generator, type));
        CURAND(curandSetGeneratorOrdering(test.generator, ordering));
        test.template compare<unsigned>("bits", 0, 0, 0, curandGenerate, TURN(4, 1, curand(state)));
        test.template compare<unsigned>("far bits", SEED, 0x123456789ab, 0, curandGenerate,
                                        TURN(4, 1, curand(state)));
        test.template compare<float>("uniform", 1234, 3, 0, curandGenerateUniform,
                                     TURN(4, 1, curand_uniform(state)));
        test.template compare<double>("uniform double", SEED, 0, 0, curandGenerateUniformDouble,
                                      uniform_doubles<State>);
        test.template compare<float>("normal", SEED, 0, 1e-5, WITH(curandGenerateNormal, 1.f, 2.f),
                                     TURN(4, 2, 1 + 2 * curand_normal(state)));
        test.template compare<double>("normal double", SEED, 0, 1e-14,
                                      WITH(curandGenerateNormalDouble, 1., 2.),
                                      TURN(2, 2, 1 + 2 * curand_normal_double(state)));
        test.template compare<float>("log-normal", SEED, 0, 1e-5, WITH(curandGenerateLogNormal, 1.f, 2.f),
                                     TURN(4, 2, curand_log_normal(state, 1, 2)));
        test.template compare<double>("log-normal double", SEED, 0, 1e-14,
                                      WITH(curandGenerateLogNormalDouble, 1., 2.),
                                      TURN(2, 2, curand_log_normal_double(state, 1, 2)));
        CURAND(curandDestroyGenerator(test.generator));
    }
}

__global__ void draw_discrete(unsigned *out, curandDiscreteDistribution_t distribution) {
    Philox state;
    curand_init(SEED, thread_index(), 0, &state);
    out[thread_index()] = curand_discrete(&state, distribution);
}

void check_histogram(double lambda) {
    constexpr int count = 8192;
    curandDiscreteDistribution_t distribution;
    CURAND(curandCreatePoissonDistribution(lambda, &distribution));
    DeviceArray<unsigned> out(count);
    draw_discrete<<<count / 128, 128>>>(out, distribution);
    double mean = 0, variance = 0;
    for (double value : out.read())
        mean += value / count, variance += (value - lambda) * (value - lambda) / count;
    expect("the mean", fabs(mean - lambda) < 5 * sqrt(lambda / count));
    expect("the variance", fabs(variance / lambda - 1) < 0.1);
    CURAND(curandDestroyDistribution(distribution));
}

int main() {
    compare_all<curandStateXORWOW_t>(CURAND_RNG_PSEUDO_DEFAULT, CURAND_ORDERING_PSEUDO_DEFAULT, 4096);
    compare_all<curandStateMRG32k3a_t>(CURAND_RNG_PSEUDO_MRG32K3A, CURAND_ORDERING_PSEUDO_DEFAULT, 81920);
    compare_all<curandStateMRG32k3a_t>(CURAND_RNG_PSEUDO_MRG32K3A, CURAND_ORDERING_PSEUDO_LEGACY, 4096);
    compare_all<Philox>(CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_ORDERING_PSEUDO_DEFAULT, 65536);
    for (double lambda : {2.5, 300., 400000.})
        check_histogram(lambda);
    return finish();
}
