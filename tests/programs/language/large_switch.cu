// A switch among many polynomials, as special functions have. Its jump table shares a large bank with their
// numbers.
#include "../check.cuh"

constexpr int CASES = 100, DEGREE = 7;

template <int CASE, int POWER = 0> __host__ __device__ double polynomial(double x) {
    constexpr double COEFFICIENT = 1.0 / (3 + 2 * (CASE * DEGREE + POWER));
    if constexpr (POWER == DEGREE)
        return 0;
    else
        return fma(polynomial<CASE, POWER + 1>(x), x, COEFFICIENT);
}

#define ONE(n)                                                                                               \
    case n: return polynomial<n>(x);
#define FIVE(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3) ONE(n + 4)
#define TWENTY(n) FIVE(n) FIVE(n + 5) FIVE(n + 10) FIVE(n + 15)

__host__ __device__ double piecewise(int piece) {
    double x = piece * 0x1p-7;
    switch (piece) { TWENTY(0) TWENTY(20) TWENTY(40) TWENTY(60) TWENTY(80) }
    return -1;
}

__global__ void evaluate(double *out) { out[threadIdx.x] = piecewise(threadIdx.x); }

int main() {
    expect_per_thread("pieces", evaluate, 1, CASES + 10, piecewise);
    return finish();
}
