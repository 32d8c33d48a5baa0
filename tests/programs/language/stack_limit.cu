// The stack is as large as cudaLimitStackSize says, also when that changes between launches.
#include <alloca.h>

#include "../check.cuh"

#define BOTH __host__ __device__ __noinline__

template <int WORDS> BOTH unsigned descend(int depth, unsigned seed) {
    volatile unsigned frame[WORDS];
    for (int i = 0; i < WORDS; i += 1 + WORDS / 8)
        frame[i] = scramble(seed + i);
    unsigned below = depth ? descend<WORDS>(depth - 1, seed + 1) : 0;
    return 31 * below + frame[below % WORDS / (1 + WORDS / 8) * (1 + WORDS / 8)];
}

BOTH unsigned pong(int depth, unsigned *above);
BOTH unsigned ping(int depth, unsigned *above) {
    unsigned own = scramble(*above);
    unsigned below = depth ? pong(depth - 1, &own) : 1;
    return below * own;
}
BOTH unsigned pong(int depth, unsigned *above) {
    unsigned own = ++*above;
    unsigned below = depth ? ping(depth - 1, &own) : 2;
    return scramble(below) ^ own;
}
BOTH unsigned rally(int depth, unsigned seed) { return ping(depth, &seed); }

BOTH unsigned allocate(int words, unsigned seed) {
    volatile unsigned *room = static_cast<unsigned *>(alloca(words * sizeof(unsigned)));
    for (int i = 0; i < words; i += 500)
        room[i] = scramble(seed + i);
    return room[0] + room[(words - 1) / 500 * 500];
}

template <unsigned (*function)(int, unsigned)> __global__ void call(unsigned *out, int size) {
    out[threadIdx.x] = function(size - threadIdx.x % 3, threadIdx.x);
}

template <unsigned (*function)(int, unsigned)> void check(const char *what, int size) {
    DeviceArray<unsigned> results(40);
    call<function><<<1, 40>>>(results, size);
    expect_equal(what, results.read(),
                 tabulate<unsigned>(40, [=](int i) { return function(size - i % 3, i); }));
}

int main() {
    check<descend<8>>("within the default limit", 8);
    CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 60000));
    check<descend<8>>("many small frames", 600);
    check<descend<2000>>("a few large frames", 6);
    check<rally>("two functions in turn", 1000);
    check<allocate>("alloca", 14000);
    CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 1024));
    check<descend<8>>("within the default limit again", 8);
    return finish();
}
