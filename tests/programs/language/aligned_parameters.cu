// Parameters of every alignment, first and after others. Machine code aligns them within its constant bank.
#include "../check.cuh"

template <int ALIGN> struct alignas(ALIGN) Aligned {
    unsigned words[5];
};

template <int ALIGN> __global__ void first(Aligned<ALIGN> given, unsigned *out) {
    out[threadIdx.x] = given.words[threadIdx.x % 5] + given.words[4];
}

template <int ALIGN>
__global__ void later(char flag, Aligned<ALIGN> a, short extra, Aligned<ALIGN> b, unsigned *out) {
    out[threadIdx.x] = flag + a.words[threadIdx.x % 5] + extra + b.words[1];
}

template <int ALIGN> void check() {
    Aligned<ALIGN> a = {{1, 20, 300, 4000, 50000}}, b = {{7, 600000}};
    DeviceArray<unsigned> results(10);
    first<<<1, 10>>>(a, results.get());
    expect_equal("first", results.read(),
                 tabulate<unsigned>(10, [&](int i) { return a.words[i % 5] + 50000; }));
    later<<<1, 10>>>(3, a, 9, b, results.get());
    expect_equal("later", results.read(),
                 tabulate<unsigned>(10, [&](int i) { return a.words[i % 5] + 600012; }));
}

int main() {
    check<32>();
    check<64>();
    check<128>();
    return finish();
}
