// CUB's algorithms for a block, and in a port the DPP sequences that rocPRIM has for them.
#include "port.h"

constexpr int ITEMS = 4;

#ifdef __HIP__
template <int CONTROL, int ROWS = 0xf> __device__ inline int moved(int value) {
    return __builtin_amdgcn_update_dpp(0, value, CONTROL, ROWS, 0xf, true);
}

__device__ inline int wave_scan(int sum) {
    constexpr int SHIFT_RIGHT = 0x110;
    sum += moved<SHIFT_RIGHT + 1>(sum);
    sum += moved<SHIFT_RIGHT + 2>(sum);
    sum += moved<SHIFT_RIGHT + 4>(sum);
    sum += moved<SHIFT_RIGHT + 8>(sum);
#ifdef __GFX9__
    constexpr int FROM_LANE_15 = 0x142, FROM_LANE_31 = 0x143;
    sum += moved<FROM_LANE_15, 0xa>(sum);
    return sum + moved<FROM_LANE_31, 0xc>(sum);
#else
    int lower_row = __builtin_amdgcn_permlanex16(sum, sum, -1, -1, false, false);
    return threadIdx.x & 16 ? sum + lower_row : sum;
#endif
}

struct Collective {
    int totals[WARPS];

    // The sum over the earlier threads, and over all.
    __device__ int scan(int own, int &total) {
        int sum = wave_scan(own), earlier = sum - own;
        if (threadIdx.x % WARP == WARP - 1)
            totals[threadIdx.x / WARP] = sum;
        __syncthreads();
        int before = total = 0;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++) {
            before = warp == threadIdx.x / WARP ? total : before;
            total += totals[warp];
        }
        return earlier + before;
    }
    __device__ void scan(int (&items)[ITEMS], int &total) {
        int sum = scan(items[0] + items[1] + items[2] + items[3], total);
        for (int &item : items)
            item = sum += item;
    }
    // Only for the first thread.
    __device__ int sum(int (&items)[ITEMS]) {
        int total;
        scan(items[0] + items[1] + items[2] + items[3], total);
        return total;
    }
};
#else
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

union Collective {
    using Scan = cub::BlockScan<int, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    using Reduce = cub::BlockReduce<int, THREADS>;
    Scan::TempStorage for_scan;
    Reduce::TempStorage for_sum;

    __device__ void scan(int (&items)[ITEMS], int &total) {
        Scan(for_scan).InclusiveSum(items, items, total);
    }
    __device__ int sum(int (&items)[ITEMS]) { return Reduce(for_sum).Sum(items); }
};
#endif

struct alignas(16) Items {
    int at[ITEMS];
};

// Each block scans a row of several tiles.
KERNEL __launch_bounds__(THREADS) block_scan(int tiles, Items *rows) {
    __shared__ Collective block;
    Items *own = &rows[blockIdx.x * tiles * THREADS + threadIdx.x];
    for (int tile = 0, earlier = 0, total; tile < tiles; tile++, own += THREADS, earlier += total) {
        Items items = *own;
        block.scan(items.at, total);
        for (int &item : items.at)
            item += earlier;
        *own = items;
        __syncthreads();
    }
}

KERNEL __launch_bounds__(THREADS)
    block_reduce(int tiles, const Items *__restrict__ in, int *__restrict__ sums) {
    __shared__ Collective block;
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        Items items = in[tile * THREADS + threadIdx.x];
        int sum = block.sum(items.at);
        if (threadIdx.x == 0)
            sums[tile] = sum;
        __syncthreads();
    }
}
