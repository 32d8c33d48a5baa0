// Two blocks that talk through global memory. The flags have lines of their own.
#include "device.h"

#define ASKED 0
#define ANSWERED 32

// Block 0 is polling before block 1 answers.
KERNEL converse(GLOBAL u32 *flags) {
    if (BLOCK == 0) {
        u32 early = LOAD(&flags[ANSWERED]);
        STORE(&flags[ASKED], 1 + early);
        while (!LOAD(&flags[ANSWERED])) {}
    } else {
        while (!LOAD(&flags[ASKED])) {}
        STORE(&flags[ANSWERED], 1);
    }
}

// Block 0 has the old data in its caches before block 1 writes the new, and block 1 stays until it is read.
KERNEL hand_over(GLOBAL u32 *flags, GLOBAL u32 *data, GLOBAL u32 *seen) {
    if (BLOCK == 0) {
        STORE(&flags[ASKED], 1 + data[THREAD]);
        while (!LOAD(&flags[ANSWERED])) {}
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
        seen[THREAD] = data[THREAD];
        STORE(&flags[ASKED], 2);
    } else {
        while (!LOAD(&flags[ASKED])) {}
        data[THREAD] = 42;
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
        STORE(&flags[ANSWERED], 1);
        while (LOAD(&flags[ASKED]) != 2) {}
    }
}

// The same between the two waves of one block.
KERNEL hand_over_in_block(GLOBAL u32 *data, GLOBAL u32 *seen) {
    u32 early = data[THREAD ^ 32];
    barrier();
    data[THREAD] = 42 + early;
    barrier();
    seen[THREAD] = data[THREAD ^ 32];
}
