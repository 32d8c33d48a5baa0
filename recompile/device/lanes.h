/* The lanes of the wave, which may hold two warps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { WARP_SIZE = 32 };

static inline uint64_t ballot(bool condition) { return __builtin_amdgcn_ballot_w64(condition); }

static inline uint32_t lane_index(void) {
    uint32_t lower = __builtin_amdgcn_mbcnt_lo(~0u, 0);
    return __builtin_amdgcn_wavefrontsize() == WARP_SIZE ? lower : __builtin_amdgcn_mbcnt_hi(~0u, lower);
}

static inline bool is_first_lane(void) { return lane_index() == (uint32_t)__builtin_ctzll(ballot(true)); }

static inline uint32_t from_first_lane(uint32_t word) { return __builtin_amdgcn_readfirstlane(word); }

static inline uint32_t from_lane(uint32_t word, uint32_t lane) {
    return __builtin_amdgcn_readlane(word, lane);
}
