// The interpreter finishes each instruction at once, so a missing wait would never show in a result.
// Here every delayed result gets a ticket, and a register may be touched only once its ticket is served.
#include "strict.h"

// gfx1100 forwards a transcendental's result wrongly until this many instructions have come between.
#define TRANS_HAZARD_VALUS 6
#define TRANS_HAZARD_TRANSCENDENTALS 2

enum queue { QUEUE_LOADS, QUEUE_LDS, QUEUE_COUNT };

struct transcendental {
    u16 first_half, end_half; // of the registers that it wrote
    u64 valus_issued;
};

struct scoreboard {
    u64 issued[QUEUE_COUNT], served[QUEUE_COUNT];
    u64 tickets[QUEUE_COUNT][2 * VGPR_ROWS]; // for each half of each register
    bool any_scalar_pending, scalar_pending[SGPR_COUNT];
    u64 valus_issued;
    struct transcendental recent[TRANS_HAZARD_TRANSCENDENTALS];
};

static void clear_scalar_loads(struct scoreboard *board) {
    if (board->any_scalar_pending)
        memset(board->scalar_pending, 0, sizeof board->scalar_pending);
    board->any_scalar_pending = false;
}

void note_wait_for_alu(struct wave *wave) {
    memset(wave->scoreboard->recent, 0, sizeof wave->scoreboard->recent);
}

void reset_scoreboard(struct wave *wave) {
    struct scoreboard *board = wave->scoreboard = wave->scoreboard ?: allocate_pages(sizeof *board);
    memcpy(board->served, board->issued, sizeof board->served);
    clear_scalar_loads(board);
    note_wait_for_alu(wave);
}

void note_load(struct wave *wave) { wave->scoreboard->issued[QUEUE_LOADS]++; }

void note_wait(struct wave *wave, enum counter counter, unsigned outstanding) {
    struct scoreboard *board = wave->scoreboard;
    // Scalar loads return in any order, so only a wait for all of them proves anything.
    if (counter == COUNTER_SCALAR && outstanding == 0)
        clear_scalar_loads(board);
    if (counter != COUNTER_LOADS && counter != COUNTER_LDS)
        return;
    enum queue queue = counter == COUNTER_LOADS ? QUEUE_LOADS : QUEUE_LDS;
    if (board->issued[queue] - board->served[queue] > outstanding)
        board->served[queue] = board->issued[queue] - outstanding;
}

static const char *wait_name(const struct wave *wave, enum counter counter) {
    if (wave_target(wave)->major == 12)
        return counter == COUNTER_LOADS ? "s_wait_loadcnt"
               : counter == COUNTER_LDS ? "s_wait_dscnt"
                                        : "s_wait_kmcnt 0";
    return counter == COUNTER_LOADS ? "s_waitcnt vmcnt"
           : counter == COUNTER_LDS ? "s_waitcnt lgkmcnt"
                                    : "s_waitcnt lgkmcnt(0)";
}

static unsigned first_half(const struct operand *operand) {
    return 2 * operand->index + (is_16_bit(operand->type) && operand->high);
}

static unsigned end_half(const struct operand *operand) {
    return first_half(operand) + (is_16_bit(operand->type) ? 1 : 2 * register_count(operand->type, 0));
}

static _Noreturn void missing_wait(struct wave *wave, const struct instruction *in, char bank, unsigned index,
                                   const char *wait) {
    wave_fault(wave, in, FAULT_OTHER, 0, "missing wait: %c%u is used before %s", bank, index, wait);
}

static bool may_use(const struct instruction *in, enum queue queue) {
    return in->unit == UNIT_MEMORY &&
           (in->space == SPACE_FLAT || (in->space == SPACE_LDS) == (queue == QUEUE_LDS));
}

INLINE void check_operand(struct wave *wave, const struct instruction *in, const struct operand *operand,
                          bool is_result) {
    struct scoreboard *board = wave->scoreboard;
    if (operand->kind == SGPR && board->any_scalar_pending && operand->index < SGPR_ZERO)
        for (unsigned i = 0; i < register_count(operand->type, wave->size); i++)
            if (board->scalar_pending[operand->index + i])
                missing_wait(wave, in, 's', operand->index + i, wait_name(wave, COUNTER_SCALAR));
    if (operand->kind != VGPR)
        return;
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        // One queue's results arrive in order, so a later load may take an earlier one's register.
        if (board->issued[queue] == board->served[queue] || (is_result && may_use(in, queue)))
            continue;
        for (unsigned half = first_half(operand); half < end_half(operand); half++)
            if (board->tickets[queue][half] > board->served[queue])
                missing_wait(wave, in, half / 2 < FIRST_AGPR ? 'v' : 'a', half / 2 % VGPR_COUNT,
                             wait_name(wave, queue == QUEUE_LDS ? COUNTER_LDS : COUNTER_LOADS));
    }
    if (is_result || in->unit != UNIT_VECTOR)
        return;
    for (size_t i = 0; i < COUNT(board->recent); i++) {
        const struct transcendental *earlier = &board->recent[i];
        if (first_half(operand) < earlier->end_half && earlier->first_half < end_half(operand) &&
            board->valus_issued - earlier->valus_issued < TRANS_HAZARD_VALUS)
            missing_wait(wave, in, 'v', operand->index, "s_waitcnt_depctr, straight after a transcendental");
    }
}

static void check_part(struct wave *wave, const struct instruction *in, const struct instruction *part) {
    for (size_t i = 0; i < COUNT(part->sources); i++)
        check_operand(wave, in, &part->sources[i], false);
    check_operand(wave, in, &part->result, true);
    if (part->mask_result.kind)
        check_operand(wave, in, &part->mask_result, true);
}

void check_hazards(struct wave *wave, const struct instruction *in) {
    const struct scoreboard *board = wave->scoreboard;
    wave->spaces_touched = 0;
    bool loads_pending = memcmp(board->issued, board->served, sizeof board->issued);
    bool after_transcendental = board->valus_issued - board->recent[0].valus_issued < TRANS_HAZARD_VALUS;
    if (!board->any_scalar_pending && (in->unit == UNIT_SCALAR || (!loads_pending && !after_transcendental)))
        return;
    if (!in->part_count)
        check_part(wave, in, in);
    for (unsigned i = 0; i < in->part_count; i++)
        check_part(wave, in, &in->parts[i]);
}

static void note_memory_results(struct wave *wave, const struct instruction *in) {
    struct scoreboard *board = wave->scoreboard;
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        // Stores have a counter of their own, except in LDS and on GCN.
        if (!may_use(in, queue) || (queue == QUEUE_LOADS && !in->result.kind && !is_gcn(wave_target(wave))))
            continue;
        board->issued[queue]++;
        u8 spaces = queue == QUEUE_LDS ? 1 << SPACE_LDS : 1 << SPACE_GLOBAL | 1 << SPACE_SCRATCH;
        if (in->result.kind && (in->space != SPACE_FLAT || wave->spaces_touched & spaces))
            for (unsigned half = first_half(&in->result); half < end_half(&in->result); half++)
                board->tickets[queue][half] = board->issued[queue];
    }
}

void note_results(struct wave *wave, const struct instruction *in) {
    struct scoreboard *board = wave->scoreboard;
    u32 flags = in->operation->flags;
    if (flags & OUT_OF_ORDER) {
        memset(&board->scalar_pending[in->result.index], true, register_count(in->result.type, wave->size));
        board->any_scalar_pending = true;
    }
    if (in->unit == UNIT_MEMORY)
        note_memory_results(wave, in);
    if (in->unit == UNIT_MEMORY || flags & OUTLASTS_ALU)
        note_wait_for_alu(wave);
    board->valus_issued += in->unit == UNIT_VECTOR;
    if (flags & TRANSCENDENTAL && wave_target(wave)->features & TRANS_USE_HAZARD) {
        board->recent[1] = board->recent[0];
        board->recent[0] =
            (struct transcendental){first_half(&in->result), end_half(&in->result), board->valus_issued};
    }
}
