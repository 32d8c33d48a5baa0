#include "interpreter.h"

#include <stdio.h>
#include <xmmintrin.h>

#include "checks/strict.h"
#include "decode/code.h"
#include "settings.h"
#include "wave/counts.h"

// The host rounds to nearest, except during an instruction that obeys another mode.
static void run_with_rounding(struct wave *wave, const struct instruction *in) {
    static const u32 host_modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_UP, _MM_ROUND_DOWN, _MM_ROUND_TOWARD_ZERO};
    const struct operation *operation = in->operation;
    bool as_f32 = operation->flags & ROUNDS && operation->result == F32;
    _MM_SET_ROUNDING_MODE(host_modes[field(wave->mode, as_f32 ? 0 : 2, 2)]);
    in->run(wave, in);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
}

static void trace(const struct wave *wave, const struct instruction *in) {
    char text[200] = "?", result[40] = "";
    if (in->mnemonic)
        describe_instruction(in, wave->size, text, sizeof text);
    u32 exec = wave->sgpr[SGPR_EXEC];
    if (in->result.kind == VGPR && exec)
        snprintf(result, sizeof result, " -> %08x", wave->vgpr[in->result.index][__builtin_ctz(exec)]);
    else if (in->result.kind == SGPR)
        snprintf(result, sizeof result, " -> %08x", wave->sgpr[in->result.index]);
    report("%lu.%u %+5ld exec %08lx  %s%s", wave->group->number, wave->number,
           in->address - wave->group->dispatch->entry->address, wave_mask(wave, SGPR_EXEC), text, result);
}

// M0 holds an offset, and a bit for each source and for the result that it applies to.
static const struct instruction *with_indexed_registers(struct wave *wave, const struct instruction *in,
                                                        struct instruction *moved) {
    if (in->part_count || in->operation->flags & MATRIX)
        wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "this instruction cannot index its registers");
    *moved = *in;
    u32 m0 = wave->sgpr[SGPR_M0];
    for (int i = 0; i < 4; i++) {
        struct operand *operand = i < 3 ? &moved->sources[i] : &moved->result;
        if (operand->kind != VGPR || !field(m0, 12 + i, 1))
            continue;
        // Out of range, the hardware reads the first register and writes nothing.
        operand->index += field(m0, 0, 8);
        if (operand->index + register_count(operand->type, 0) > wave->group->dispatch->vgprs)
            operand->index = i < 3 ? 0 : VGPR_SPARE;
    }
    return moved;
}

static void run_block_with_care(struct wave *wave, const struct block *block) {
    for (unsigned i = 0; i < block->count; i++) {
        const struct instruction *in = &block->instructions[i];
        struct instruction moved;
        if (wave->mode & MODE_INDEXED && in->unit == UNIT_VECTOR)
            in = with_indexed_registers(wave, in, &moved);
        if (wave->scoreboard)
            check_hazards(wave, in);
        if (wave->mode & MODE_ROUNDING && in->operation->flags & (ROUNDS | ROUNDS_AS_F64))
            run_with_rounding(wave, in);
        else
            in->run(wave, in);
        if (wave->scoreboard)
            note_results(wave, in);
        if (settings.count)
            count_instruction(wave, in);
        if (settings.trace)
            trace(wave, in);
    }
}

static struct block *next_block(struct wave *wave, struct block *block) {
    _Atomic(struct block *) *successor = &block->successors[wave->pc != block->end];
    struct block *next = atomic_load_explicit(successor, memory_order_acquire);
    if (UNLIKELY(!next || next->address != wave->pc)) {
        next = find_block(wave->group->dispatch->launch.code, wave->pc, wave->size);
        atomic_store_explicit(successor, next, memory_order_release);
    }
    return next;
}

static _Noreturn void lacks_registers(struct wave *wave, char bank, unsigned used, unsigned given) {
    wave_fault(wave, NULL, FAULT_OTHER, 0, "the code uses %c%u, but its descriptor asks for %u registers",
               bank, used - 1, given);
}

// A wave that turns from reading LDS to writing it, or back, first lets the others come as far.
static bool stops_before(struct wave *wave, u8 touched) {
    if (touched & WRITES_GLOBAL) {
        wave->state = BEFORE_STORE;
        return true;
    }
    if (wave->lds_phase)
        wave->state = GIVING_WAY;
    wave->lds_phase = touched;
    return wave->state == GIVING_WAY;
}

void run_wave(struct wave *wave, unsigned steps) {
    struct block *block = wave->block;
    unsigned vgprs = wave->group->dispatch->vgprs, agprs = wave->group->dispatch->agprs;
    bool watched = settings.strict || settings.trace || settings.count;
    u64 last_step = wave->steps + steps;
    wave->polls = 0;
    u8 heeded = wave->group->heeded;
    do {
        u8 touched = block->touched & heeded;
        if (UNLIKELY(touched & ~wave->lds_phase) && stops_before(wave, touched))
            break;
        if (UNLIKELY(block->vgprs > vgprs))
            lacks_registers(wave, 'v', block->vgprs, vgprs);
        if (UNLIKELY(block->agprs > agprs))
            lacks_registers(wave, 'a', block->agprs, agprs);
        wave->pc = block->end;
        const struct instruction *in = block->instructions, *end = in + block->count;
        if (watched || wave->mode & (MODE_ROUNDING | MODE_INDEXED))
            run_block_with_care(wave, block);
        else
            for (; in < end; in++)
                in->run(wave, in);
        wave->steps += block->count;
        if (wave->state == ENDED)
            return;
        block = next_block(wave, block);
    } while (wave->state == RUNNING && wave->steps < last_step && wave->polls < POLLS_PER_SLICE);
    wave->block = block;
    if (wave->steps > settings.steps)
        wave_fault(wave, NULL, FAULT_OTHER, 0, "step limit: a wave ran more than %lu instructions",
                   settings.steps);
}
