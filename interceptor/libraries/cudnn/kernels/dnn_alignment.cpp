// Connectionist temporal classification, by the forward and backward sums of Graves and others (2006).
#include "operands.h"

INLINE f32 sum_of_logarithms(f32 a, f32 b, f32 c) {
    f32 largest = __builtin_fmaxf(a, __builtin_fmaxf(b, c));
    if (largest == -INFINITE)
        return a + b + c;
    return largest +
           logarithm(exponential(a - largest) + exponential(b - largest) + exponential(c - largest));
}

// A state is a letter of the label, or a blank before, between or after them.
struct Sequence {
    const alignment &p;
    int number = BLOCK(x), pitch = 2 * p.longest_label + 1;
    int length = in_global_memory<int32_t>(p.label_lengths)[number], states = 2 * length + 1;
    int times = in_global_memory<int32_t>(p.input_lengths)[number];
    const int32_t *label = in_global_memory<int32_t>(p.labels);
    // A row for each time, and two more for the backward sums.
    f32 *paths = in_global_memory<f32>(p.paths) + int64_t(number) * (p.times + 2) * pitch;

    INLINE Sequence(const alignment &p) : p(p) {
        for (int i = 0; i < number; i++)
            label += in_global_memory<int32_t>(p.label_lengths)[i];
    }

    // The fewest times that can spell the label, or -1 if the sequence is not valid.
    INLINE int needed_times() const {
        if (length < 0 || length > p.longest_label || times < 0 || times > p.times)
            return -1;
        int needed = length;
        for (int i = 0; i < length; i++) {
            if (unsigned(label[i]) >= unsigned(p.letters))
                return -1;
            needed += i && label[i] == label[i - 1];
        }
        return needed;
    }

    INLINE int letter(int state) const {
        return state % 2 ? label[state / 2] : 0;
    }

    INLINE f32 logarithm_at(int time, int letter) const {
        return in_global_memory<f32>(p.logarithms)[(int64_t(time) * p.batch + number) * p.letters + letter];
    }

    INLINE f32 &gradient(int time, int letter) const {
        const int64_t *steps = p.gradient_steps;
        return in_global_memory<f32>(p.gradients)[time * steps[0] + number * steps[1] + letter * steps[2]];
    }

    INLINE f32 *row(int time) const {
        return paths + int64_t(time) * pitch;
    }

    // Of the paths that come to a state from a neighbouring time's sums, or that start there.
    INLINE f32 arriving(const f32 *sums, int state, int from) const {
        int next = state + from, beyond = state + 2 * from;
        if (!sums)
            return unsigned(beyond) < unsigned(states) ? -INFINITE : 0;
        bool may_skip = unsigned(beyond) < unsigned(states) && letter(beyond) != letter(state);
        return sum_of_logarithms(sums[state], unsigned(next) < unsigned(states) ? sums[next] : -INFINITE,
                                 may_skip ? sums[beyond] : -INFINITE);
    }
};

KERNEL redwarp_align_f32(const alignment p) {
    Sequence s(p);
    int thread = THREAD(x), needed = s.needed_times();
    bool is_too_short = needed >= 0 && needed > s.times;
    int times = needed < 0 || is_too_short ? 0 : s.times;
    f32 total = s.length == 0 && s.times == 0 ? 0 : -INFINITE;
    for (int t = 0; t < times; t++) {
        for (int state = thread; state < s.states; state += THREADS_IN_BLOCK)
            s.row(t)[state] =
                s.arriving(t ? s.row(t - 1) : nullptr, state, -1) + s.logarithm_at(t, s.letter(state));
        __syncthreads();
    }
    if (times)
        total = s.arriving(s.row(times - 1), s.states - 1, -1);
    if (!thread)
        in_global_memory<f32>(p.costs)[s.number] = -total;
    if (!p.gradients || (is_too_short && !p.clears_impossible))
        return;
    if (total == -INFINITE)
        times = 0;
    for (int64_t i = thread; i < int64_t(p.times) * p.letters; i += THREADS_IN_BLOCK) {
        int t = i / p.letters, letter = i % p.letters;
        s.gradient(t, letter) = t < times ? exponential(s.logarithm_at(t, letter)) : 0;
    }
    __syncthreads();
    // Each forward sum becomes the chance that a path is in that state at that time.
    for (int t = times - 1; t >= 0; t--) {
        for (int state = thread; state < s.states; state += THREADS_IN_BLOCK) {
            f32 later = s.arriving(t < times - 1 ? s.row(p.times + (t + 1) % 2) : nullptr, state, 1);
            s.row(p.times + t % 2)[state] = later + s.logarithm_at(t, s.letter(state));
            s.row(t)[state] = exponential(s.row(t)[state] + later - total);
        }
        __syncthreads();
    }
    for (int t = thread; t < times; t += THREADS_IN_BLOCK)
        for (int state = 0; state < s.states; state++)
            s.gradient(t, s.letter(state)) -= s.row(t)[state];
}
