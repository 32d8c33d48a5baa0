// Lanes lock, wait and meet inside functions that cannot be inlined, each at a depth of its own.
#include "../check.cuh"

#define CALLED __device__ __noinline__

constexpr int THREADS = 64;
__device__ int lock;
__device__ volatile unsigned count;

__host__ __device__ unsigned weight(int depth) { return depth ? weight(depth - 1) * 3 + depth * depth : 1; }

CALLED unsigned acquire(int depth) {
    if (depth)
        return acquire(depth - 1) * 3 + depth * depth;
    while (atomicCAS(&lock, 0, 1)) {
    }
    __threadfence();
    return 1;
}

__global__ void lock_given_up_outside(unsigned *out) {
    unsigned result = acquire(threadIdx.x % 5);
    count = count + 1;
    __threadfence();
    atomicExch(&lock, 0);
    __syncthreads();
    out[threadIdx.x] = result + 1000 * count;
}

struct Record {
    unsigned char small;
    double wide;
    unsigned words[20];
};

// Passes a structure by value, returns one, and hands down the address of a local variable.
CALLED Record exchange(Record given, int depth, unsigned *above) {
    if (!depth) {
        given.words[19] = __shfl_xor_sync(~0u, given.words[0], 1);
        *above += 1;
        return given;
    }
    unsigned own = depth;
    given.wide += 0.5;
    Record result = exchange(given, depth - 1, &own);
    *above += own;
    result.small += given.words[depth];
    return result;
}

__global__ void shuffle_at_any_depth(unsigned *out) {
    Record record = {};
    for (int i = 0; i < 20; i++)
        record.words[i] = threadIdx.x + i;
    unsigned total = 0;
    record = exchange(record, threadIdx.x % 4, &total);
    out[threadIdx.x] = record.words[19] + (total << 8) + (record.small << 16) + (unsigned(2 * record.wide) << 24);
}

CALLED unsigned reduce(unsigned *cells, unsigned width) {
    __syncthreads();
    if (width == 1)
        return cells[0];
    if (threadIdx.x < width / 2)
        cells[threadIdx.x] += cells[threadIdx.x + width / 2];
    return reduce(cells, width / 2) * 2 + 1;
}

__global__ void barrier_at_each_depth(unsigned *out) {
    __shared__ unsigned cells[THREADS];
    cells[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = reduce(cells, THREADS);
}

int main() {
    expect_per_thread("a lock", lock_given_up_outside, 1, THREADS,
                      [](unsigned t) { return weight(t % 5) + 1000 * THREADS; });
    expect_per_thread("a shuffle", shuffle_at_any_depth, 1, THREADS, [](unsigned t) {
        unsigned depth = t % 4, steps = depth * (depth + 1) / 2;
        return (t ^ 1) + (steps + 1 << 8) + ((depth * t + steps) % 256 << 16) + (depth << 24);
    });
    expect_per_thread("a barrier", barrier_at_each_depth, 1, THREADS, [](unsigned) { return 2016u * 64 + 63; });
    return finish();
}
