// Runs the faulty kernel that the argument names, and prints what the runtime says then and afterwards.
#include <cassert>

#include "../check.cuh"

extern "C" __global__ void write_far_outside(int *values) { values[threadIdx.x + (1ll << 36)] = 1; }

extern "C" __global__ void write_just_outside(int *values) { values[threadIdx.x + 1024] = 1; }

extern "C" __global__ void read_null(int *values) { values[0] = *reinterpret_cast<int **>(values)[1]; }

__device__ __noinline__ void require_small(int index) { assert(index != 37 && "too large"); }

// The other threads must not be left waiting at the barrier.
extern "C" __global__ void fail_assertion(int *values) {
    if (thread_index() == 37)
        printf("printed before the assertion\n");
    require_small(thread_index());
    __syncthreads();
    values[thread_index()] = 1;
}

extern "C" __global__ void pass_assertion(int *values) { require_small(values[threadIdx.x]); }

extern "C" __global__ void trap_in_one_lane(int *) {
    if (thread_index() == 70)
        __trap();
}

// The kernel ends although every other warp waits for the one that trapped.
extern "C" __global__ void trap_while_others_wait(int *values) {
    if (thread_index() == 0)
        __trap();
    while (atomicAdd(values, 0) == 0) {
    }
}

template <int WORDS> __device__ __noinline__ int bottomless(int depth) {
    volatile int frame[WORDS];
    frame[depth % WORDS] = depth;
    return depth < 0 ? 0 : frame[bottomless<WORDS>(depth + 1) % WORDS];
}

extern "C" __global__ void overflow_in_small_steps(int *values) { values[0] = bottomless<2>(values[0]); }

extern "C" __global__ void overflow_in_large_steps(int *values) { values[0] = bottomless<3000>(values[0]); }

extern "C" __global__ void overflow_while_others_wait(int *values) {
    if (thread_index() == 0)
        values[0] = bottomless<2>(values[1]);
    while (atomicAdd(values, 0) == 0) {
    }
}

struct Choice {
    const char *name;
    void (*kernel)(int *);
};

#define CHOICE(kernel)                                                                                       \
    Choice { #kernel, kernel }

int main(int, char **arguments) {
    DeviceArray<int> values(1024);
    for (Choice choice :
         {CHOICE(write_far_outside), CHOICE(write_just_outside), CHOICE(read_null), CHOICE(fail_assertion),
          CHOICE(pass_assertion), CHOICE(trap_in_one_lane), CHOICE(trap_while_others_wait),
          CHOICE(overflow_in_small_steps), CHOICE(overflow_in_large_steps),
          CHOICE(overflow_while_others_wait)})
        if (strcmp(choice.name, arguments[1]) == 0)
            choice.kernel<<<2, 64>>>(values);
    printf("synchronising: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    void *more;
    printf("afterwards: %s\n", cudaGetErrorName(cudaMalloc(&more, 16)));
}
