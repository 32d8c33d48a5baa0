/* Finding and decoding one texel. A colour is four words: floats, or integers
 * where the format has them. */
#pragma once

#include <stdbool.h>

#include "descriptor.h"
#include "runtime.h"

/* A kernel calls one copy of each large routine. Calls from there on would need
 * a stack. */
#define OUTLINED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

typedef CONSTANT const struct descriptor *IMAGE;
typedef CONSTANT const struct level *LEVEL;
typedef uint32_t colour __attribute__((ext_vector_type(4)));
typedef int32_t int4 __attribute__((ext_vector_type(4)));
typedef float float4 __attribute__((ext_vector_type(4)));

static inline int32_t clamp_int(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : value;
}

/* NaN gives `low`. */
static inline float clamp_float(float value, float low, float high) {
    return __builtin_fminf(__builtin_fmaxf(value, low), high);
}

static inline uint32_t at_most(uint32_t value, uint32_t limit) { return value < limit ? value : limit; }

static inline uint32_t bits_of(float value) { return __builtin_bit_cast(uint32_t, value); }

static inline uint32_t largest_unsigned(uint32_t bits) { return ~0u >> (32 - bits); }

static inline uint32_t channel_width(IMAGE image, uint32_t channel) {
    return image->format.encoding == UNORM_10_10_10_2 && channel == 3 ? 2 : image->format.channel_bits;
}

static inline uint32_t layer_of(IMAGE image, uint32_t layer) {
    return image->layers ? at_most(layer, image->layers - 1) : 0;
}

static inline GLOBAL uint8_t *row_start(LEVEL level, uint32_t y, uint32_t slice) {
    return (GLOBAL uint8_t *)(level->base + slice * level->slice_bytes + (uint64_t)y * level->row_bytes);
}

static inline GLOBAL uint8_t *texel_address(IMAGE image, LEVEL level, int4 at) {
    return row_start(level, at.y, at.z) + (uint64_t)(uint32_t)at.x * image->format.bytes;
}

static inline bool is_inside(LEVEL level, int4 at) {
    return (uint32_t)at.x < level->width && (uint32_t)at.y < level->height && (uint32_t)at.z < level->slices;
}

static inline float from_srgb(float value) {
    if (value <= 0.04045f)
        return value / 12.92f;
    return __builtin_amdgcn_exp2f(2.4f * __builtin_amdgcn_logf((value + 0.055f) / 1.055f));
}

INLINED uint32_t decode_channel(IMAGE image, uint64_t texel, uint32_t channel) {
    uint32_t width = channel_width(image, channel), largest = largest_unsigned(width);
    uint32_t code = (uint32_t)(texel >> channel * image->format.channel_bits) & largest;
    int32_t signed_code = (int32_t)(code << (32 - width)) >> (32 - width);
    switch (image->format.encoding) {
    case UNSIGNED: return code;
    case SIGNED: return signed_code;
    case FLOATING: return bits_of(__builtin_bit_cast(_Float16, (uint16_t)code));
    case SNORM: return bits_of(__builtin_fmaxf((float)signed_code / (float)(largest / 2), -1));
    }
    float value = (float)code / (float)largest;
    return bits_of(image->flags & SRGB && channel < 3 ? from_srgb(value) : value);
}

/* For channels of less than 32 bits. */
INLINED colour decode_narrow(IMAGE image, GLOBAL const uint8_t *address) {
    uint64_t texel;
    switch (image->format.bytes) {
    case 1: texel = *address; break;
    case 2: texel = *(GLOBAL const uint16_t *)address; break;
    case 4: texel = *(GLOBAL const uint32_t *)address; break;
    default: texel = *(GLOBAL const uint64_t *)address;
    }
    colour result = 0;
#pragma nounroll
    for (uint32_t channel = 0; channel < image->format.channels; channel++)
        result[channel] = decode_channel(image, texel, channel);
    return result;
}

INLINED colour decode_words(IMAGE image, GLOBAL const uint8_t *address) {
    GLOBAL const uint32_t *words = (GLOBAL const uint32_t *)address;
    colour result = {words[0], 0, 0, 0};
    if (image->format.channels > 1)
        result.y = words[1];
    if (image->format.channels > 2)
        result = (colour){result.x, result.y, words[2], words[3]};
    return result;
}

INLINED colour read_texel(IMAGE image, LEVEL level, int4 at) {
    GLOBAL const uint8_t *address = texel_address(image, level, at);
    return image->format.channel_bits < 32 ? decode_narrow(image, address) : decode_words(image, address);
}
