// Threads take turns, last first, and each waits for its turn inside a function that is not inlined.
#include "../check.cuh"

#define CALLED __device__ __noinline__

constexpr int THREADS = 64;
__shared__ int shared_turn;
__device__ int global_turn;

// Long enough that the assembler leaves it a function.
CALLED bool has_come(int turn, unsigned *noise) {
    for (int round = 0; round < turn % 3; round++)
        *noise = scramble(*noise);
    return *(volatile int *)&shared_turn == turn;
}
CALLED int peek(const int *place) { return *place; }

CALLED void by_test(int turn, int *, unsigned *noise) {
    while (!has_come(turn, noise)) {
    }
}
CALLED void by_fence(int turn, int *place, unsigned *) {
    while (*place != turn)
        __threadfence();
}
CALLED void by_getter(int turn, int *place, unsigned *) {
    while (peek(place) != turn)
        __threadfence();
}
CALLED void by_atomic(int turn, int *place, unsigned *) {
    while (atomicAdd(place, 0) != turn)
        __nanosleep(20);
}

using Wait = void (*)(int, int *, unsigned *);
__device__ Wait waits[] = {by_fence, by_atomic};
CALLED void by_pointer(int turn, int *place, unsigned *noise) { waits[turn % 2](turn, place, noise); }

template <Wait wait, bool IN_SHARED> __global__ void take_turns(unsigned *out, int last) {
    __shared__ volatile unsigned digest;
    int *place = IN_SHARED ? &shared_turn : &global_turn, turn = last - threadIdx.x;
    *place = 0, digest = 1;
    __syncthreads();
    wait(turn, place, out + THREADS + threadIdx.x);
    __threadfence();
    out[threadIdx.x] = digest = 31 * digest + turn;
    __threadfence();
    *(volatile int *)place = turn + 1;
}

template <Wait wait, bool IN_SHARED> void check(const char *what) {
    DeviceArray<unsigned> out(2 * THREADS);
    take_turns<wait, IN_SHARED><<<1, THREADS>>>(out, THREADS - 1);
    std::vector<unsigned> got = out.read(), wanted(THREADS);
    for (unsigned turn = 0, digest = 1; turn < THREADS; turn++)
        wanted[THREADS - 1 - turn] = digest = 31 * digest + turn;
    got.resize(THREADS);
    expect_equal(what, got, wanted);
}

int main() {
    check<by_test, true>("a function's volatile load");
    check<by_fence, true>("a fence, in shared memory");
    check<by_fence, false>("a fence, in global memory");
    check<by_getter, true>("a function's plain load");
    check<by_pointer, false>("through a pointer");
    return finish();
}
