// The masks of dropout, from SplitMix64, in which any element of the sequence can be had at once.
#include "operands.h"

INLINE uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

KERNEL redwarp_draw_mask_i8(const mask p) {
    dropout_state state = *in_global_memory<dropout_state>(p.state);
    uint64_t start = mixed(state.seed), threshold = p.probability * 0x1p32;
    FOR_EACH_INDEX(index, x, p.count)
        in_global_memory<i8>(p.keeps)[index] =
            mixed(start + (state.drawn + index + 1) * 0x9e3779b97f4a7c15) >> 32 >= threshold;
}

// On the device, so that each launch of a captured graph draws anew.
KERNEL redwarp_count_draws_i8(const mask p) {
    in_global_memory<dropout_state>(p.state)->drawn += p.count;
}
