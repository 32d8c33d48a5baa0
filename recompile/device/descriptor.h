/* What a texture or surface object points to, as the driver writes it: docs/internals/textures.md. */
#pragma once

#include <stdint.h>

enum descriptor_kind { DESCRIBES_TEXTURE = 0x31787472, DESCRIBES_SURFACE = 0x31667372 };

enum descriptor_flags {
    NORMALIZED_COORDINATES = 1,
    LINEAR_FILTER = 2,
    LINEAR_BETWEEN_LEVELS = 4,
    SRGB = 8,
    SEAMLESS = 16,
    MIPMAPPED = 32,
};

/* What a channel's bits stand for. Only UNSIGNED and SIGNED are read as integers. */
enum encoding { UNSIGNED, SIGNED, UNORM, SNORM, FLOATING, UNORM_10_10_10_2 };

/* Numbered as `txq` reports them. */
enum address_mode { WRAP = 0, MIRROR = 1, CLAMP = 3, BORDER = 4 };

enum { MAX_LEVELS = 18, CUBE_FACES = 6 };

struct texel_format {
    uint32_t encoding;
    uint32_t channels;
    uint32_t channel_bits;
    uint32_t bytes;
};

/* One mipmap level: rows of texels, in slices. Layers and the faces of a cube are slices too. */
struct level {
    uint64_t base;
    uint64_t slice_bytes;
    uint32_t row_bytes;
    uint32_t width, height, slices;
};

struct descriptor {
    uint32_t kind;
    uint32_t flags;
    struct texel_format format;
    uint32_t dimensions; /* 3 only where the slices are a depth */
    uint32_t layers;     /* or 0 */
    uint32_t address_modes[3];
    uint32_t level_count;
    uint32_t max_anisotropy;
    float level_bias, min_level, max_level;
    uint32_t border[4];
    struct level levels[MAX_LEVELS];
};
_Static_assert(sizeof(struct descriptor) == 656, "the descriptor's layout");
