// Operations that move values between lanes. Most stay within each 32 lanes of a wave of 64.
#include <immintrin.h>

#include "lanes.h"

// results[lane] = values[from[lane] % 32]
INLINE void shuffle(const u32 *values, const u32 *from, u32 *results) {
#if VECTOR_BITS == 512
    const __m512i *halves = (const __m512i *)values;
    for (int i = 0; i < 2; i++)
        ((__m512i *)results)[i] = _mm512_permutex2var_epi32(halves[0], ((const __m512i *)from)[i], halves[1]);
#else
    EACH_LANE results[lane] = values[from[lane] % LANES];
#endif
}

// Shuffles, with zero for what comes from lanes outside `readable`. Returns the lanes that got a value.
INLINE u32 gather(const u32 *values, const u32 *from, u32 readable, u32 *results) {
    row valid;
    shuffle(values, from, results);
    EACH_LANE {
        valid[lane] = readable >> from[lane] % LANES & 1;
        results[lane] &= -valid[lane];
    }
    return ballot(valid);
}

static u32 lane_value(const struct wave *wave, const struct operand *operand, unsigned lane) {
    if (operand->kind != VGPR)
        return scalar32(wave, operand);
    return wave->registers[lane / LANES][operand->index][lane % LANES];
}

HANDLER(read_first_lane) {
    unsigned lane = __builtin_ctzg(wave_mask(wave, SGPR_EXEC), 0);
    wave->sgpr[in->result.index] = lane_value(wave, &in->sources[0], lane);
}

HANDLER(read_lane) {
    unsigned lane = lane_value(wave, &in->sources[1], 0) % wave->size;
    wave->sgpr[in->result.index] = lane_value(wave, &in->sources[0], lane);
}

HANDLER(write_lane) {
    unsigned lane = lane_value(wave, &in->sources[1], 0) % wave->size;
    wave->registers[lane / LANES][in->result.index][lane % LANES] = lane_value(wave, &in->sources[0], 0);
}

INLINE void write_permuted(struct wave *wave, const struct instruction *in, const u32 *values,
                           const u32 *from) {
    row results;
    u32 active = active_lanes(wave);
    u32 valid = gather(values, from, in->fetch_inactive ? ALL_LANES : active, results);
    write_lanes(wave->vgpr[in->result.index], results, in->bound_control ? active : active & valid);
}

// The parameter is 16 when each row of 16 lanes reads the other row.
HANDLER(permute_rows) {
    SOURCE(u32, values, 0);
    u64 selectors = lane_value(wave, &in->sources[1], 0) | (u64)lane_value(wave, &in->sources[2], 0) << 32;
    row from;
    EACH_LANE from[lane] = ((lane & 16) ^ in->operation->parameter) | (selectors >> 4 * (lane % 16) & 15);
    write_permuted(wave, in, values, from);
}

HANDLER(swap_halves) {
    if (wave->size == LANES)
        return;
    row swapped[2];
    for (unsigned half = 0; half < 2; half++)
        EACH_LANE swapped[half][lane] = lane_value(wave, &in->sources[0], (1 - half) * LANES + lane);
    for (unsigned half = 0; half < 2; half++)
        write_lanes(wave->registers[half][in->result.index], swapped[half], wave->sgpr[SGPR_EXEC + half]);
}

// Each lane names its own source, in the row that the parameter says.
HANDLER(permute_rows_by_lane) {
    SOURCE(u32, values, 0);
    SOURCE(u32, selectors, 1);
    row from;
    EACH_LANE from[lane] = ((lane & 16) ^ in->operation->parameter) | (selectors[lane] & 15);
    write_permuted(wave, in, values, from);
}

// The odd runs of the first register change places with the even runs of the second. The parameter is
// the lanes in a run.
HANDLER(swap_runs) {
    unsigned run = in->operation->parameter;
    u64 active = wave_mask(wave, SGPR_EXEC);
    for (unsigned even = 0; even < wave->size && in->sources[0].kind == VGPR; even++) {
        if (even & run)
            continue;
        unsigned odd = even + run;
        u32 *first = &wave->registers[odd / LANES][in->result.index][odd % LANES], from_first = *first;
        u32 *second = &wave->registers[even / LANES][in->sources[0].index][even % LANES];
        if (active >> odd & 1)
            *first = *second;
        if (active >> even & 1)
            *second = from_first;
    }
}

// Like `gather`, from any lane of the wave to those of one half.
static u32 gather_from_wave(const struct wave *wave, unsigned index, const u32 *from, u32 *results) {
    row upper, is_upper;
    u32 valid = gather(wave->registers[0][index], from, wave->sgpr[SGPR_EXEC], results);
    if (wave->size == LANES)
        return valid;
    u32 valid_upper = gather(wave->registers[1][index], from, wave->sgpr[SGPR_EXEC + 1], upper);
    EACH_LANE is_upper[lane] = from[lane] & LANES;
    u32 chosen = ballot(is_upper);
    write_lanes(results, upper, chosen);
    return (valid & ~chosen) | (valid_upper & chosen);
}

INLINE void gather_for_dpp(struct wave *wave, const struct instruction *in, unsigned half) {
    const struct dpp *dpp = in->dpp;
    u32 active = wave->sgpr[SGPR_EXEC + half], in_range = dpp->in_range >> LANES * half, valid = 0;
    row from;
    EACH_LANE from[lane] = dpp->source_lane[LANES * half + lane];
    for (unsigned i = 0; i < register_count(in->result.type, 0); i++) {
        u32 *results = wave->registers[half][in->result.index + i];
        unsigned index = in->sources[0].index + i;
        valid = dpp->crosses_halves ? gather_from_wave(wave, index, from, results)
                                    : gather(wave->registers[half][index], from,
                                             in->fetch_inactive ? ALL_LANES : active, results);
        write_lanes(results, (row){}, ~in_range);
    }
    wave->sgpr[SGPR_DPP_EXEC + half] =
        active & dpp->rows_and_banks >> LANES * half & (in->bound_control ? ALL_LANES : valid & in_range);
}

// Gathers the first source of the next part, and switches off the lanes that DPP keeps from writing.
// The upper half's source is gathered before the lower half can overwrite it.
HANDLER(begin_dpp) {
    if (wave->half == 0)
        for (unsigned half = 0; half < wave->size / LANES; half++)
            gather_for_dpp(wave, in, half);
    wave->exec_index = SGPR_DPP_EXEC + wave->half;
}

static void end_dpp(struct wave *wave, const struct instruction *) { select_half(wave, wave->half); }

static void begin_one_lane(struct wave *wave, const struct instruction *) {
    wave->sgpr[wave->exec_index = SGPR_DPP_EXEC] = 1;
}

HANDLER(end_one_lane) {
    wave->sgpr[in->result.index] = wave->vgpr[in->sources[0].index][0];
    select_half(wave, 0);
}

INLINE void gather_active(struct wave *wave, const struct instruction *in, const u32 *values,
                          const u32 *from) {
    row results;
    gather(values, from, active_lanes(wave), results);
    write_lanes(wave->vgpr[in->result.index], results, active_lanes(wave));
}

HANDLER(permute_backward) {
    const u32 *addresses = wave->vgpr[in->sources[ADDRESS].index];
    row from;
    EACH_LANE from[lane] = (addresses[lane] + in->immediate) / 4;
    gather_active(wave, in, wave->vgpr[in->sources[DATA].index], from);
}

HANDLER(permute_forward) {
    const u32 *addresses = wave->vgpr[in->sources[ADDRESS].index],
              *values = wave->vgpr[in->sources[DATA].index];
    row results = {};
    EACH_LANE_IN(active_lanes(wave))
    results[(addresses[lane] + in->immediate) / 4 % LANES] = values[lane];
    write_lanes(wave->vgpr[in->result.index], results, active_lanes(wave));
}

static void write_wave(struct wave *wave, const struct instruction *in, const row *results) {
    for (unsigned half = 0; half < wave->size / LANES; half++)
        write_lanes(wave->registers[half][in->result.index], results[half], wave->sgpr[SGPR_EXEC + half]);
}

// On GCN and RDNA4, the permutations reach all lanes of a wave of 64.
HANDLER(permute_wave_backward) {
    row from, results[2];
    for (unsigned half = 0; half < wave->size / LANES; half++) {
        EACH_LANE from[lane] = (wave->registers[half][in->sources[ADDRESS].index][lane] + in->immediate) / 4;
        gather_from_wave(wave, in->sources[DATA].index, from, results[half]);
    }
    write_wave(wave, in, results);
}

HANDLER(permute_wave_forward) {
    row results[2] = {};
    for (u64 left = wave_mask(wave, SGPR_EXEC); left; left &= left - 1) {
        unsigned lane = __builtin_ctzg(left);
        unsigned to = (lane_value(wave, &in->sources[ADDRESS], lane) + in->immediate) / 4 % wave->size;
        results[to / LANES][to % LANES] = lane_value(wave, &in->sources[DATA], lane);
    }
    write_wave(wave, in, results);
}

INLINE u32 swizzled_lane(u32 pattern, u32 lane) {
    u32 mask = field(pattern, 0, 5), second = field(pattern, 5, 5);
    if (pattern >= 0xe000) // for FFTs
        return __builtin_bitreverse32(lane) >> 27 >> __builtin_popcount(mask) | (lane & mask);
    if (pattern >= 0xc000) // rotation
        return (lane & mask) | ((field(pattern, 10, 1) ? lane - second : lane + second) & ~mask);
    if (pattern >= 0x8000) // within four lanes
        return (lane & ~3) | field(pattern, 2 * (lane & 3), 2);
    return ((lane & mask) | second) ^ field(pattern, 10, 5);
}

HANDLER(swizzle) {
    row from;
    EACH_LANE from[lane] = swizzled_lane(in->immediate, lane);
    gather_active(wave, in, wave->vgpr[in->sources[ADDRESS].index], from);
}

const struct operation VARIANT(cross_lane_operations)[] = {
    ROW1("v_readfirstlane_b32", read_first_lane, B32, WHOLE_WAVE | SCALAR_RESULT),
    ROW2("v_readlane_b32", read_lane, B32, WHOLE_WAVE | SCALAR_RESULT),
    ROW2("v_writelane_b32", write_lane, B32, WHOLE_WAVE),
    ROW3("v_permlane16_b32", permute_rows, B32, SELECTS_LANES, .parameter = 0),
    ROW3("v_permlanex16_b32", permute_rows, B32, SELECTS_LANES, .parameter = 16),
    ROW1("v_permlane64_b32", swap_halves, B32, WHOLE_WAVE),
    ROW2("v_permlane16_var_b32", permute_rows_by_lane, B32, SELECTS_LANES, .parameter = 0),
    ROW2("v_permlanex16_var_b32", permute_rows_by_lane, B32, SELECTS_LANES, .parameter = 16),
    ROW1("v_permlane16_swap_b32", swap_runs, B32, WHOLE_WAVE, .parameter = 16),
    ROW1("v_permlane32_swap_b32", swap_runs, B32, WHOLE_WAVE, .parameter = 32),
    {"one_lane_begin", begin_one_lane},
    ROW1("one_lane_end", end_one_lane, B32),
    ROW1("dpp_begin", begin_dpp, B32),
    {"dpp_end", end_dpp},
    ROW2("ds_bpermute_b32", permute_backward, B32),
    ROW2("ds_permute_b32", permute_forward, B32),
    ROW2("wave_bpermute_b32", permute_wave_backward, B32, WHOLE_WAVE),
    ROW2("wave_permute_b32", permute_wave_forward, B32, WHOLE_WAVE),
    ROW1("ds_swizzle_b32", swizzle, B32),
    {},
};
