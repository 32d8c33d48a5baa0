/* Texture sampling in software. Unused coordinates, offsets and gradients are
 * passed as zero. */
#include "common_textures.h"
#include "cubes.h"

/* An instruction's geometry is its number of dimensions, or this. */
enum { CUBE = 0 };

/* Where to sample, whichever the level. */
struct lookup {
    uint32_t dimensions;
    uint32_t slice;
    bool normalized;
    float4 at;
    int4 offset;
};

/* The texels around a place: the first, and the weight of the next one along
 * each axis. */
struct footprint {
    int4 first;
    float4 weight;
};

INLINED struct lookup look_up(IMAGE image, uint32_t geometry, uint32_t layer, float4 at, int4 offset) {
    layer = layer_of(image, layer);
    /* Machine code samples a 1D texture as a 2D one, and the rest is ignored. */
    if (geometry != CUBE)
        return (struct lookup){at_most(geometry, image->dimensions), layer,
                               image->flags & NORMALIZED_COORDINATES, at, offset};
    uint32_t face = face_towards(at);
    return (struct lookup){2, layer * CUBE_FACES + face, true, place_on_face(face, at), offset};
}

/* A coordinate in texels. Whole repeats go first, so that they cost no
 * precision. */
static float in_texels(float x, uint32_t size, uint32_t mode, bool normalized) {
    if (mode == WRAP)
        x -= __builtin_floorf(x);
    else if (mode == MIRROR)
        x -= 2 * __builtin_floorf(x / 2);
    x = normalized ? x * size : x;
    return x == x ? clamp_float(x, -FARTHEST, FARTHEST) : 0;
}

INLINED struct footprint footprint_of(IMAGE image, LEVEL level, struct lookup lookup, bool linear) {
    struct footprint footprint = {{0, 0, lookup.slice, 0}, 0};
    int4 size = {level->width, level->height, level->slices, 0};
    for (uint32_t axis = 0; axis < lookup.dimensions; axis++) {
        float x = in_texels(lookup.at[axis], size[axis], image->address_modes[axis], lookup.normalized);
        /* A texel's centre is half a unit past its index. */
        int32_t fixed =
            linear ? (int32_t)__builtin_rintf(x * WHOLE) - WHOLE / 2 : (int32_t)__builtin_floorf(x) * WHOLE;
        footprint.first[axis] = (fixed >> FRACTION_BITS) + lookup.offset[axis];
        footprint.weight[axis] = (float)(fixed & (WHOLE - 1)) / WHOLE;
    }
    return footprint;
}

/* With BORDER, the index stays outside. */
INLINED int32_t addressed(int32_t index, int32_t size, uint32_t mode) {
    if ((uint32_t)index < (uint32_t)size || mode == BORDER)
        return index;
    if (mode == CLAMP)
        return clamp_int(index, 0, size - 1);
    int32_t period = mode == MIRROR ? 2 * size : size, phase = index % period;
    phase += phase < 0 ? period : 0;
    return phase < size ? phase : period - 1 - phase;
}

/* The loops here and below have one call each, which keeps the code small. A
 * lone texel may hold integers, so it is returned as it is. */
INLINED colour read_anywhere(IMAGE image, LEVEL level, int4 at) {
    bool is_on_seam = image->flags & SEAMLESS && !is_inside(level, at) && (uint32_t)at.z < level->slices;
    if (!is_inside(level, at) && !is_on_seam) {
        at.x = addressed(at.x, level->width, image->address_modes[0]);
        at.y = addressed(at.y, level->height, image->address_modes[1]);
        at.z = addressed(at.z, level->slices, image->address_modes[2]);
        if (!is_inside(level, at))
            return (colour){image->border[0], image->border[1], image->border[2], image->border[3]};
    }
    /* Only three texels meet at a corner of a cube, so the fourth is their mean.
     */
    int32_t count = is_on_seam && is_past_corner(level, at) ? 3 : 1;
    float4 sum = 0;
#pragma nounroll
    for (int32_t which = 0; which < count; which++) {
        int4 place = count == 1 ? at : around_corner(level, at, which);
        colour texel = read_texel(image, level, is_on_seam ? across_edge(level, place) : place);
        if (count == 1)
            return texel;
        sum += (float4)texel * (1.0f / 3);
    }
    return (colour)sum;
}

INLINED colour sample_level(IMAGE image, LEVEL level, struct lookup lookup) {
    struct footprint footprint = footprint_of(image, level, lookup, image->flags & LINEAR_FILTER);
    float4 sum = 0;
#pragma nounroll
    for (int32_t corner = 0; corner < 1 << lookup.dimensions; corner++) {
        int4 step = {corner & 1, corner >> 1 & 1, corner >> 2, 0};
        float weight = (step.x ? footprint.weight.x : 1 - footprint.weight.x) *
                       (step.y ? footprint.weight.y : 1 - footprint.weight.y) *
                       (step.z ? footprint.weight.z : 1 - footprint.weight.z);
        /* An infinity beside a texel's centre must not spoil it. */
        if (weight == 0)
            continue;
        colour texel = read_anywhere(image, level, footprint.first + step);
        if (weight == 1)
            return texel;
        sum += weight * (float4)texel;
    }
    return (colour)sum;
}

INLINED colour sample_levels(IMAGE image, struct lookup lookup, float detail) {
    detail = clamp_float(detail + image->level_bias, image->min_level, image->max_level);
    uint32_t fixed = __builtin_rintf(clamp_float(detail, 0, image->level_count - 1) * WHOLE);
    if (!(image->flags & LINEAR_BETWEEN_LEVELS))
        fixed = (fixed + WHOLE / 2) & -WHOLE;
    float coarser_weight = (float)(fixed % WHOLE) / WHOLE;
    float4 sum = 0;
#pragma nounroll
    for (uint32_t coarser = 0; coarser < 2; coarser++) {
        colour sample = sample_level(image, &image->levels[fixed / WHOLE + coarser], lookup);
        if (coarser_weight == 0)
            return sample;
        sum += (coarser ? coarser_weight : 1 - coarser_weight) * (float4)sample;
    }
    return (colour)sum;
}

OUTLINED colour redwarp_sample_base(TRAILER trailer, IMAGE image, uint32_t geometry, uint32_t layer,
                                    float4 at, int4 offset) {
    return sample_level(image, image->levels, look_up(image, geometry, layer, at, offset));
}

/* Inside the kernel a handle is usually a scalar, and channels that nobody reads cost nothing. */
#define SAMPLERS(dimensions)                                                                                 \
    __attribute__((always_inline)) colour redwarp_sample_##dimensions##d_in_place(                           \
        TRAILER trailer, IMAGE image, uint32_t geometry, uint32_t layer, float4 at, int4 offset) {           \
        colour result;                                                                                       \
        if (sample_commonly(image, dimensions, layer, at, offset, &result))                                  \
            return result;                                                                                   \
        return redwarp_sample_base(trailer, image, geometry, layer, at, offset);                             \
    }                                                                                                        \
    OUTLINED colour redwarp_sample_##dimensions##d(TRAILER trailer, IMAGE image, uint32_t geometry,          \
                                                   uint32_t layer, float4 at, int4 offset) {                 \
        colour result;                                                                                       \
        if (sample_commonly(image, dimensions, layer, at, offset, &result))                                  \
            return result;                                                                                   \
        return sample_level(image, image->levels, look_up(image, geometry, layer, at, offset));              \
    }
SAMPLERS(1)
SAMPLERS(2)
SAMPLERS(3)

OUTLINED colour redwarp_sample_level(TRAILER trailer, IMAGE image, uint32_t geometry, uint32_t layer,
                                     float4 at, int4 offset, float detail) {
    return sample_levels(image, look_up(image, geometry, layer, at, offset), detail);
}

static float length_in_texels(IMAGE image, struct lookup lookup, float4 step) {
    if (lookup.normalized)
        step *= (float4){image->levels->width, image->levels->height, image->levels->slices, 0};
    return __builtin_sqrtf(step.x * step.x + step.y * step.y + step.z * step.z);
}

/* An anisotropic filter takes several finer samples along the longer gradient.
 */
OUTLINED colour redwarp_sample_grad(TRAILER trailer, IMAGE image, uint32_t geometry, uint32_t layer,
                                    float4 at, int4 offset, float4 dx, float4 dy) {
    struct lookup lookup = look_up(image, geometry, layer, at, offset);
    if (geometry == CUBE) {
        dx = slope_on_face(lookup.slice % CUBE_FACES, at, dx);
        dy = slope_on_face(lookup.slice % CUBE_FACES, at, dy);
        dx.z = dy.z = 0;
    }
    float across = length_in_texels(image, lookup, dx), down = length_in_texels(image, lookup, dy);
    float longer = __builtin_fmaxf(across, down), shorter = __builtin_fmaxf(__builtin_fminf(across, down), 1);
    float count = clamp_float(__builtin_ceilf(longer / shorter), 1, image->max_anisotropy);
    float detail = __builtin_amdgcn_logf(longer / count);
    float4 centre = lookup.at, sum = 0;
    for (float number = 0; number < count; number++) {
        if (count > 1)
            lookup.at = centre + (across > down ? dx : dy) * ((number + 0.5f) / count - 0.5f);
        colour sample = sample_levels(image, lookup, detail);
        if (count == 1)
            return sample;
        sum += (float4)sample;
    }
    return (colour)(sum / count);
}

/* One channel of the four texels that a linear filter would blend,
 * anticlockwise from the lower left. */
OUTLINED colour redwarp_gather(TRAILER trailer, IMAGE image, uint32_t geometry, uint32_t layer, float4 at,
                               int4 offset, uint32_t channel) {
    int4 first = footprint_of(image, image->levels, look_up(image, geometry, layer, at, offset), true).first;
    colour result = 0;
#pragma nounroll
    for (int32_t corner = 0; corner < 4; corner++) {
        int4 step = {corner == 1 || corner == 2, corner < 2, 0, 0};
        result[corner] = read_anywhere(image, image->levels, first + step)[channel];
    }
    return result;
}

OUTLINED static colour fetch_narrow(IMAGE image, GLOBAL const uint8_t *address) {
    return decode_narrow(image, address);
}

/* Integer coordinates name a texel, with no filter or address mode. Outside the
 * texture all is zero. */
colour redwarp_fetch(TRAILER trailer, IMAGE image, uint32_t layer, int4 at, uint32_t detail) {
    LEVEL level = &image->levels[at_most(detail, image->level_count - 1)];
    at.z += layer_of(image, layer);
    if (detail >= image->level_count || !is_inside(level, at))
        return 0;
    GLOBAL const uint8_t *address = texel_address(image, level, at);
    return image->format.channel_bits < 32 ? fetch_narrow(image, address) : decode_words(image, address);
}
