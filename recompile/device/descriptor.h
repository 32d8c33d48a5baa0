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
    /* One for each number of dimensions: the format is a common one, and `axes` are filled in. */
    COMMON_1D = 64,
    COMMON_2D = 128,
    COMMON_3D = 256,
};

/* What a channel's bits stand for. Only UNSIGNED and SIGNED are read as integers. */
enum encoding { UNSIGNED, SIGNED, UNORM, SNORM, FLOATING, UNORM_10_10_10_2 };

/* Numbered as `txq` reports them. */
enum address_mode { WRAP = 0, MIRROR = 1, CLAMP = 3, BORDER = 4 };

enum { MAX_LEVELS = 18, LEVELS_BESIDE_AXES = 16, CUBE_FACES = 6 };
/* Places between texels, and between levels, have 8 fractional bits. */
enum { FRACTION_BITS = 8, WHOLE = 1 << FRACTION_BITS };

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

/* What the sampler and the first level come to, along one axis. */
struct axis {
    float repeats;  /* 1 where coordinates wrap, or else 0 */
    float scale;    /* to fractions of a texel */
    uint32_t reach; /* The greatest first texel that needs no address mode but clamping */
    uint32_t last;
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
    union {
        struct level levels[MAX_LEVELS];
        struct {
            struct level finer_levels[LEVELS_BESIDE_AXES];
            struct axis axes[3];
        };
    };
};
_Static_assert(sizeof(struct descriptor) == 656, "the descriptor's layout");
