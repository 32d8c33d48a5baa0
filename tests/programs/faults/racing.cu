// Two kernels that work on a card only by its timing.
#include "../check.cuh"

constexpr int THREADS = 128, ROUNDS = 3, BLOCKS = 128;

// No barrier keeps a round's stores from the loads of the round before.
extern "C" __global__ void reverse_rows(const int *in, int *out, int rounds) {
    __shared__ int tile[THREADS];
    for (int round = 0; round < rounds; round++) {
        tile[threadIdx.x] = in[round * THREADS + threadIdx.x];
        __syncthreads();
        out[round * THREADS + threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
    }
}

// Every block reads the word that the first one overwrites.
extern "C" __global__ void subtract_first(int *data) { data[thread_index()] -= data[0]; }

int main() {
    auto numbers = tabulate<int>(BLOCKS * THREADS, [](int i) { return 5 + i; });
    DeviceArray<int> data(numbers), reversed(ROUNDS * THREADS);
    reverse_rows<<<1, THREADS>>>(data, reversed, ROUNDS);
    expect_equal("reversed", reversed.read(),
                 tabulate<int>(ROUNDS * THREADS, [](int i) { return 5 + (i ^ (THREADS - 1)); }));
    subtract_first<<<BLOCKS, THREADS>>>(data);
    expect_equal("differences", data.read(), tabulate<int>(BLOCKS * THREADS, [](int i) { return i; }));
    return finish();
}
