// The kernels of a language model.
#include "port.h"

// 32 weights of four bits, and 32 inputs of eight. Each has one scale.
struct Weights {
    float scale;
    int nibbles[4];
};
struct Inputs {
    float scale;
    int bytes[8];
};

// A warp for each row.
KERNEL quantised_dot(int rows, int groups, const Weights *__restrict__ weights,
                     const Inputs *__restrict__ inputs, float *__restrict__ out) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % WARP;
    for (int row = thread / WARP; row < rows; row += gridDim.x * WARPS) {
        float sum = 0;
        for (int group = lane; group < groups; group += WARP) {
            const Weights &w = weights[row * groups + group];
            int dot = 0;
            for (int i = 0; i < 4; i++) {
                dot = dot_bytes(w.nibbles[i] & 0x0F0F0F0F, inputs[group].bytes[i], dot);
                dot = dot_bytes(w.nibbles[i] >> 4 & 0x0F0F0F0F, inputs[group].bytes[4 + i], dot);
            }
            sum += w.scale * inputs[group].scale * dot;
        }
        sum = warp_sum(sum);
        if (lane == 0)
            out[row] = sum;
    }
}

template <float (*reduce)(float)> __device__ inline float across_block(float value, float neutral) {
    __shared__ float parts[WARPS];
    int lane = threadIdx.x % WARP;
    value = reduce(value);
    if (lane == 0)
        parts[threadIdx.x / WARP] = value;
    __syncthreads();
    return reduce(lane < WARPS ? parts[lane] : neutral);
}

// A block for each row.
KERNEL softmax(int width, const float *in, float *out) {
    in += (size_t)blockIdx.x * width, out += (size_t)blockIdx.x * width;
    float largest = -3e38f, sum = 0;
    for (int i = threadIdx.x; i < width; i += THREADS)
        largest = fmaxf(largest, in[i]);
    largest = across_block<warp_max>(largest, -3e38f);
    for (int i = threadIdx.x; i < width; i += THREADS)
        sum += out[i] = expf(in[i] - largest);
    float share = 1 / across_block<warp_sum>(sum, 0);
    for (int i = threadIdx.x; i < width; i += THREADS)
        out[i] *= share;
}

// A block for each row.
KERNEL rms_norm(int width, const float *__restrict__ gains, const float *__restrict__ in,
                float *__restrict__ out) {
    in += (size_t)blockIdx.x * width, out += (size_t)blockIdx.x * width;
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += THREADS)
        sum += in[i] * in[i];
    float scale = rsqrtf(across_block<warp_sum>(sum, 0) / width + 1e-5f);
    for (int i = threadIdx.x; i < width; i += THREADS)
        out[i] = in[i] * scale * gains[i];
}

KERNEL gelu(int count, const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        float x = in[i];
        out[i] = 0.5f * x * (1 + tanhf(0.79788456f * x * (1 + 0.044715f * x * x)));
    }
}

constexpr int HEAD = 32, KEYS_AT_ONCE = 16;

// A thread for each query, with a running softmax over tiles of keys.
KERNEL __launch_bounds__(THREADS)
    attention(int length, const float *__restrict__ queries, const float *__restrict__ keys,
              const float *__restrict__ values, float *__restrict__ out) {
    alignas(16) __shared__ float key_tile[KEYS_AT_ONCE * HEAD], value_tile[KEYS_AT_ONCE * HEAD];
    int row = blockIdx.x * THREADS + threadIdx.x;
    float query[HEAD], mixed[HEAD] = {}, largest = -3e38f, sum = 0;
    for (int d = 0; d < HEAD; d++)
        query[d] = queries[row * HEAD + d] * 0.17677670f;
    for (int first = 0; first < length; first += KEYS_AT_ONCE) {
        for (int i = threadIdx.x; i < KEYS_AT_ONCE * HEAD; i += THREADS)
            key_tile[i] = keys[first * HEAD + i], value_tile[i] = values[first * HEAD + i];
        __syncthreads();
        for (int key = 0; key < KEYS_AT_ONCE; key++) {
            float score = 0;
            for (int d = 0; d < HEAD; d++)
                score += query[d] * key_tile[key * HEAD + d];
            float top = fmaxf(largest, score), fade = __expf(largest - top), weight = __expf(score - top);
            largest = top, sum = sum * fade + weight;
            for (int d = 0; d < HEAD; d++)
                mixed[d] = mixed[d] * fade + weight * value_tile[key * HEAD + d];
        }
        __syncthreads();
    }
    for (int d = 0; d < HEAD; d++)
        out[row * HEAD + d] = mixed[d] / sum;
}
