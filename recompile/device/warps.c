/* How a warp ends in an error. A real call would cost the kernel registers that it needs elsewhere. */
#include "lanes.h"
#include "runtime.h"

__attribute__((always_inline)) void redwarp_stop(TRAILER trailer, uint32_t reason) { stop(trailer, reason); }

/* In a loop that waits: the wave that it waits for may have stopped. */
__attribute__((always_inline)) void redwarp_give_up_if_stopped(TRAILER trailer) {
    if (has_stopped(trailer))
        end_wave();
}

/* Called as a thread ends, with the lanes that its masks named in vain. A lane that had exited is no fault.
 * Two lanes that each missed the other were meant to meet. */
__attribute__((always_inline)) void redwarp_check_missed(TRAILER trailer, uint32_t missed) {
    for (uint64_t lanes = ballot(missed != 0); lanes; lanes &= lanes - 1) {
        uint32_t lane = __builtin_ctzll(lanes);
        uint32_t theirs = from_lane(missed, lane);
        bool same_warp = lane / WARP_SIZE == lane_index() / WARP_SIZE;
        if (ballot(same_warp & missed >> lane % WARP_SIZE & theirs >> lane_index() % WARP_SIZE))
            stop(trailer, STOP_ABSENT_LANE);
    }
}

/* Before an atomic, in a slot that would not carry it to the host's memory. */
__attribute__((always_inline)) void redwarp_check_atomic(TRAILER trailer, uint64_t address) {
    CONSTANT struct pinned_ranges *pinned = trailer->runtime->pinned;
    bool is_pinned = false;
#pragma nounroll
    for (uint32_t i = 0; i < (uint32_t)pinned->count; i++)
        is_pinned |= address - pinned->ranges[i].start < pinned->ranges[i].size;
    if (is_pinned)
        stop(trailer, STOP_HOST_ATOMIC);
}
