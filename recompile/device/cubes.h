/* The faces of a cubemap, in CUDA's order: +x, -x, +y, -y, +z, -z. */
#pragma once

#include "texels.h"

static inline uint32_t face_towards(float4 direction) {
    float4 size = __builtin_elementwise_abs(direction);
    if (size.z >= size.x && size.z >= size.y)
        return 4 + (direction.z < 0);
    return size.y >= size.x ? 2 + (direction.y < 0) : direction.x < 0;
}

/* A vector along the face's rows, along its columns, and out of the cube. */
static inline float4 to_face(uint32_t face, float4 v) {
    float sign = face & 1 ? -1 : 1;
    switch (face / 2) {
    case 0: return (float4){-sign * v.z, -v.y, sign * v.x, 0};
    case 1: return (float4){v.x, sign * v.z, sign * v.y, 0};
    default: return (float4){sign * v.x, -v.y, sign * v.z, 0};
    }
}

static inline float4 from_face(uint32_t face, float4 v) {
    float sign = face & 1 ? -1 : 1;
    switch (face / 2) {
    case 0: return (float4){sign * v.z, -v.y, -sign * v.x, 0};
    case 1: return (float4){v.x, sign * v.z, sign * v.y, 0};
    default: return (float4){sign * v.x, -v.y, sign * v.z, 0};
    }
}

/* The normalised coordinates at which a direction meets the face. */
static inline float4 place_on_face(uint32_t face, float4 direction) {
    float4 turned = to_face(face, direction);
    return (turned / turned.z + 1) / 2;
}

/* How that place moves with a small change of direction. */
static inline float4 slope_on_face(uint32_t face, float4 direction, float4 change) {
    float4 turned = to_face(face, direction), step = to_face(face, change);
    return (step - turned * (step.z / turned.z)) / (2 * turned.z);
}

/* Where a texel just past an edge of its face really is. */
INLINED int4 across_edge(LEVEL level, int4 at) {
    uint32_t face = (uint32_t)at.z % CUBE_FACES;
    float size = level->width;
    float4 direction = from_face(face, (float4){2 * at.x + 1 - size, 2 * at.y + 1 - size, size, 0});
    uint32_t holder = face_towards(direction);
    int4 found = __builtin_convertvector(place_on_face(holder, direction) * size, int4);
    int32_t last = level->width - 1;
    return (int4){clamp_int(found.x, 0, last), clamp_int(found.y, 0, last), at.z - face + holder};
}

static inline bool is_past_corner(LEVEL level, int4 at) {
    return (uint32_t)at.x >= level->width && (uint32_t)at.y >= level->height;
}

/* One of the three texels that meet at that corner: the face's own, then those
 * past each edge. */
static inline int4 around_corner(LEVEL level, int4 at, int32_t which) {
    int32_t last = level->width - 1;
    return (int4){which == 1 ? at.x : clamp_int(at.x, 0, last), which == 2 ? at.y : clamp_int(at.y, 0, last),
                  at.z};
}
