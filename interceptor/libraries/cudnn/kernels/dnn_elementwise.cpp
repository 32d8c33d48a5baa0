// Functions of each element, and reductions, over tensors of any layout.
#include "functions.h"
#include "precise.h"

template <int count>
struct Offsets {
    int64_t of[count] = {};

    INLINE Offsets moved(const walk &w, int first_axis, int end, uint32_t index) const {
        Offsets result = *this;
        for (int a = first_axis; a < end; a++) {
            uint32_t digit = take_digit(index, w.axes[a].size);
#pragma unroll
            for (int i = 0; i < count; i++)
                result.of[i] += digit * w.axes[a].steps[i];
        }
        return result;
    }

    template <class T>
    INLINE void read_inputs(const walk &w, T *values) const {
#pragma unroll
        for (int i = 1; i < count; i++)
            values[i - 1] = read<T>(w.operands[i], of[i]);
    }
};

template <class T, int inputs, auto function>
INLINE void map(const mapping &m) {
    FOR_EACH_INDEX(index, x, m.walk.kept) {
        auto at = Offsets<1 + inputs>().moved(m.walk, 0, m.walk.kept_axes, index);
        T values[inputs];
        at.read_inputs(m.walk, values);
        write(m.walk.operands[0], at.of[0], function(m, values, at.of[1]));
    }
}

IN_BOTH_PRECISIONS(arithmetic, mapping, map<T, 3, arithmetic<T>>(p))
IN_BOTH_PRECISIONS(transcendental, mapping, map<T, 3, transcendental<T>>(p))
IN_BOTH_PRECISIONS(precise, mapping, map<T, 2, precise<T>>(p))
IN_BOTH_PRECISIONS(normalise, mapping, map<T, MOST_INPUTS, normalising<T>>(p))

template <class T>
INLINE T term_of(int kind, T value) {
    switch (kind) {
    case MAGNITUDE: return magnitude(value);
    case SQUARE: return value * value;
    case EXPONENTIATED: return exponential(value);
    case ONE_FOR_ZERO: return value == 0 ? 1 : value;
    default: return value;
    }
}

template <class T>
struct Partial {
    static constexpr uint32_t NOWHERE = ~0u;
    T value;
    uint32_t position;

    // Of equal extremes, the first counts.
    INLINE void take(const folding &f, Partial other) {
        T sign = f.combination == MINIMUM ? -1 : 1;
        if (other.position == NOWHERE)
            return;
        if (position == NOWHERE)
            *this = other;
        else if (f.combination == ADD)
            value += other.value;
        else if (f.combination == MULTIPLY)
            value *= other.value;
        else if (other.position < position ? !exceeds(sign * value, sign * other.value, f.walk.drops_nan)
                                           : exceeds(sign * other.value, sign * value, f.walk.drops_nan))
            *this = other;
    }
};

template <class T>
INLINE void fold(const folding &f) {
    const walk &w = f.walk;
    SHARED_ARRAY(Partial<T>, partials, THREADS_IN_BLOCK);
    uint32_t thread = THREAD(x), results = THREADS_IN_BLOCK / f.lanes,
             spacing = f.results_first ? results : 1;
    uint32_t lane = f.results_first ? thread / results : thread % f.lanes;
    uint32_t result = BLOCK(x) * results + (f.results_first ? thread % results : thread / f.lanes);
    auto start = Offsets<6>().moved(w, 0, w.kept_axes, result);
    Partial<T> own = {0, Partial<T>::NOWHERE};
    for (uint32_t i = BLOCK(y) * f.lanes + lane; i < w.reduced && result < w.kept; i += BLOCKS(y) * f.lanes) {
        T in[5];
        start.moved(w, w.kept_axes, w.all_axes, i).read_inputs(w, in);
        own.take(f, {term_of(f.term, (in[0] - in[1]) * in[2] * in[3] * in[4]), i});
    }
    for (uint32_t half = f.lanes / 2; half; half /= 2) {
        if (lane >= half && lane < 2 * half)
            partials[thread] = own;
        __syncthreads();
        if (lane < half)
            own.take(f, partials[thread + half * spacing]);
    }
    if (lane || result >= w.kept)
        return;
    write(w.operands[0], start.of[0] + BLOCK(y) * f.slice_step,
          f.takes_root ? square_root(own.value) : own.value);
    if (f.positions)
        in_global_memory<uint32_t>(f.positions)[start.of[0]] = own.position;
}

IN_BOTH_PRECISIONS(fold, folding, fold<T>(p))

KERNEL redwarp_integers_i32(const integers p) {
    if (THREAD(x) < p.count)
        in_global_memory<int32_t>(p.to)[THREAD(x)] = p.values[THREAD(x)];
}
