// The kernels that the driver's cases load, as PTX, as a fatbinary and from an object file.
#include <assert.h>
#include <cooperative_groups.h>
#include <stdio.h>

extern "C" {

__device__ int counter = 7;
__device__ int zeros[1000];
__device__ int *pointer_to_zeros = &zeros[3];
__constant__ int factors[4] = {2, 3, 5, 7};
__managed__ int shared_total = 100;

__global__ void add(int *data, int count, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        data[i] += amount;
}

__global__ void multiply(int *data, int count, int factor) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        data[i] *= factor;
}

__global__ void use_variables() {
    counter *= factors[2];
    *pointer_to_zeros += 11;
    shared_total += 1;
}

struct mixed {
    char small;
    double large;
};

__global__ void sum_parameters(char a, mixed b, short c, double *sum) {
    *sum = a + b.small + b.large + c;
}

__global__ void __launch_bounds__(64) bounded(int *data) {
    __shared__ int staged[64];
    staged[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

// Each block passes its number through the last word of its dynamic shared memory.
__global__ void through_shared(int *numbers, int words) {
    extern __shared__ int dynamic[];
    int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    if (threadIdx.x == 0)
        dynamic[words - 1] = block;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1)
        numbers[block] = dynamic[words - 1];
}

__global__ void take_from_next_block(int *data) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int next = data[(blockIdx.x + 1) % gridDim.x];
    grid.sync();
    if (threadIdx.x == 0)
        data[blockIdx.x] = next;
}

__global__ void keep_largest(int *largest) {
    atomicMax(largest, threadIdx.x);
}

__global__ void print_lines(int first, int count) {
    for (int i = first; i < first + count; i++)
        printf("line %d\n", i);
}

__global__ void print_and_store(int *address) {
    printf("before the store\n");
    *address = 1;
}

__global__ void insist(int value) {
    assert(value > 0);
}

__global__ void give_up() {
    __trap();
}

__global__ void choose(cudaGraphConditionalHandle condition, const int *value, int modulus) {
    cudaGraphSetConditional(condition, *value % modulus);
}

// Ends once `count` kernels have arrived.
__global__ void meet(int *arrivals, int, int count) {
    int goal = (atomicAdd(arrivals, 1) / count + 1) * count;
    while (atomicAdd(arrivals, 0) < goal)
        continue;
}

__global__ void try_malloc(size_t size, int *succeeded) {
    void *volatile block = malloc(size);
    *succeeded = block != nullptr;
    free(block);
}
}
