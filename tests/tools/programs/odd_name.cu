// The tests replace the run of x in the built program.
extern "C" __global__ void odd_xxxxxxxxxxxxxxxx(int *out) { *out = 1; }

int main() {
    odd_xxxxxxxxxxxxxxxx<<<1, 1>>>(nullptr);
    return cudaDeviceSynchronize() != cudaSuccess;
}
