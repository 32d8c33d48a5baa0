#include "instruction.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct text {
    char *next, *end;
    unsigned wave_size;
    const char *separator;
};

static PRINTF_LIKE(2) void append(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text->next, text->end - text->next, format, arguments);
    va_end(arguments);
    text->next += MIN(length, text->end - text->next - 1);
}

static void append_register(struct text *text, const struct operand *operand) {
    unsigned index = operand->index, count = register_count(operand->type, text->wave_size);
    bool scalar = operand->kind == SGPR;
    unsigned pair = index & ~1;
    const char *pair_name = pair == SGPR_VCC            ? "vcc"
                            : pair == SGPR_EXEC         ? "exec"
                            : pair == SGPR_FLAT_SCRATCH ? "flat_scratch"
                                                        : NULL;
    if (scalar && pair_name)
        return append(text, "%s%s", pair_name, count == 2 ? "" : index & 1 ? "_hi" : "_lo");
    if (scalar && index >= SGPR_NULL)
        return append(text, "%s", index == SGPR_M0 ? "m0" : index == SGPR_SCC ? "src_scc" : "null");
    unsigned other_bank = scalar ? SGPR_TTMP : FIRST_AGPR;
    const char *bank = index < other_bank ? scalar ? "s" : "v" : scalar ? "ttmp" : "a";
    index -= index < other_bank ? 0 : other_bank;
    if (count > 1)
        append(text, "%s[%u:%u]", bank, index, index + count - 1);
    else
        append(text, "%s%u", bank, index);
}

static void append_operand(struct text *text, const struct operand *operand, bool shows_half) {
    if (!operand->kind)
        return;
    const char *bar = operand->absolute ? "|" : "";
    append(text, "%s%s%s", text->separator, operand->negate ? "-" : "", bar);
    text->separator = ", ";
    if (operand->kind == CONSTANT)
        append(text, "%#lx",
               register_count(operand->type, text->wave_size) > 1 ? operand->constant
                                                                  : (u32)operand->constant);
    else
        append_register(text, operand);
    if (shows_half && operand->kind == VGPR && is_16_bit(operand->type))
        append(text, operand->high ? ".h" : ".l");
    append(text, "%s", bar);
}

const char *mnemonic_prefix(const struct instruction *in) {
    static const char *const prefixes[] = {"flat_", "scratch_", "global_", "", "buffer_"};
    return prefixes[in->unit == UNIT_MEMORY ? in->space : SPACE_LDS];
}

static void append_instruction(struct text *text, const struct instruction *in) {
    u32 flags = in->operation->flags;
    bool is_memory = in->unit == UNIT_MEMORY, shows_half = !is_memory && !(flags & PACKED);
    append(text, "%s%s", mnemonic_prefix(in), in->mnemonic);
    text->separator = " ";
    append_operand(text, &in->result, shows_half);
    if (!strstr(in->mnemonic, "cmpx") || in->mask_result.index != SGPR_EXEC)
        append_operand(text, &in->mask_result, false);
    bool third_is_implied = flags & ACCUMULATES || strstr(in->mnemonic, "dual_cndmask");
    for (int i = 0; i < (is_memory ? 4 : third_is_implied ? 2 : 3); i++)
        append_operand(text, &in->sources[i], shows_half);
    if (flags & TWO_ADDRESSES)
        append(text, " offsets:%d,%d", in->immediate, in->second_offset);
    else if ((is_memory || in->unit == UNIT_SCALAR_MEMORY) && in->immediate)
        append(text, " offset:%d", in->immediate);
    else if (in->unit == UNIT_SCALAR && !in->result.kind && !in->operation->sources[0] && in->immediate)
        append(text, " %#x", (u16)in->immediate);
    static const char *const output_modifiers[] = {"", " mul:2", " mul:4", " div:2"};
    append(text, "%s%s%s", in->coherent ? " glc" : "", in->clamp ? " clamp" : "",
           output_modifiers[in->output_modifier]);
}

void describe_instruction(const struct instruction *in, unsigned wave_size, char *text, size_t capacity) {
    struct text output = {text, text + capacity, wave_size, ""};
    if (strncmp(in->mnemonic, "v_dual_", 7))
        return append_instruction(&output, in);
    struct instruction first = in->parts[0];
    if (in->part_count == 3)
        first.result = in->parts[2].result;
    append_instruction(&output, &first);
    append(&output, " :: ");
    append_instruction(&output, &in->parts[1]);
}

void free_instruction(struct instruction *in) {
    for (unsigned i = 0; i < in->part_count; i++)
        free(in->parts[i].dpp);
    free(in->parts);
}
