// Kernels whose time goes on moving data.
#include "port.h"

KERNEL saxpy(int count, float factor, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] = factor * x[i] + y[i];
}

KERNEL triad(size_t count, float factor, const float4 *__restrict__ b, const float4 *__restrict__ c,
             float4 *__restrict__ a) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        float4 p = b[i], q = c[i];
        a[i] = {p.x + factor * q.x, p.y + factor * q.y, p.z + factor * q.z, p.w + factor * q.w};
    }
}

// Blocks of 32 by 8.
KERNEL transpose(int width, int height, const float *in, float *out) {
    __shared__ float tile[32][33];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int row = 0; row < 32; row += 8)
        tile[threadIdx.y + row][threadIdx.x] = in[(y + row) * width + x];
    __syncthreads();
    x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
    for (int row = 0; row < 32; row += 8)
        out[(y + row) * height + x] = tile[threadIdx.x][threadIdx.y + row];
}

// Blocks of 32 by 8.
KERNEL stencil(int width, int height, const float *__restrict__ in, float *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    int i = y * width + x;
    out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

// Blocks of 32 by 8, in which each thread walks along z.
KERNEL stencil_f64(int width, int height, int depth, const double *__restrict__ in,
                   double *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    int plane = width * height, i = plane + y * width + x;
    double below = in[i - plane], here = in[i];
    for (int z = 1; z < depth - 1; z++, i += plane) {
        double above = in[i + plane];
        out[i] = 0.4 * here + 0.1 * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width] + below + above);
        below = here, here = above;
    }
}

// Blocks of 16 by 16.
KERNEL convolution(int width, int height, const float *__restrict__ weights,
                   const unsigned char *__restrict__ in, float *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int row = 0; row < 5; row++)
        for (int column = 0; column < 5; column++) {
            int v = min(max(y + row - 2, 0), height - 1), u = min(max(x + column - 2, 0), width - 1);
            sum += weights[row * 5 + column] * in[v * width + u];
        }
    out[y * width + x] = sum;
}

// A warp for each row.
KERNEL sparse_product(int rows, const int *__restrict__ starts, const int *__restrict__ columns,
                      const float *__restrict__ values, const float *__restrict__ x, float *__restrict__ y) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % WARP;
    for (int row = thread / WARP; row < rows; row += gridDim.x * WARPS) {
        float sum = 0;
        for (int i = starts[row] + lane; i < starts[row + 1]; i += WARP)
            sum += values[i] * x[columns[i]];
        sum = warp_sum(sum);
        if (lane == 0)
            y[row] = sum;
    }
}

// One step of a breadth-first search.
KERNEL graph_search(int nodes, int level, const int *starts, const int *neighbours, int *levels) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node >= nodes || levels[node] != level)
        return;
    for (int edge = starts[node]; edge < starts[node + 1]; edge++)
        if (levels[neighbours[edge]] < 0)
            levels[neighbours[edge]] = level + 1;
}
