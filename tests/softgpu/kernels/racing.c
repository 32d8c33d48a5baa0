// Kernels that work on a card only by its timing, and sound ones that look like them.
#include "device.h"

#ifdef SOUND
#define MISSING_BARRIER barrier()
#else
#define MISSING_BARRIER __atomic_signal_fence(__ATOMIC_SEQ_CST)
#endif

SHARED u32 tile[256];

// Each round reverses 256 words. Only the first `readers` threads copy them out.
KERNEL reuse_tile(GLOBAL u32 *in, GLOBAL u32 *out, u64 readers, u64 rounds) {
#pragma nounroll
    for (u32 round = 0; round < rounds; round++) {
        tile[THREAD] = in[256 * round + THREAD];
        barrier();
        if (255 - THREAD < readers)
            out[256 * round + THREAD] = tile[255 - THREAD];
        MISSING_BARRIER;
    }
}

KERNEL read_at_once(GLOBAL u32 *in, GLOBAL u32 *out) {
    tile[THREAD] = in[THREAD];
    MISSING_BARRIER;
    out[THREAD] = tile[255 - THREAD];
}

// Each block adds up all the inputs. The output may be the input.
KERNEL sum_everywhere(GLOBAL u32 *in, GLOBAL u32 *out) {
    tile[THREAD] = in[THREAD];
    barrier();
    if (THREAD == 0) {
        u32 sum = 0;
        for (u32 i = 0; i < THREADS; i++)
            sum += tile[i];
        out[BLOCK] = sum;
    }
}

// Waves hand a word on, from the last to the first, behind a flag that is an ordinary word of LDS.
KERNEL pass_on(GLOBAL u32 *out) {
    SHARED u32 turn;
    turn = tile[0] = 0;
    barrier();
    u32 mine = (THREADS - 1 - THREAD) / 32;
    while (LOAD(&turn) != mine) {}
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    out[THREAD] = tile[0]++;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    STORE(&turn, mine + 1);
}

// Neighbouring waves own neighbouring bytes.
KERNEL own_bytes(GLOBAL u32 *out) {
    volatile LDS u8 *own = (LDS u8 *)tile + THREAD % 32 * 8 + THREAD / 32;
    *own = THREAD;
    *own += 1;
    out[THREAD] = *own;
}

// The last block to finish overwrites what all have read.
KERNEL last_block_clears(GLOBAL u32 *data, GLOBAL u32 *counter) {
    u32 word = data[THREAD];
    if (__scoped_atomic_fetch_add(counter, word, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE) / THREADS == BLOCKS - 1)
        data[THREAD] = 0;
}
