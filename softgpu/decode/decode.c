// Tells the instruction formats apart.
#include "decode.h"

#include "formats.h"

// The first row of the target's generation whose prefix starts the first word wins.
static const struct {
    u32 prefix;
    u8 prefix_bits, words;
    u8 since, until;
    enum unit unit;
    format_decoder *decode;
} formats[] = {
    {0b101111101, 9, 1, 8, 12, UNIT_SCALAR, decode_sop1},
    {0b101111110, 9, 1, 8, 12, UNIT_SCALAR, decode_sopc},
    {0b101111111, 9, 1, 8, 12, UNIT_SCALAR, decode_sopp},
    {0b1011, 4, 1, 8, 12, UNIT_SCALAR, decode_sopk},
    {0b10, 2, 1, 8, 12, UNIT_SCALAR, decode_sop2},
    {0b110000, 6, 2, 8, 9, UNIT_SCALAR_MEMORY, decode_smem},
    {0b111101, 6, 2, 10, 12, UNIT_SCALAR_MEMORY, decode_smem},
    {0b0111111, 7, 1, 8, 12, UNIT_VECTOR, decode_vop1},
    {0b0111110, 7, 1, 8, 12, UNIT_VECTOR, decode_vopc},
    {0b0, 1, 1, 8, 12, UNIT_VECTOR, decode_vop2},
    {0b110100111, 9, 2, 9, 9, UNIT_VECTOR, decode_vop3p},
    {0b110100, 6, 2, 8, 9, UNIT_VECTOR, decode_vop3},
    {0b11001100, 8, 2, 10, 12, UNIT_VECTOR, decode_vop3p},
    {0b110101, 6, 2, 10, 12, UNIT_VECTOR, decode_vop3},
    {0b110010, 6, 2, 11, 12, UNIT_VECTOR, decode_vopd},
    {0b110110, 6, 2, 8, 12, UNIT_MEMORY, decode_ds},
    {0b110111, 6, 2, 8, 11, UNIT_MEMORY, decode_flat},
    {0b111011, 6, 3, 12, 12, UNIT_MEMORY, decode_vflat},
    {0b111000, 6, 2, 8, 11, UNIT_MEMORY, decode_mubuf},
};

bool decode(const struct target *target, const u32 words[MAX_INSTRUCTION_WORDS], unsigned wave_size,
            struct instruction *in) {
    unsigned generation = target->major;
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (words[0] >> (32 - formats[i].prefix_bits) != formats[i].prefix || generation < formats[i].since ||
            generation > formats[i].until)
            continue;
        struct decoding from = {
            .target = target,
            .generation = generation,
            .words = words,
            .bits = words[0] | (u64)words[1] << 32,
            .wave_size = wave_size,
            .literal_word = formats[i].words,
        };
        in->unit = formats[i].unit;
        return formats[i].decode(&from, in) && finish_instruction(&from, in);
    }
    return false;
}
