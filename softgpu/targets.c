#include "targets.h"

#include <stdio.h>

#define SERVER (HAS_XNACK | HAS_SRAMECC)

const struct target targets[] = {
    {"gfx1100", 0x41, 11, 0, 0, GFX1100, 65536, 1536, 16, 100, TRANS_USE_HAZARD},

    {"gfx803", 0x2a, 8, 0, 3, GFX803, 65536, 512, 10, 25},
    {"gfx900", 0x2c, 9, 0, 0, GFX900, 65536, 512, 10, 27, HAS_XNACK},
    {"gfx902", 0x2d, 9, 0, 2, GFX900, 65536, 512, 10, 25, HAS_XNACK | INTEGRATED},
    {"gfx909", 0x31, 9, 0, 9, GFX900, 65536, 512, 10, 25, HAS_XNACK | INTEGRATED},
    {"gfx90c", 0x32, 9, 0, 12, GFX900, 65536, 512, 10, 100, HAS_XNACK | INTEGRATED},
    {"gfx906", 0x2f, 9, 0, 6, GFX906, 65536, 512, 10, 25, SERVER},
    {"gfx908", 0x30, 9, 0, 8, GFX908, 65536, 512, 10, 25, SERVER},
    {"gfx90a", 0x3f, 9, 0, 10, GFX90A, 65536, 1024, 8, 25, SERVER},
    {"gfx942", 0x4c, 9, 4, 2, GFX942, 65536, 1024, 8, 100, SERVER},
    {"gfx950", 0x4f, 9, 5, 0, GFX950, 163840, 1024, 8, 100, SERVER},

    {"gfx1010", 0x33, 10, 1, 0, GFX1010, 65536, 1024, 20, 100, HAS_XNACK},
    {"gfx1011", 0x34, 10, 1, 1, GFX1012, 65536, 1024, 20, 100, HAS_XNACK},
    {"gfx1012", 0x35, 10, 1, 2, GFX1012, 65536, 1024, 20, 100, HAS_XNACK},
    {"gfx1013", 0x42, 10, 1, 3, GFX1010, 65536, 1024, 20, 100, HAS_XNACK | INTEGRATED},
    {"gfx1030", 0x36, 10, 3, 0, GFX1030, 65536, 1024, 16, 100},
    {"gfx1031", 0x37, 10, 3, 1, GFX1030, 65536, 1024, 16, 100},
    {"gfx1032", 0x38, 10, 3, 2, GFX1030, 65536, 1024, 16, 100},
    {"gfx1033", 0x39, 10, 3, 3, GFX1030, 65536, 1024, 16, 100, INTEGRATED},
    {"gfx1034", 0x3e, 10, 3, 4, GFX1030, 65536, 1024, 16, 100},
    {"gfx1035", 0x3d, 10, 3, 5, GFX1030, 65536, 1024, 16, 100, INTEGRATED},
    {"gfx1036", 0x45, 10, 3, 6, GFX1030, 65536, 1024, 16, 100, INTEGRATED},

    {"gfx1101", 0x46, 11, 0, 1, GFX1100, 65536, 1536, 16, 100, TRANS_USE_HAZARD},
    {"gfx1102", 0x47, 11, 0, 2, GFX1100, 65536, 1024, 16, 100, TRANS_USE_HAZARD},
    {"gfx1103", 0x44, 11, 0, 3, GFX1100, 65536, 1024, 16, 100, TRANS_USE_HAZARD | INTEGRATED},
    {"gfx1150", 0x43, 11, 5, 0, GFX1150, 65536, 1024, 16, 100, INTEGRATED},
    {"gfx1151", 0x4a, 11, 5, 1, GFX1150, 65536, 1536, 16, 100, INTEGRATED},
    {"gfx1152", 0x55, 11, 5, 2, GFX1150, 65536, 1024, 16, 100, INTEGRATED},
    {"gfx1153", 0x58, 11, 5, 3, GFX1150, 65536, 1024, 16, 100, INTEGRATED},

    {"gfx1200", 0x48, 12, 0, 0, GFX1200, 65536, 1536, 16, 100},
    {"gfx1201", 0x4e, 12, 0, 1, GFX1200, 65536, 1536, 16, 100},
    {},
};

void write_target_id(const struct target *target, bool xnack, char *text, size_t capacity) {
    snprintf(text, capacity, "%s%s%s", target->name, target->features & HAS_SRAMECC ? ":sramecc+" : "",
             !(target->features & HAS_XNACK) ? ""
             : xnack                         ? ":xnack+"
                                             : ":xnack-");
}

bool runs_code_for(const struct target *target, bool xnack, u32 elf_flags) {
    enum { WANTS_OFF = 2, WANTS_ON = 3 };
    return (u8)elf_flags == target->elf_machine && field(elf_flags, 10, 2) != WANTS_OFF &&
           field(elf_flags, 8, 2) != (xnack ? WANTS_OFF : WANTS_ON);
}
