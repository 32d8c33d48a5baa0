/* Addressing and formatting for surfaces, and what `txq` and `suq` answer. */
#include "texels.h"

enum edge { EDGE_TRAP, EDGE_CLAMP, EDGE_ZERO };

/* Where `size` bytes lie, with x counted in `unit` bytes. Null means that they
 * are to be passed over. */
GLOBAL uint8_t *redwarp_locate(TRAILER trailer, IMAGE image, int4 at, uint32_t unit, uint32_t size,
                               uint32_t edge) {
    LEVEL level = image->levels;
    int32_t places = level->width * image->format.bytes / size;
    if (!places && edge == EDGE_CLAMP)
        return 0;
    int4 wanted = {unit == size ? at.x : at.x >> __builtin_ctz(size), at.y, at.z};
    int4 nearest = {clamp_int(wanted.x, 0, places - 1), clamp_int(at.y, 0, level->height - 1),
                    clamp_int(at.z, 0, level->slices - 1)};
    bool is_outside = !places || nearest.x != wanted.x || nearest.y != at.y || nearest.z != at.z;
    if (is_outside && edge == EDGE_TRAP)
        stop(trailer, STOP_OUTSIDE_SURFACE);
    return is_outside && edge != EDGE_CLAMP ? 0 : row_start(level, nearest.y, nearest.z) + nearest.x * size;
}

static uint32_t encode_channel(IMAGE image, uint32_t word, uint32_t width) {
    uint32_t largest = largest_unsigned(width);
    int32_t largest_signed = largest / 2;
    float value = __builtin_bit_cast(float, word);
    float number = value == value ? value : 0;
    switch (image->format.encoding) {
    case UNSIGNED: return at_most(word, largest);
    case SIGNED: return clamp_int(word, -largest_signed - 1, largest_signed) & largest;
    case FLOATING: return width == 32 ? word : __builtin_bit_cast(uint16_t, (_Float16)value);
    case SNORM: return (int32_t)__builtin_rintf(clamp_float(number, -1, 1) * largest_signed) & largest;
    default: return __builtin_rintf(clamp_float(number, 0, 1) * largest);
    }
}

OUTLINED void redwarp_store_colour(TRAILER trailer, IMAGE image, int4 at, uint32_t edge, colour value) {
    uint32_t bytes = image->format.bytes, bits = image->format.channel_bits;
    GLOBAL uint8_t *address = redwarp_locate(trailer, image, at, bytes, bytes, edge);
    if (!address)
        return;
    uint64_t texel = 0;
    for (uint32_t channel = 0; channel < image->format.channels; channel++) {
        uint32_t code = encode_channel(image, value[channel], channel_width(image, channel));
        if (bits == 32)
            ((GLOBAL uint32_t *)address)[channel] = code;
        else
            texel |= (uint64_t)code << channel * bits;
    }
    switch (bits == 32 ? 0 : bytes) {
    case 1: *address = texel; break;
    case 2: *(GLOBAL uint16_t *)address = texel; break;
    case 4: *(GLOBAL uint32_t *)address = texel; break;
    case 8: *(GLOBAL uint64_t *)address = texel; break;
    }
}

/* PTX reports formats in OpenCL's numbers, which run through the channel widths
 * in order. */
enum {
    CL_R = 0x10b0,
    CL_RG = 0x10b2,
    CL_RGBA = 0x10b5,
    CL_SNORM_INT8 = 0x10d0,
    CL_UNORM_INT8 = 0x10d2,
    CL_SIGNED_INT8 = 0x10d7,
    CL_UNSIGNED_INT8 = 0x10da,
    CL_HALF_FLOAT = 0x10dd,
    CL_UNORM_INT_101010_2 = 0x10e0,
};

static uint32_t data_type(IMAGE image) {
    uint32_t doublings = image->format.channel_bits / 16;
    switch (image->format.encoding) {
    case UNSIGNED: return CL_UNSIGNED_INT8 + doublings;
    case SIGNED: return CL_SIGNED_INT8 + doublings;
    case UNORM: return CL_UNORM_INT8 + doublings;
    case SNORM: return CL_SNORM_INT8 + doublings;
    case FLOATING: return CL_HALF_FLOAT + doublings - 1;
    default: return CL_UNORM_INT_101010_2;
    }
}

static LEVEL level_at(IMAGE image, uint32_t detail) {
    return &image->levels[at_most(detail, image->level_count - 1)];
}

#define QUERY(name, answer)                                                                                  \
    uint32_t redwarp_query_##name(TRAILER trailer, IMAGE image, uint32_t detail) { return answer; }

QUERY(width, level_at(image, detail)->width)
QUERY(height, level_at(image, detail)->height)
QUERY(depth, image->dimensions == 3 ? level_at(image, detail)->slices : 1)
QUERY(array_size, image->layers)
QUERY(channel_data_type, data_type(image))
QUERY(channel_order, image->format.channels == 1 ? CL_R : image->format.channels == 2 ? CL_RG : CL_RGBA)
QUERY(normalized_coords, (image->flags & NORMALIZED_COORDINATES) != 0)
QUERY(filter_mode, (image->flags & LINEAR_FILTER) != 0)
QUERY(addr_mode_0, image->address_modes[0])
QUERY(addr_mode_1, image->address_modes[1])
QUERY(addr_mode_2, image->address_modes[2])
QUERY(num_mipmap_levels, image->flags &MIPMAPPED ? image->level_count : 0)
QUERY(num_samples, 0)   /* Only graphics interfaces make multisampled textures. */
QUERY(memory_layout, 0) /* A surface is always an array. */
QUERY(is_signed, image->format.encoding == SIGNED)
QUERY(is_texref, image && image->kind == DESCRIBES_TEXTURE)
QUERY(is_surfref, image && image->kind == DESCRIBES_SURFACE)
QUERY(is_samplerref, 0) /* CUDA has no separate samplers. */
