// A grid of the size that the occupancy calls allow has all its blocks running together, whichever code runs.
#include <cooperative_groups.h>

#include "../check.cuh"

constexpr int HELD = 200;  // More values than a block of 1,024 threads has registers for.

__device__ unsigned arrivals;

__device__ void meet_by_counting() {
    __syncthreads();
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        atomicAdd(&arrivals, 1);
        while (*(volatile unsigned *)&arrivals < gridDim.x) {
        }
    }
    __syncthreads();
}

__global__ void hold_values(const unsigned *values, unsigned *sums, int rounds, bool is_cooperative) {
    int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * blockIdx.x);
    unsigned held[HELD], sum = 0;
#pragma unroll
    for (int i = 0; i < HELD; i++)
        held[i] = values[i * 32 + thread % 32];
    for (int round = 0; round < rounds; round++) {
        if (is_cooperative)
            cooperative_groups::this_grid().sync();
        else
            meet_by_counting();
#pragma unroll
        for (int i = 0; i < HELD; i++)
            held[i] = held[i] * held[(i + 1) % HELD] + round;
    }
#pragma unroll
    for (int i = 0; i < HELD; i++)
        sum += held[i];
    sums[thread] = sum;
}

int main() {
    auto values = tabulate<unsigned>(HELD * 32, scramble);
    auto wanted = [&](int thread) {
        auto value = [&](int i) { return values[i * 32 + thread % 32]; };
        unsigned sum = value(HELD - 1) * (value(0) * value(1));
        for (int i = 0; i < HELD - 1; i++)
            sum += value(i) * value(i + 1);
        return sum;
    };
    DeviceArray<unsigned> on_device(values);
    int multiprocessors, blocks, rounds = 1;
    CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hold_values, 256, 0));
    // The smallest grid comes first, so that the others could be taken for repeats of its launch.
    for (int grid : {1, blocks * multiprocessors}) {
        for (bool is_cooperative : {false, true}) {
            DeviceArray<unsigned> sums(grid * 256);
            unsigned *from = on_device, *to = sums, none = 0;
            void *arguments[] = {&from, &to, &rounds, &is_cooperative};
            CUDA(cudaMemcpyToSymbol(arrivals, &none, sizeof none));
            CUDA(is_cooperative ? cudaLaunchCooperativeKernel((void *)hold_values, grid, 256, arguments)
                                : cudaLaunchKernel((void *)hold_values, grid, 256, arguments));
            expect_equal("sums", sums.read(), tabulate<unsigned>(grid * 256, wanted));
        }
    }
    return finish();
}
