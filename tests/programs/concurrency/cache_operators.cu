// Blocks that talk through cache operators, as older CUB does, and through fences and acquiring atomics.
// Each reader has the old value in its caches first, and each writer stays until it gets an answer.
// nvcc: -arch=sm_86
#include "../check.cuh"

constexpr int ROUNDS = 3, THREADS = 64;

template <class T> __device__ T filled(int value) {
    T whole;
    memset(&whole, value, sizeof whole);
    return whole;
}

template <class T> __device__ int last_byte(T whole) {
    return reinterpret_cast<char *>(&whole)[sizeof whole - 1];
}

template <class T> struct AtGlobalLevel {
    T *boxes;
    __device__ int load(int at) { return last_byte(__ldcg(boxes + at)); }
    __device__ void store(int at, int value) { __stcg(boxes + at, filled<T>(value)); }
};

template <class T> struct Uncached {
    T *boxes;
    __device__ int load(int at) { return last_byte(__ldcv(boxes + at)); }
    __device__ void store(int at, int value) { __stwt(boxes + at, filled<T>(value)); }
};

struct Generic {
    int *boxes;
    __device__ int load(int at) {
        int value;
        asm volatile("ld.cg.u32 %0, [%1];" : "=r"(value) : "l"(boxes + at) : "memory");
        return value;
    }
    __device__ void store(int at, int value) {
        asm volatile("st.cg.u32 [%0], %1;" ::"l"(boxes + at), "r"(value) : "memory");
    }
};

struct InSurface {
    cudaSurfaceObject_t boxes;
    __device__ int load(int at) {
        int value;
        asm volatile("suld.b.2d.cg.b32.trap {%0}, [%1, {%2, 0}];"
                     : "=r"(value)
                     : "l"(boxes), "r"(4 * at)
                     : "memory");
        return value;
    }
    __device__ void store(int at, int value) {
        asm volatile("sust.b.2d.cg.b32.trap [%0, {%1, 0}], {%2};" ::"l"(boxes), "r"(4 * at), "r"(value)
                     : "memory");
    }
};

// Two blocks count in turn, each in its own boxes.
template <class Boxes> __global__ void count_in_turn(Boxes boxes, int *counts) {
    int own = thread_index(), other = own ^ THREADS, seen = 0;
    for (int count = blockIdx.x; count < 2 * ROUNDS; count += 2) {
        do {
            __threadfence_block();
            seen = boxes.load(other);
        } while (__any_sync(ALL_LANES, seen < count));
        boxes.store(own, seen + 1);
    }
    counts[own] = seen;
}

template <class Boxes> void check_counting(const char *what, Boxes boxes) {
    DeviceArray<int> counts(2 * THREADS);
    count_in_turn<<<2, THREADS>>>(boxes, counts);
    expect_equal(what, counts.read(),
                 tabulate<int>(2 * THREADS, [](int i) { return 2 * ROUNDS - 2 + i / THREADS; }));
}

template <template <class> class Boxes, class T> void check_counting(const char *what) {
    DeviceArray<T> boxes(2 * THREADS);
    check_counting(what, Boxes<T>{boxes});
}

void check_counting_in_a_surface() {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    int zeros[2 * THREADS] = {};
    CUDA(cudaMallocArray(&resource.res.array.array, &format, 2 * THREADS, 1, cudaArraySurfaceLoadStore));
    CUDA(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, zeros, sizeof zeros, sizeof zeros, 1,
                             cudaMemcpyHostToDevice));
    InSurface surface;
    CUDA(cudaCreateSurfaceObject(&surface.boxes, &resource));
    check_counting("suld.cg and sust.cg", surface);
}

enum Way { LOAD_CG, WIDE_LOAD_CG, COPY_CG, FENCE, ACQUIRING_ATOMIC };

struct Mailbox {
    int4 letter[8];
    int stage;
};

template <Way WAY> __device__ int poll(int *stage) {
    if (WAY != ACQUIRING_ATOMIC)
        return atomicCAS(stage, -1, 0);
    int seen;
    asm volatile("atom.acquire.gpu.global.cas.b32 %0, [%1], -1, 0;"
                 : "=r"(seen)
                 : "l"(__cvta_generic_to_global(stage))
                 : "memory");
    return seen;
}

template <Way WAY> __device__ int read_letter(int4 *letter) {
    __shared__ int4 copies[THREADS];
    if (WAY == LOAD_CG)
        return __ldcg(&letter->y);
    if (WAY == WIDE_LOAD_CG)
        return __ldcg(letter).y;
    if (WAY == COPY_CG) {
        unsigned copy = __cvta_generic_to_shared(copies + threadIdx.x);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(copy),
                     "l"(__cvta_generic_to_global(letter))
                     : "memory");
        return copies[threadIdx.x].y;
    }
    if (WAY == FENCE)
        __threadfence();
    return letter->y;
}

template <Way WAY> __device__ void await_letter(Mailbox *box, int *received) {
    // The rest of the line is read first, by the scalar unit and by the vector unit where there are both.
    int early = box->letter->x + box->letter[threadIdx.x % 2].z;
    atomicAdd(&box->stage, 1 + early);
    while (__any_sync(ALL_LANES, poll<WAY>(&box->stage) <= THREADS)) {
    }
    received[threadIdx.x] = read_letter<WAY>(box->letter);
}

__device__ void send_letter(Mailbox *box) {
    while (poll<FENCE>(&box->stage) < THREADS) {
    }
    box->letter->y = 42;
    __threadfence();
    atomicAdd(&box->stage, 1);
}

template <Way WAY> __global__ void post(Mailbox *box, int *received) {
    if (blockIdx.x == 0)
        await_letter<WAY>(box, received);
    else if (threadIdx.x == 0)
        send_letter(box);
}

template <Way WAY> void check_letter(const char *what) {
    DeviceArray<Mailbox> box(1);
    DeviceArray<int> received(THREADS);
    post<WAY><<<2, THREADS>>>(box, received);
    expect_equal(what, received.read(), std::vector<int>(THREADS, 42));
}

int main() {
    check_counting<AtGlobalLevel, char>(".cg on bytes");
    check_counting<AtGlobalLevel, unsigned long long>(".cg on 64 bits");
    check_counting<AtGlobalLevel, float2>(".cg on a pair");
    check_counting<AtGlobalLevel, ulonglong2>(".cg on 128 bits");
    check_counting<Uncached, int>(".cv and .wt");
    DeviceArray<int> boxes(2 * THREADS);
    check_counting(".cg on a generic address", Generic{boxes});
    check_counting_in_a_surface();
    check_letter<LOAD_CG>("ld.cg after a flag");
    check_letter<WIDE_LOAD_CG>("a wide ld.cg after a flag");
    check_letter<COPY_CG>("cp.async.cg after a flag");
    check_letter<FENCE>("a plain load after a fence");
    check_letter<ACQUIRING_ATOMIC>("a plain load after an acquiring atomic");
    return finish();
}
