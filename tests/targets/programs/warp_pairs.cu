// What two warps that share a 64-lane wave must keep apart, or do for each other.
// Each kernel runs with the most threads that it says it can take, and prints that number.
// nvcc: -arch=sm_86
#include "../../programs/check.cuh"

__device__ int thread_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

__global__ void exchanges(unsigned *out) {
    unsigned t = threadIdx.x, warp = t / 32;
    unsigned first = __shfl_sync(~0u, t, warp % 32), votes = __ballot_sync(~0u, t % 32 < warp);
    out[t] = first + 3 * votes + 5 * __reduce_add_sync(~0u, t) + 7 * __match_any_sync(~0u, t % 2);
}

__global__ void at_different_barriers(unsigned *out) {
    __shared__ unsigned slots[1024];
    unsigned t = threadIdx.x;
    if (t / 32 % 2) {
        slots[t] = scramble(t);
        asm volatile("bar.sync 0; // odd" ::: "memory");
        out[t] = slots[t - 32] + 1;
    } else {
        slots[t] = t;
        asm volatile("bar.sync 0; // even" ::: "memory");
        out[t] = slots[t + 32] * 3;
    }
}

// With B all ones, each element of D is the sum of a row of A.
__global__ void product_in_odd_warps(unsigned *out) {
    unsigned t = threadIdx.x, d0 = t, d1 = 0;
    if (t / 32 % 2)
        asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(d0), "+r"(d1)
            : "r"(t % 256), "r"(0x01010101));
    out[t] = d0 + 1000 * d1;
}

// The last warp goes first.
__device__ void pass_on(unsigned *out) {
    __shared__ volatile unsigned turn, total;
    unsigned t = thread_in_block(), warps = (blockDim.x * blockDim.y * blockDim.z + 31) / 32;
    if (t == 0)
        turn = warps - 1, total = 0;
    __syncthreads();
    while (turn != t / 32) {
    }
    unsigned before = total;
    __syncwarp(__activemask());
    if (t % 32 == 0) {
        total = before + t;
        __threadfence_block();
        turn = t / 32 - 1;
    }
    out[t] = before + (threadIdx.x << 16) + (threadIdx.y << 25) + (threadIdx.z << 29);
}

__global__ void relay(unsigned *out) { pass_on(out); }
__global__ void __launch_bounds__(512) bounded_relay(unsigned *out) { pass_on(out); }

// Every third warp ends at once. The rest count themselves, at a barrier whose number only the run knows.
__global__ void producers_and_leavers(unsigned *out) {
    __shared__ unsigned slots[1024];
    unsigned t = threadIdx.x, warp = t / 32, seen = 0, left;
    if (warp % 2 == 0 && warp < 28) {
        slots[t] = scramble(t);
        asm volatile("bar.arrive %0, 64;" ::"r"(warp / 2 + 1) : "memory");
    } else if (warp < 28) {
        asm volatile("bar.sync %0, 64;" ::"r"(warp / 2 + 1) : "memory");
        seen = slots[t - 32];
    }
    out[t] = seen;
    if (warp % 3 == 0)
        return;
    asm volatile("bar.red.popc.u32 %0, %1, 1;" : "=r"(left) : "r"(blockIdx.x) : "memory");
    out[t] = seen + left;
}

__global__ void named_barriers(unsigned *out) {
    __shared__ unsigned slots[1024];
    unsigned t = threadIdx.x;
    slots[t] = scramble(t);
    asm volatile("bar.sync %0, 64;" ::"r"(t / 64) : "memory");
    out[t] = slots[t ^ 32];
}

__device__ unsigned lock, count;

__global__ void locked_by_one_lane(unsigned *out) {
    if (threadIdx.x % 32 == 0) {
        while (atomicCAS(&lock, 0, 1)) {
        }
        __threadfence();
        *(volatile unsigned *)&count += 1;
        __threadfence();
        atomicExch(&lock, 0);
    }
    __syncthreads();
    out[threadIdx.x] = *(volatile unsigned *)&count - blockDim.x / 32;
}

int most_threads(const char *name, void (*kernel)(unsigned *)) {
    cudaFuncAttributes attributes;
    CUDA(cudaFuncGetAttributes(&attributes, kernel));
    int most = attributes.maxThreadsPerBlock, grid, block;
    CUDA(cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel));
    expect("the suggested block can be launched", block > 0 && block <= most);
    printf("%s: %d\n", name, most);
    return most;
}

#define CHECK(kernel, wanted) \
    expect_per_thread(#kernel, kernel, 1, most_threads(#kernel, kernel), [](unsigned t) { return wanted; })

void check_relay(void (*kernel)(unsigned *), dim3 block) {
    unsigned threads = block.x * block.y * block.z;
    DeviceArray<unsigned> results(threads);
    kernel<<<1, block>>>(results);
    expect_equal("relay", results.read(), tabulate<unsigned>(threads, [=](unsigned t) {
                     unsigned before = 0;
                     for (unsigned later = t / 32 * 32 + 32; later < threads; later += 32)
                         before += later;
                     unsigned row = t / block.x;
                     return before + (t % block.x << 16) + (row % block.y << 25) + (row / block.y << 29);
                 }));
}

int main() {
    CHECK(exchanges, t / 32 * 33 + 3 * ((1u << t / 32) - 1) + 5 * (t / 32 * 1024 + 496) + 7 * (0x55555555u << t % 2));
    CHECK(at_different_barriers, t / 32 % 2 ? t - 31 : scramble(t + 32) * 3);
    CHECK(product_in_odd_warps, t + t / 32 % 2 * 1001 * (t % 256 / 4 * 16 + 6));
    CHECK(named_barriers, scramble(t ^ 32));
    CHECK(producers_and_leavers, (t / 32 % 2 && t < 896 ? scramble(t - 32) : 0) + (t / 32 % 3 ? 21 * 32 : 0));
    CHECK(locked_by_one_lane, 0 * t);
    for (dim3 block : {dim3(most_threads("relay", relay)), dim3(1), dim3(33), dim3(7, 5, 3), dim3(16, 8, 4)})
        check_relay(relay, block);
    for (dim3 block : {dim3(512), dim3(33), dim3(7, 5, 3)})
        check_relay(bounded_relay, block);
    return finish();
}
