// Counts in device and managed memory while host memory comes and goes, and last in the host memory that is
// named.
#include "../check.cuh"

__global__ void count(unsigned *counter) { atomicAdd(counter, 1); }

void count_in(unsigned *counter) {
    unsigned counted = 0;
    CUDA(cudaMemset(counter, 0, sizeof *counter));
    count<<<1, 64>>>(counter);
    cudaError_t error = cudaMemcpy(&counted, counter, sizeof counted, cudaMemcpyDefault);
    printf("%s %u\n", cudaGetErrorName(error), error ? 0 : counted);
}

int main(int, char **arguments) {
    DeviceArray<unsigned> on_device(1);
    unsigned *first, *second, *managed, *last;
    CUDA(cudaMallocManaged(&managed, 4));
    count_in(on_device);
    CUDA(cudaMallocHost(&first, 4096));
    CUDA(cudaMallocHost(&second, 4096));
    count_in(on_device);
    CUDA(cudaFreeHost(first));
    count_in(managed);
    if (strcmp(arguments[1], "pinned") == 0) {
        CUDA(cudaMallocHost(&last, 4096));
    } else {
        void *own = aligned_alloc(4096, 4096);
        CUDA(cudaHostRegister(own, 4096, cudaHostRegisterMapped));
        CUDA(cudaHostGetDevicePointer(&last, own, 0));
    }
    count_in(last + 1023);
}
