// The decoders of the instruction formats. Each serves every generation that has its format.
#pragma once

#include "decoding.h"

typedef bool format_decoder(struct decoding *from, struct instruction *in);
format_decoder decode_sop1, decode_sop2, decode_sopc, decode_sopk, decode_sopp, decode_smem;
format_decoder decode_vop1, decode_vop2, decode_vopc, decode_vop3, decode_vop3p, decode_vopd;
format_decoder decode_ds, decode_flat, decode_vflat, decode_mubuf;

// In the place of the first source, these codes say that a word follows which says how to read it.
enum { CODE_DPP8 = 233, CODE_DPP8_FETCH_INACTIVE = 234, CODE_SDWA = 249, CODE_DPP16 = 250 };

bool is_dpp(const struct decoding *from, unsigned code);
bool is_sdwa(const struct decoding *from, unsigned code);
bool decode_dpp(struct decoding *from, struct instruction *in, unsigned code);
bool decode_sdwa(struct decoding *from, struct instruction *in);
