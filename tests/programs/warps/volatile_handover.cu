// One lane stores to a volatile, and where the paths join all lanes read it. The idiom is older than
// __syncwarp().
#include "../check.cuh"

constexpr int ROUNDS = 3;
__device__ volatile unsigned global_ticket;

__global__ void summed(unsigned *out) {
    __shared__ volatile unsigned ticket;
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (threadIdx.x == 0)
            ticket = atomicAdd(out + 32, 5);
        sum += ticket;
    }
    out[threadIdx.x] = sum;
}

// Nothing flows from one round to the next, so a compiler could give each side a path of its own through all.
__device__ void hand_over(volatile unsigned *ticket, unsigned *out) {
    volatile unsigned *seen = out;
    bool leads = threadIdx.x == 7;
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        if (leads)
            *ticket = atomicAdd(out + 32 * ROUNDS, 5);
        seen[32 * round + threadIdx.x] = *ticket;
    }
}

__global__ void through_shared(unsigned *out) {
    __shared__ unsigned ticket;
    hand_over(&ticket, out);
}

__global__ void through_global(unsigned *out) { hand_over(&global_ticket, out); }

__global__ void through_atomics(unsigned *out) {
    __shared__ unsigned ticket;
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        if (threadIdx.x == 7)
            atomicExch(&ticket, atomicAdd(out + 32 * ROUNDS, 5));
        out[32 * round + threadIdx.x] = atomicMax(&ticket, 0);
    }
}

__global__ void from_either_side(unsigned *out, int rounds) {
    __shared__ volatile unsigned tickets[2];
    unsigned sum = 0;
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x == round)
            tickets[0] = atomicAdd(out + 32, 5);
        else if (threadIdx.x == 31)
            tickets[1] = scramble(round);
        sum += tickets[0] ^ tickets[1];
    }
    out[threadIdx.x] = sum;
}

template <class Launch, class Wanted> void check(const char *what, int count, Launch launch, Wanted wanted) {
    DeviceArray<unsigned> out(count + 1);
    launch(out.get());
    auto got = out.read();
    got.pop_back();
    expect_equal(what, got, tabulate<unsigned>(count, wanted));
}

int main() {
    check("summed", 32, [](unsigned *out) { summed<<<1, 32>>>(out); }, [](int) { return 0 + 5 + 10; });
    for (auto kernel : {through_shared, through_global, through_atomics})
        check(
            "handed over", 32 * ROUNDS, [=](unsigned *out) { kernel<<<1, 32>>>(out); },
            [](int i) { return i / 32 * 5; });
    check(
        "from either side", 32, [](unsigned *out) { from_either_side<<<1, 32>>>(out, ROUNDS); },
        [](int) { return scramble(0) + (5 ^ scramble(1)) + (10 ^ scramble(2)); });
    return finish();
}
