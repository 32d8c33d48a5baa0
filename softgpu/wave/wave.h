// The state of a running kernel: its waves, their groups, and the threads that work on them.
#pragma once

#include <setjmp.h>

#include "address_map.h"
#include "block.h"
#include "launch.h"

// Operations work on 32 lanes. A wave of 64 runs each of them twice, once for each half.
#define LANES 32
#define MAX_GROUP_LANES 1024
typedef u32 row[LANES] __attribute__((aligned(128)));

// Fields of the MODE register.
enum {
    MODE_ROUNDING = 0xf, // two bits for f32, then two for f16 and f64
    MODE_KEEP_F32_SOURCES = 1 << 4,
    MODE_KEEP_F32_RESULTS = 1 << 5,
    MODE_KEEP_OTHER_SOURCES = 1 << 6,
    MODE_KEEP_OTHER_RESULTS = 1 << 7,
    MODE_DX10_CLAMP = 1 << 8,
    MODE_IEEE = 1 << 9,
    MODE_F16_SATURATES = 1 << 23,
    MODE_INDEXED = 1 << 27, // GCN adds M0 to the numbers of vector registers
};

enum wave_state : u8 {
    RUNNING,
    SLEEPING,
    AT_BARRIER,
    ENDED,
    GIVING_WAY,   // until the group's other waves have finished with LDS as it has
    BEFORE_STORE, // until the other groups that start with its own have come as far
};

// What a wave can wait for.
enum counter { COUNTER_LOADS, COUNTER_STORES, COUNTER_LDS, COUNTER_SCALAR };

// Tells whether a wave keeps coming back to the same state.
struct repetition {
    u64 anchor;
    u32 slices;
    bool seen_anchor, repeats;
};

struct wave {
    row *vgpr;      // of the half that is running
    u32 exec_index; // the scalar register that says which of its lanes are on
    u8 half;
    u8 size;
    u8 staging;
    enum wave_state state;
    u32 mode;
    u32 polls; // loads and atomics in this slice that may be waiting for another wave
    u32 sgpr[SGPR_COUNT];
    u64 pc;
    struct block *block; // the one at `pc`
    u64 steps;
    struct group *group;
    struct worker *worker;
    u8 *scratch; // each lane's bytes lie together
    size_t scratch_capacity;
    u8 spaces_touched; // a bit for each space that the last flat instruction reached
    bool quiets_nans;  // gfx12's minimum and maximum never return a signalling NaN
    bool polls_host;   // it reads memory that the host may yet change
    u8 lds_phase;      // how it last used LDS
    u8 near_cache;     // which of its group's
    unsigned number;   // within its group
    u64 awaited_barrier;
    struct repetition repetition;
    struct scoreboard *scoreboard;   // in strict mode
    struct weak_memory *weak_memory; // in seeded mode
    struct caches *caches;           // its group's, in both
    struct timeline *timeline;       // when it is counted
    struct wave *next;               // among the spare ones
    row registers[2][VGPR_ROWS];
};

struct group {
    struct dispatch *dispatch;
    u64 number;
    u32 id[3];
    unsigned wave_count, live_waves;
    u64 barrier;       // the number of the one that is gathering waves, from 1
    unsigned arrivals; // at that barrier
    struct wave *waves[MAX_GROUP_LANES / LANES];
    u8 *lds;
    u32 lds_bytes, lds_capacity;
    u8 heeded;       // the kinds of access before which a wave may have to stop
    bool has_waited; // waves that give way have missed a round
    struct caches *caches;
    // For naming races.
    bool is_watched, is_informed;
    unsigned accesses_watched;
    struct lds_history *history;
    struct group *next;
};

struct dispatch {
    struct launch launch;
    u64 serial; // no other launch on any queue has the same
    struct kernel_descriptor descriptor;
    struct block *entry;
    unsigned wave_size, vgprs, agprs;
    u32 scratch_bytes;
    u64 flat_scratch; // what the kernel must put in that register before it reaches scratch by it
    const u32 *preloaded_arguments;
    u32 group_counts[3];
    u64 group_total;
    unsigned capacity; // groups that the device holds at a time
    _Atomic u64 groups_started;
    // The groups that start together. Each runs up to its first store, and is parked until all have.
    // Nobody can tell that a parked group has started, so it is not resident yet.
    unsigned first_groups;
    struct group **parked; // by number, and null for one that has ended
    _Atomic u64 groups_parked, groups_resumed;
    bool is_watched; // for races
    struct first_reads *first_reads;
    atomic_uint groups_resident;
    atomic_bool failed, is_deadlocked;
    atomic_uint incoherence; // what all threads have found in their groups' caches, after a deadlock
    struct fault fault;
    unsigned helpers; // threads that have joined the one that launched it
    struct dispatch *next;
};

#define REMEMBERED_REGIONS 128

struct worker {
    jmp_buf on_fault;
    struct group *resident, *spare_groups;
    struct wave *spare_waves;
    u64 random;
    u64 map_version;
    struct region regions[REMEMBERED_REGIONS]; // by instruction: each tends to stay in one region
};

// Where the kernel is told that scratch begins, and where its own wave's does. No memory is mapped there.
#define SCRATCH_RING 0xfe0000010000ull
#define WAVE_SCRATCH_OFFSET 0x4000u
enum : u32 { BUFFER_SWIZZLED = 1u << 31, BUFFER_ADDS_LANE = 1 << 23 }; // in a descriptor's words 1 and 3

// Writes the block, the wave and the instruction, which may be null.
void describe_place(const struct wave *wave, const struct instruction *in, char *text, size_t capacity);

// Ends the whole dispatch. `in` is the instruction to blame, or null.
_Noreturn void wave_fault(struct wave *wave, const struct instruction *in, enum fault_kind kind, u64 address,
                          const char *format, ...) PRINTF_LIKE(5);

void set_mode(struct wave *wave, u32 mode);

// A wave that has polled this often in one slice gives way to the others.
#define POLLS_PER_SLICE 16

// The region that holds `size` bytes at `address`. Faults when there is none.
const struct region *look_up_region(struct wave *wave, const struct instruction *in, u64 address, u32 size,
                                    bool writes);

INLINE bool region_holds(const struct region *region, u64 address, u32 size, bool writes) {
    u64 limit = !writes ? region->readable_size : region->read_only ? 0 : region->size;
    u64 offset = address - region->start;
    return offset < limit && offset + size <= limit;
}

INLINE struct region *remembered_region(struct wave *wave, const struct instruction *in) {
    return &wave->worker->regions[in->address / 8 % REMEMBERED_REGIONS];
}

INLINE const struct region *region_for(struct wave *wave, const struct instruction *in, u64 address, u32 size,
                                       bool writes) {
    const struct region *region = remembered_region(wave, in);
    if (LIKELY(region_holds(region, address, size, writes)))
        return region;
    return look_up_region(wave, in, address, size, writes);
}

INLINE const struct target *wave_target(const struct wave *wave) {
    return wave->group->dispatch->launch.target;
}

// RDNA's workgroup-processor mode. Otherwise a group's waves share one cache and one order of requests.
INLINE bool spans_two_units(const struct dispatch *dispatch) {
    return field(dispatch->descriptor.resources1, 29, 1);
}

INLINE void select_half(struct wave *wave, unsigned half) {
    wave->half = half;
    wave->vgpr = wave->registers[half];
    wave->exec_index = SGPR_EXEC + half;
}

INLINE u32 scalar32(const struct wave *wave, const struct operand *operand) {
    return wave->sgpr[operand->index] | (u32)operand->constant;
}

INLINE u64 sgpr_pair(const struct wave *wave, unsigned index) {
    return wave->sgpr[index] | (u64)wave->sgpr[index + 1] << 32;
}

INLINE u64 scalar64(const struct wave *wave, const struct operand *operand) {
    return sgpr_pair(wave, operand->index) | operand->constant;
}

INLINE void set_sgpr_pair(struct wave *wave, unsigned index, u64 value) {
    wave->sgpr[index] = value;
    wave->sgpr[index + 1] = value >> 32;
}

// EXEC or VCC, with a bit for each lane of the whole wave.
INLINE u64 wave_mask(const struct wave *wave, unsigned index) {
    return wave->size == 64 ? sgpr_pair(wave, index) : wave->sgpr[index];
}
