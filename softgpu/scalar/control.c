// Branches, waits, barriers, modes and the hardware's own registers.
#include "checks/caches.h"
#include "checks/races.h"
#include "checks/strict.h"
#include "checks/weak_memory.h"
#include "settings.h"
#include "tables.h"
#include "wave/cycles.h"

static void do_nothing(struct wave *, const struct instruction *) {}

static u64 next_address(const struct instruction *in) { return in->address + in->size; }

#define BRANCH(name, condition)                                                                              \
    static void name(struct wave *wave, const struct instruction *in) {                                      \
        if (condition)                                                                                       \
            wave->pc = next_address(in) + 4 * (i64)in->immediate;                                            \
    }
BRANCH(branch, true)
BRANCH(branch_unless_scc, !wave->sgpr[SGPR_SCC])
BRANCH(branch_if_scc, wave->sgpr[SGPR_SCC])
BRANCH(branch_unless_vcc, !wave_mask(wave, SGPR_VCC))
BRANCH(branch_if_vcc, wave_mask(wave, SGPR_VCC))
BRANCH(branch_unless_exec, !wave_mask(wave, SGPR_EXEC))
BRANCH(branch_if_exec, wave_mask(wave, SGPR_EXEC))

static void get_pc(struct wave *wave, const struct instruction *in) {
    set_sgpr_pair(wave, in->result.index, next_address(in));
}

static void set_pc(struct wave *wave, const struct instruction *in) {
    wave->pc = scalar64(wave, &in->sources[0]) & ~3ull;
}

static void swap_pc(struct wave *wave, const struct instruction *in) {
    set_pc(wave, in);
    get_pc(wave, in);
}

static void call(struct wave *wave, const struct instruction *in) {
    branch(wave, in);
    get_pc(wave, in);
}

static void change_state(struct wave *wave, const struct instruction *in) {
    wave->state = in->operation->parameter;
}

static void trap(struct wave *wave, const struct instruction *in) {
    wave_fault(wave, in, FAULT_TRAP, 0, "trap %d", in->immediate);
}

static void signal_barrier(struct wave *wave, const struct instruction *) {
    wave->awaited_barrier = wave->group->barrier;
    wave->group->arrivals++;
}

static void wait_at_barrier(struct wave *wave, const struct instruction *) {
    if (wave->awaited_barrier == wave->group->barrier)
        wave->state = AT_BARRIER;
}

static void barrier(struct wave *wave, const struct instruction *in) {
    signal_barrier(wave, in);
    wait_at_barrier(wave, in);
}

// gfx12 numbers its barriers, and has only the group's own.
static void signal_numbered_barrier(struct wave *wave, const struct instruction *in) {
    if ((i32)scalar32(wave, &in->sources[0]) != -1)
        wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "there is no barrier but the group's");
    if (in->operation->parameter)
        wave->sgpr[SGPR_SCC] = !wave->group->arrivals;
    signal_barrier(wave, in);
}

static void wait_for(struct wave *wave, enum counter counter, unsigned outstanding) {
    if (wave->scoreboard)
        note_wait(wave, counter, outstanding);
    if (wave->timeline)
        time_wait(wave, counter, outstanding);
    if (wave->weak_memory && (counter == COUNTER_STORES || counter == COUNTER_LDS))
        release_stores(wave, counter == COUNTER_LDS, outstanding);
    // The host lets a load overtake a store. A fence's wait must not.
    if (counter == COUNTER_STORES)
        atomic_thread_fence(memory_order_seq_cst);
}

// Before gfx12, one counter serves LDS and scalar loads.
static void wait_for_lds_and_scalar(struct wave *wave, unsigned outstanding) {
    wait_for(wave, COUNTER_LDS, outstanding);
    wait_for(wave, COUNTER_SCALAR, outstanding);
}

static void wait_for_counters(struct wave *wave, const struct instruction *in) {
    wait_for(wave, COUNTER_LOADS, field(in->immediate, 10, 6));
    wait_for_lds_and_scalar(wave, field(in->immediate, 4, 6));
}

// The layout before gfx11. The parameter says that stores count as loads do, as on GCN.
static void wait_for_split_counters(struct wave *wave, const struct instruction *in) {
    unsigned outstanding = field(in->immediate, 0, 4) | field(in->immediate, 14, 2) << 4;
    wait_for(wave, COUNTER_LOADS, outstanding);
    if (in->operation->parameter && !outstanding)
        wait_for(wave, COUNTER_STORES, 0);
    wait_for_lds_and_scalar(wave, field(in->immediate, 8, 6));
}

static void wait_by_register(struct wave *wave, const struct instruction *in) {
    unsigned outstanding = field(scalar32(wave, &in->sources[0]) + in->immediate, 0, 6);
    if (in->operation->parameter == COUNTER_LDS)
        wait_for_lds_and_scalar(wave, outstanding);
    else
        wait_for(wave, in->operation->parameter, outstanding);
}

static void wait_for_one_counter(struct wave *wave, const struct instruction *in) {
    wait_for(wave, in->operation->parameter, field(in->immediate, 0, 6));
}

static void wait_for_one_counter_and_lds(struct wave *wave, const struct instruction *in) {
    wait_for(wave, in->operation->parameter, field(in->immediate, 8, 6));
    wait_for(wave, COUNTER_LDS, field(in->immediate, 0, 6));
}

static void wait_for_alu(struct wave *wave, const struct instruction *in) {
    if (wave->scoreboard && field(in->immediate, 12, 4) == 0)
        note_wait_for_alu(wave);
}

static void wait_for_everything(struct wave *wave, const struct instruction *in) {
    for (enum counter counter = 0; counter <= COUNTER_SCALAR; counter++)
        wait_for(wave, counter, 0);
    wait_for_alu(wave, in);
}

// The parameter names the caches. Without one, the instruction's scope does.
static void invalidate(struct wave *wave, const struct instruction *in) {
    u8 caches = in->operation->parameter ?: in->caches;
    if (wave->caches)
        invalidate_caches(wave, caches);
    if (wave->group->is_watched && caches & FAR_CACHE)
        note_acquire(wave);
}

static void invalidate_as_load(struct wave *wave, const struct instruction *in) {
    if (wave->scoreboard)
        note_load(wave);
    invalidate(wave, in);
}

static void write_back(struct wave *wave, const struct instruction *in) {
    if (wave->caches && in->caches)
        write_back_caches(wave->caches);
}

static u32 replace_field(u32 word, unsigned first, unsigned width, u32 value) {
    u32 mask = ((1ull << width) - 1) << first;
    return (word & ~mask) | (value << first & mask);
}

static void set_mode_field(struct wave *wave, const struct instruction *in) {
    set_mode(wave, replace_field(wave->mode, in->operation->parameter, 4, in->immediate));
}

// GCN indexes vector registers by a mode. M0 holds the offset, and the operands that it applies to.
static void set_index(struct wave *wave, const struct instruction *in) {
    wave->sgpr[SGPR_M0] = replace_field(wave->sgpr[SGPR_M0], 0, 8, scalar32(wave, &in->sources[0]));
}

static void set_indexed_operands(struct wave *wave, const struct instruction *in) {
    wave->sgpr[SGPR_M0] = replace_field(wave->sgpr[SGPR_M0], 12, 4, in->immediate);
}

static void start_indexing(struct wave *wave, const struct instruction *in) {
    set_index(wave, in);
    set_indexed_operands(wave, in);
    wave->mode |= MODE_INDEXED;
}

static void stop_indexing(struct wave *wave, const struct instruction *) { wave->mode &= ~MODE_INDEXED; }

enum {
    HW_MODE = 1,
    HW_STATUS = 2,
    HW_TRAP_STATUS = 3,
    HW_GCN_ID = 4,
    HW_MEMORY_BASES = 15,
    HW_FLAT_SCRATCH_LOW = 20, // on CDNA3, the number of the die
    HW_FLAT_SCRATCH_HIGH = 21,
    HW_ID1 = 23,
    HW_ID2 = 24,
    HW_SHADER_CYCLES = 29,
    HW_SHADER_CYCLES_HIGH = 30,
};

// Wave slot, SIMD, and the multiprocessor as workgroup processor, shader array and shader engine.
static u32 hardware_id(const struct wave *wave) {
    u32 multiprocessor = wave->group->number % settings.multiprocessors;
    return wave->number / 4 | wave->number % 4 << 8 | multiprocessor % 16 << 10 |
           multiprocessor / 16 % 2 << 16 | multiprocessor / 32 % 8 << 18;
}

// Wave slot, SIMD, compute unit, shader array and shader engine.
static u32 gcn_hardware_id(const struct wave *wave) {
    u32 multiprocessor = wave->group->number % settings.multiprocessors;
    return wave->number / 4 | wave->number % 4 << 4 | multiprocessor % 128 << 8;
}

static bool has_register(const struct target *target, unsigned number) {
    static const struct {
        enum isa since, until;
    } spans[] = {
        [HW_MODE] = {GFX803, GFX1200},
        [HW_STATUS] = {GFX803, GFX1200},
        [HW_TRAP_STATUS] = {GFX803, GFX1150},
        [HW_GCN_ID] = {GFX803, GFX950},
        [HW_MEMORY_BASES] = {GFX900, GFX1150},
        [HW_FLAT_SCRATCH_LOW] = {GFX942, GFX1030},
        [HW_FLAT_SCRATCH_HIGH] = {GFX1010, GFX1030},
        [HW_ID1] = {GFX1010, GFX1200},
        [HW_ID2] = {GFX1010, GFX1200},
        [HW_SHADER_CYCLES] = {GFX1030, GFX1200},
        [HW_SHADER_CYCLES_HIGH] = {GFX1200, GFX1200},
    };
    return number < COUNT(spans) && target->isa >= spans[number].since && target->isa <= spans[number].until;
}

static u32 hardware_register(struct wave *wave, const struct instruction *in, unsigned number) {
    switch (has_register(wave_target(wave), number) ? number : 0) {
    case HW_MODE: return wave->mode;
    case HW_STATUS:
        return wave->sgpr[SGPR_SCC] | !wave_mask(wave, SGPR_EXEC) << 9 | !wave_mask(wave, SGPR_VCC) << 10;
    case HW_TRAP_STATUS: return 0; // floating-point exceptions are not recorded
    case HW_MEMORY_BASES: return SCRATCH_APERTURE >> 16 | LDS_APERTURE;
    case HW_ID1: return hardware_id(wave);
    case HW_ID2: return wave->group->number / settings.multiprocessors % 32 << 16;
    case HW_GCN_ID: return gcn_hardware_id(wave);
    case HW_FLAT_SCRATCH_LOW: return is_gcn(wave_target(wave)) ? 0 : wave->sgpr[SGPR_FLAT_SCRATCH];
    case HW_FLAT_SCRATCH_HIGH: return wave->sgpr[SGPR_FLAT_SCRATCH + 1];
    case HW_SHADER_CYCLES: return field(nanoseconds_now(), 0, wave_target(wave)->major == 12 ? 32 : 20);
    case HW_SHADER_CYCLES_HIGH: return nanoseconds_now() >> 32;
    default: wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "unknown hardware register %u", number);
    }
}

static void get_register(struct wave *wave, const struct instruction *in) {
    u32 value = hardware_register(wave, in, field(in->immediate, 0, 6));
    wave->sgpr[in->result.index] = field(value, field(in->immediate, 6, 5), field(in->immediate, 11, 5) + 1);
}

static void set_register(struct wave *wave, const struct instruction *in) {
    unsigned number = field(in->immediate, 0, 6);
    u32 value = scalar32(wave, &in->sources[0]);
    if (number == HW_MODE)
        set_mode(wave, replace_field(wave->mode, field(in->immediate, 6, 5), field(in->immediate, 11, 5) + 1,
                                     value));
    else if ((number & ~1) == HW_FLAT_SCRATCH_LOW && wave_target(wave)->major == 10)
        wave->sgpr[SGPR_FLAT_SCRATCH + number % 2] = value;
    else if (number != HW_TRAP_STATUS)
        wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "hardware register %u cannot be written",
                   number);
}

enum { MESSAGE_FREE_VGPRS = 3, MESSAGE_GET_REALTIME = 131 };

static void send_message(struct wave *wave, const struct instruction *in) {
    if (in->immediate != MESSAGE_FREE_VGPRS)
        wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "unknown message %d", in->immediate);
}

// Dividing 128 bits would link zig's own runtime, whose fma then displaces the C library's exact one.
static u64 steady_ticks(const struct wave *wave) {
    u64 now = nanoseconds_now(), megahertz = wave_target(wave)->clock_megahertz;
    return now / 1000 * megahertz + now % 1000 * megahertz / 1000;
}

static void ask_by_message(struct wave *wave, const struct instruction *in) {
    if (in->immediate != MESSAGE_GET_REALTIME)
        wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "unknown message %d", in->immediate);
    u64 ticks = steady_ticks(wave);
    memcpy(&wave->sgpr[in->result.index], &ticks, 4 * register_count(in->result.type, wave->size));
}

// The parameter chooses the steady clock. The shader's own counts nanoseconds here.
static void read_clock(struct wave *wave, const struct instruction *in) {
    set_sgpr_pair(wave, in->result.index, in->operation->parameter ? steady_ticks(wave) : nanoseconds_now());
}

const struct operation control_operations[] = {
    {"s_nop", do_nothing},
    {"v_nop", do_nothing, .flags = WHOLE_WAVE},
    {"s_branch", branch, .flags = ENDS_BLOCK},
    {"s_cbranch_scc0", branch_unless_scc, .flags = ENDS_BLOCK},
    {"s_cbranch_scc1", branch_if_scc, .flags = ENDS_BLOCK},
    {"s_cbranch_vccz", branch_unless_vcc, .flags = ENDS_BLOCK | READS_VCC},
    {"s_cbranch_vccnz", branch_if_vcc, .flags = ENDS_BLOCK | READS_VCC},
    {"s_cbranch_execz", branch_unless_exec, .flags = ENDS_BLOCK},
    {"s_cbranch_execnz", branch_if_exec, .flags = ENDS_BLOCK},
    {"s_getpc_b64", get_pc, B64},
    {"s_setpc_b64", set_pc, NONE, {B64}, ENDS_BLOCK | OUTLASTS_ALU},
    {"s_swappc_b64", swap_pc, B64, {B64}, ENDS_BLOCK | OUTLASTS_ALU},
    {"s_call_b64", call, B64, .flags = ENDS_BLOCK | OUTLASTS_ALU},
    {"s_endpgm", change_state, .flags = ENDS_BLOCK, .parameter = ENDED},
    {"s_barrier", barrier, .flags = ENDS_BLOCK},
    {"s_barrier_signal", signal_numbered_barrier, NONE, {B32}},
    {"s_barrier_signal_isfirst", signal_numbered_barrier, NONE, {B32}, .parameter = true},
    {"s_barrier_wait", wait_at_barrier, .flags = ENDS_BLOCK},
    {"s_sleep", change_state, .flags = ENDS_BLOCK, .parameter = SLEEPING},
    {"s_trap", trap, .flags = ENDS_BLOCK},
    {"s_waitcnt", wait_for_counters},
    {"s_waitcnt_of_gcn", wait_for_split_counters, .parameter = true},
    {"s_waitcnt_of_gfx10", wait_for_split_counters, .parameter = false},
    {"s_wait_loadcnt", wait_for_one_counter, .parameter = COUNTER_LOADS},
    {"s_wait_storecnt", wait_for_one_counter, .parameter = COUNTER_STORES},
    {"s_wait_dscnt", wait_for_one_counter, .parameter = COUNTER_LDS},
    {"s_wait_kmcnt", wait_for_one_counter, .parameter = COUNTER_SCALAR},
    {"s_wait_loadcnt_dscnt", wait_for_one_counter_and_lds, .parameter = COUNTER_LOADS},
    {"s_wait_storecnt_dscnt", wait_for_one_counter_and_lds, .parameter = COUNTER_STORES},
    {"s_waitcnt_vmcnt", wait_by_register, NONE, {B32, B32}, .parameter = COUNTER_LOADS},
    {"s_waitcnt_vscnt", wait_by_register, NONE, {B32, B32}, .parameter = COUNTER_STORES},
    {"s_waitcnt_lgkmcnt", wait_by_register, NONE, {B32, B32}, .parameter = COUNTER_LDS},
    {"s_waitcnt_depctr", wait_for_alu},
    {"s_wait_idle", wait_for_everything},
    {"buffer_gl0_inv", invalidate, .flags = OUTLASTS_ALU, .parameter = NEAR_CACHE},
    {"buffer_gl1_inv", invalidate, .flags = OUTLASTS_ALU, .parameter = FAR_CACHE},
    {"buffer_wbinvl1", invalidate, .parameter = VECTOR_CACHES},
    {"buffer_inv", invalidate},
    {"global_inv", invalidate_as_load},
    {"s_gl1_inv", invalidate, .parameter = FAR_CACHE},
    {"s_dcache_inv", invalidate, .parameter = SCALAR_CACHE},
    {"buffer_wbl2", write_back},
    {"s_set_gpr_idx_on", start_indexing, NONE, {B32}, ENDS_BLOCK},
    {"s_set_gpr_idx_off", stop_indexing},
    {"s_set_gpr_idx_idx", set_index, NONE, {B32}},
    {"s_set_gpr_idx_mode", set_indexed_operands},
    {"s_memtime", read_clock, B64, .flags = OUT_OF_ORDER, .parameter = false},
    {"s_memrealtime", read_clock, B64, .flags = OUT_OF_ORDER, .parameter = true},
    {"s_round_mode", set_mode_field, .flags = ENDS_BLOCK, .parameter = 0},
    {"s_denorm_mode", set_mode_field, .parameter = 4},
    {"s_getreg_b32", get_register, B32, {B32}},
    {"s_setreg_b32", set_register, NONE, {B32, B32}, ENDS_BLOCK},
    {"s_sendmsg", send_message},
    {"s_sendmsg_rtn_b32", ask_by_message, B32, .flags = OUT_OF_ORDER},
    {"s_sendmsg_rtn_b64", ask_by_message, B64, .flags = OUT_OF_ORDER},
    {},
};
