/* Sampling the usual formats in straight code, wherever the address mode has nothing to do but clamp. */
#pragma once

#include "texels.h"

enum { FARTHEST = 1 << 22 };

typedef uint32_t two_words __attribute__((ext_vector_type(2)));

/* Along one axis: the two texels, and the weight of the second. */
struct neighbours {
    uint32_t index[2];
    float weight;
    bool is_found;
};

INLINED struct neighbours neighbours_of(struct axis axis, bool linear, float x, int32_t offset) {
    x = __builtin_fmaf(-axis.repeats, __builtin_floorf(x), x) * axis.scale;
    bool is_near = __builtin_fabsf(x) <= FARTHEST * (float)WHOLE;
    x = is_near ? x : 0;
    int32_t fixed = linear ? (int32_t)__builtin_rintf(x) - WHOLE / 2 : (int32_t)__builtin_floorf(x);
    int32_t first = (fixed >> FRACTION_BITS) + offset;
    return (struct neighbours){
        {at_most(first > 0 ? first : 0, axis.last), at_most(first < 0 ? 0 : first + 1, axis.last)},
        (float)(fixed & (WHOLE - 1)) / WHOLE,
        is_near & ((uint32_t)first <= axis.reach)};
}

/* The size is tested once, so that all the reads are under way together. */
INLINED void read_corners(IMAGE image, const struct neighbours *axes, int corners, colour *texels) {
#define READ(Type, ...)                                                                                      \
    _Pragma("unroll") for (int corner = 0; corner < corners; corner++) {                                     \
        GLOBAL const uint8_t *row =                                                                          \
            row_start(image->levels, axes[1].index[corner >> 1 & 1], axes[2].index[corner >> 2]);            \
        Type texel = ((GLOBAL const Type *)row)[axes[0].index[corner & 1]];                                  \
        texels[corner] = (colour){__VA_ARGS__};                                                              \
    }
    uint32_t bytes = image->format.bytes;
    if (bytes & 4) {
        READ(uint32_t, texel)
    } else if (bytes & 16) {
        READ(colour, texel.x, texel.y, texel.z, texel.w)
    } else if (bytes & 8) {
        READ(two_words, texel.x, texel.y)
    } else if (bytes & 2) {
        READ(uint16_t, texel)
    } else {
        READ(uint8_t, texel)
    }
#undef READ
}

INLINED colour narrow_codes(IMAGE image, colour texel) {
    uint32_t bits = image->format.channel_bits;
    colour words = {texel.x, texel.x, bits == 8 ? texel.x : texel.y, bits == 8 ? texel.x : texel.y};
    return words >> ((colour){0, 1, 2, 3} * bits & 31) & largest_unsigned(bits);
}

INLINED float4 from_halves(colour texel) {
    typedef _Float16 half4 __attribute__((ext_vector_type(4)));
    return __builtin_convertvector(__builtin_bit_cast(half4, texel.xy), float4);
}

/* One correction makes the quotient exact. */
INLINED float4 normalised(IMAGE image, float4 codes) {
    bool are_bytes = image->format.channel_bits == 8;
    float4 largest = are_bytes ? 255.f : 65535.f, inverse = are_bytes ? 1 / 255.f : 1 / 65535.f;
    float4 guess = codes * inverse;
    return __builtin_elementwise_fma(__builtin_elementwise_fma(-guess, largest, codes), inverse, guess);
}

INLINED colour blend(IMAGE image, const struct neighbours *axes, int corners) {
    colour texels[8];
    read_corners(image, axes, corners, texels);
    float4 sum;
#define SUM(value)                                                                                           \
    _Pragma("unroll") for (int corner = 0; corner < corners; corner++) {                                     \
        float weight = 1;                                                                                    \
        _Pragma("unroll") for (int axis = 0; 1 << axis < corners; axis++) weight *=                          \
            corner >> axis & 1 ? axes[axis].weight : 1 - axes[axis].weight;                                  \
        colour texel = texels[corner];                                                                       \
        sum = corners == 1 ? (value) : corner ? sum + weight * (value) : weight * (value);                   \
    }
    if (image->format.channel_bits == 32) {
        SUM((float4)texel)
    } else if (image->format.encoding == FLOATING) {
        SUM(from_halves(texel))
    } else if (corners == 1 && image->format.encoding == UNSIGNED) {
        return narrow_codes(image, *texels);
    } else {
        SUM(__builtin_convertvector(narrow_codes(image, texel), float4))
        sum = normalised(image, sum);
    }
#undef SUM
    return (colour)sum;
}

INLINED bool filter_commonly(IMAGE image, int dimensions, bool linear, uint32_t layer, float4 at, int4 offset,
                             colour *result) {
    struct neighbours axes[3] = {[2] = {{layer_of(image, layer)}}};
    bool is_found = true;
#pragma unroll
    for (int axis = 0; axis < dimensions; axis++) {
        axes[axis] = neighbours_of(image->axes[axis], linear, at[axis], offset[axis]);
        is_found &= axes[axis].is_found;
    }
    /* The indices are clamped, so every lane may read, and none has to branch. */
    float4 sum = (float4)(*result = blend(image, axes, linear ? 1 << dimensions : 1));
    /* An infinity with no weight may have spoilt the sum. */
    return is_found & !(linear && __builtin_isunordered(sum.x, sum.y) | __builtin_isunordered(sum.z, sum.w));
}

/* False where the general routine is needed. */
INLINED bool sample_commonly(IMAGE image, int dimensions, uint32_t layer, float4 at, int4 offset,
                             colour *result) {
    if (!(image->flags & COMMON_1D << (dimensions - 1)))
        return false;
    return image->flags & LINEAR_FILTER
               ? filter_commonly(image, dimensions, true, layer, at, offset, result)
               : filter_commonly(image, dimensions, false, layer, at, offset, result);
}
