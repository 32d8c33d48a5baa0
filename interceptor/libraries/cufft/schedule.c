#include "schedule.h"

enum {
    LARGEST_PRIME = 127,  // It costs as many steps as its size. Beyond this, Bluestein's way is cheaper.
    TILE_BYTES = 32 << 10,
    // Where a block goes across lines or pieces, these leave it room for a run of neighbours.
    LONGEST_COLUMN = 1024,
    LONGEST_PIECE = 512,
    STAGE_COST = 100,  // Much more than a radix, so that radices only decide between equal counts.
};

static int64_t largest_prime_of(int64_t length) {
    int64_t largest = 1;
    for (int factor = 2; factor <= LARGEST_PRIME; factor++)
        for (; length % factor == 0; length /= factor)
            largest = factor;
    return MAX(largest, length);
}

struct radices {
    int cost, count, values[FFT_MOST_STAGES];
};

// The fewest and then the most even radices that make `left`, after those chosen and no larger than `most`.
static struct radices best_radices(struct radices chosen, int left, int most) {
    if (left == 1)
        return chosen;
    struct radices best = {.cost = INT32_MAX};
    for (int radix = most; radix > 1 && chosen.count < FFT_MOST_STAGES; radix--) {
        if (left % radix)
            continue;
        struct radices next = chosen;
        next.values[next.count++] = radix, next.cost += STAGE_COST + radix;
        next = best_radices(next, left / radix, radix);
        if (next.cost < best.cost)
            best = next;
    }
    return best;
}

static struct fft_tile tile_of(int length) {
    struct radices radices = {};
    int left = length;
    for (int prime; is_large_prime(prime = largest_prime_of(left)); left /= prime)
        radices.values[radices.count++] = prime;
    radices = best_radices(radices, left, is_binary(length) ? FFT_BINARY_RADIX : FFT_MIXED_RADIX);
    int runs = MAX(radices.values[0], 1), run = length / runs;
    struct fft_tile tile = {.run = divisor_of(run),
                            .run_padding = (run | 1) - run,
                            .length = length,
                            .pitch = runs * (run | 1) | 1,
                            .stage_count = radices.count};
    for (int s = 0, done = 1; s < radices.count; done *= radices.values[s++]) {
        int radix = radices.values[s];
        tile.stages[s] = (struct fft_stage){.done = divisor_of(done),
                                            .radix = radix,
                                            .butterflies = length / radix,
                                            .stride = s ? length / done / radix : run | 1};
    }
    return tile;
}

// Gives each factor to the shortest piece so far: the primes from the largest down, but twos `unit` at a
// time. False if a piece grows too long.
static bool split(struct schedule *schedule, int64_t longest, int unit) {
    int64_t pieces[MOST_PASSES] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int64_t left = schedule->padded, factor; left > 1; left /= factor) {
        int64_t *shortest = pieces;
        for (int i = 1; i < schedule->passes; i++)
            shortest = pieces[i] < *shortest ? &pieces[i] : shortest;
        factor = is_binary(left) && left >= unit ? unit : largest_prime_of(left);
        if ((*shortest *= factor) > longest)
            return false;
    }
    for (int i = 0; i < schedule->passes; i++)
        schedule->tiles[i] = tile_of(pieces[i]);
    return true;
}

// Bluestein's convolution needs 2 length - 1 elements. Of the lengths that are quick, this is the next.
static int64_t padded_length(int64_t length) {
    int64_t sixteenth = (2LL << (63 - __builtin_clzll(2 * length - 1))) / 16,
            count = divide_up(2 * length - 1, sixteenth);
    return sixteenth * (count <= 10 ? count : 16);
}

struct schedule schedule_of(const struct problem *problem, int axis) {
    int64_t length = problem->lengths[axis], prime = largest_prime_of(length);
    bool is_last = axis == problem->rank - 1, convolves = prime > LARGEST_PRIME;
    struct schedule schedule = {.type = facts_of(problem->in.type).real == R_64F ? C_64F : C_32F,
                                .is_halved = is_last && is_real(problem) && length % 2 == 0 && !convolves,
                                .passes = 1};
    schedule.padded = schedule.length = schedule.is_halved ? length / 2 : length;
    if (convolves)
        schedule.padded = padded_length(length);
    // A stage of a large prime writes to a second tile.
    int64_t longest =
        TILE_BYTES / facts_of(schedule.type).size / (!convolves && is_large_prime(prime) ? 2 : 1);
    longest = is_last ? longest : LONGEST_COLUMN;
    while (!split(&schedule, longest, FFT_BINARY_RADIX) && !split(&schedule, longest, 2))
        schedule.passes++, longest = LONGEST_PIECE;
    return schedule;
}
