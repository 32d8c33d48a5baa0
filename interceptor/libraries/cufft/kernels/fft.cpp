// Fourier transforms. Roots of unity are computed where they are needed, so a plan holds no table.
#include "../../base/kernels/numbers.h"
#include "fft_pass.h"

// The rest of the Taylor series of the cosine, or of the sine over x, from the term after x^power.
template <int power, class Real>
INLINE Real series(Real square) {
    if constexpr (power >= (sizeof(Real) == 4 ? 9 : 17))
        return 1;
    else
        return 1 - square * Real(1.0 / ((power + 1) * (power + 2))) * series<power + 2>(square);
}

// exp(-2 pi i k / n). Whole quarter turns are taken off in integers, which loses nothing.
template <class Real, class Integer>
INLINE Complex<Real> root_of_unity(Integer k, Integer n) {
    int quarters = 4 * f32(k) / f32(n) + 0.5f;
    Real angle = Real(4 * k - quarters * n) / Real(n) * Real(1.5707963267948966192);
    Real cosine = series<0>(angle * angle), sine = angle * series<1>(angle * angle);
    Complex<Real> root = quarters & 1 ? Complex<Real>{-sine, -cosine} : Complex<Real>{cosine, -sine};
    return Real(quarters & 2 ? -1 : 1) * root;
}

template <class Real>
INLINE Complex<Real> chirp(uint64_t index, uint64_t length) {
    return root_of_unity<Real, int64_t>(index * index % (2 * length), 2 * length);
}

// Divides numbers of at most FFT_TILE by one multiplication.
struct Divisor {
    unsigned value, inverse;

    INLINE Divisor(unsigned divisor) : value(divisor), inverse(((1 << 20) + divisor - 1) / divisor) {
    }
    friend unsigned operator/(unsigned number, Divisor by) {
        return number * by.inverse >> 20;
    }
    friend unsigned operator%(unsigned number, Divisor by) {
        return number - number / by * by.value;
    }
};

// One stage over `count` elements, which are transforms of `radix` elements each, one after another.
template <class T>
INLINE void run_stage(const T *from, T *to, const T *roots, unsigned count, unsigned radix, Divisor done,
                      unsigned factor) {
    Divisor span = radix / factor;
    unsigned root_step = span.value / done;
    if (factor == 4) {
        for (unsigned work = THREAD(x); work < count / 4; work += THREADS(x)) {
            unsigned first = work / span * radix, j = work % span, k = j % done;
            const T *in = from + first + j;
            T a = in[0], b = in[span.value] * roots[k * root_step];
            T c = in[2 * span.value] * roots[2 * k * root_step],
              d = in[3 * span.value] * roots[3 * k * root_step];
            T *out = to + first + (j - k) * 4 + k, turned = {(b - d).im, -(b - d).re};
            out[0] = (a + c) + (b + d), out[done.value] = (a - c) + turned;
            out[2 * done.value] = (a + c) - (b + d), out[3 * done.value] = (a - c) - turned;
        }
        return;
    }
    // Any other factor: a thread sums one result directly.
    Divisor whole = radix, grown = done.value * factor;
    for (unsigned work = THREAD(x); work < count; work += THREADS(x)) {
        unsigned position = work % whole, frequency = position % grown, advance = frequency * root_step;
        const T *in = from + work - position + position / grown * done.value + frequency % done;
        T sum = in[0];
        for (unsigned r = 1, root = advance; r < factor; r++) {
            sum = multiply_add(in[r * span.value], roots[root], sum);
            root += advance;
            root -= root >= radix ? radix : 0;
        }
        to[work] = sum;
    }
}

// One of a block's transforms: which line it is in, and which of that line's.
struct Piece {
    int64_t in, out;
    unsigned j, k;  // k is j modulo `done`.
};

INLINE Piece find_piece(const fft_pass &p, uint64_t number, uint64_t per_line) {
    Piece piece = {0, 0, unsigned(number % per_line)};
    piece.k = piece.j % unsigned(p.done);
    number /= per_line;
#pragma unroll
    for (int axis = 0; axis < FFT_LINE_AXES; axis++) {
        uint64_t index = axis + 1 < FFT_LINE_AXES ? number % p.line_counts[axis] : number;
        piece.in += index * p.in.line_steps[axis], piece.out += index * p.out.line_steps[axis];
        number /= p.line_counts[axis];
    }
    return piece;
}

template <class Real>
INLINE Complex<Real> read(const fft_pass &p, Piece piece, int64_t index) {
    bool mirrored = p.in.half && index >= p.in.count;
    int64_t place = mirrored ? (p.in.chirp ? p.chirp_length : p.length) - index : index;
    if (place >= p.in.count || (mirrored && place <= 0))
        return {};
    auto value = load<Complex<Real>>(p.in.base, p.in.type, piece.in + place * p.in.step);
    value = conjugate_if(p.in.conjugate != mirrored, value);
    return p.in.chirp ? value * chirp<Real>(index, p.chirp_length) : value;
}

template <class Real>
INLINE void write(const fft_pass &p, Piece piece, int64_t index, Complex<Real> value) {
    if (index >= p.out.count)
        return;
    if (p.filter)
        value = value * in_global_memory<Complex<Real>>(p.filter)[index];
    // After Bluestein's convolution, whose inverse transform ends here.
    if (p.out.chirp)
        value = conjugate_if(true, value) * chirp<Real>(index, p.chirp_length);
    store(p.out.base, p.out.type, piece.out + index * p.out.step, conjugate_if(p.out.conjugate, value));
}

template <class Real>
INLINE void transform(const fft_pass &p) {
    using T = Complex<Real>;
    SHARED_ARRAY(T, buffers, 2 * FFT_TILE);
    SHARED_ARRAY(T, roots, FFT_TILE);
    SHARED_ARRAY(Piece, pieces, FFT_THREADS);
    Divisor radix = p.radix;
    uint64_t per_line = unsigned(p.length) / radix.value, first = uint64_t(BLOCK(x)) * p.per_block;
    uint64_t left = per_line * p.line_counts[0] * p.line_counts[1] * p.line_counts[2] - first;
    Divisor own = left < unsigned(p.per_block) ? left : p.per_block;
    unsigned count = own.value * radix.value, thread = THREAD(x);
    if (thread < own.value)
        pieces[thread] = find_piece(p, first + thread, per_line);
    for (int k = thread; k < p.radix; k += THREADS(x))
        roots[k] = root_of_unity<Real>(k, p.radix);
    __syncthreads();

    // Neighbouring threads go along a transform if that is contiguous, and else across the block's.
    bool along = per_line == 1 && p.in.step == 1;
    for (unsigned work = thread; work < count; work += THREADS(x)) {
        unsigned which = along ? work / radix : work % own, r = along ? work % radix : work / own;
        Piece piece = pieces[which];
        T value = read<Real>(p, piece, piece.j + r * per_line);
        if (p.done > 1)
            value = value * root_of_unity<Real, int64_t>(int64_t(piece.k) * r, p.done * p.radix);
        buffers[which * radix.value + r] = value;
    }
    __syncthreads();
    unsigned current = 0;
    for (unsigned stage = 0, done = 1; done < radix.value; done *= p.stages[stage++]) {
        run_stage(buffers + current, buffers + (current ^ FFT_TILE), roots, count, p.radix, done,
                  p.stages[stage]);
        current ^= FFT_TILE;
        __syncthreads();
    }
    along = p.done == 1 && p.out.step == 1;
    for (unsigned work = thread; work < count; work += THREADS(x)) {
        unsigned which = along ? work / radix : work % own, r = along ? work % radix : work / own;
        Piece piece = pieces[which];
        write(p, piece, int64_t(piece.j - piece.k) * p.radix + piece.k + r * p.done,
              buffers[current + which * radix.value + r]);
    }
}

// What Bluestein's algorithm convolves with, divided by the length for the inverse transform to come.
template <class Real>
INLINE void write_filter(const fft_pass &p) {
    FOR_EACH_INDEX(index, x, p.length) {
        int64_t distance = index < p.length - index ? index : p.length - index;
        auto value = 1 / Real(p.length) * conjugate_if(true, chirp<Real>(distance, p.chirp_length));
        in_global_memory<Complex<Real>>(p.out.base)[index] =
            distance < p.chirp_length ? value : Complex<Real>{};
    }
}

#define DEFINE(T)                                                                                            \
    KERNEL redwarp_fft_##T(const fft_pass p) {                                                               \
        transform<RealOf<T>>(p);                                                                             \
    }                                                                                                        \
    KERNEL redwarp_fft_filter_##T(const fft_pass p) {                                                        \
        write_filter<RealOf<T>>(p);                                                                          \
    }
DEFINE(c32)
DEFINE(c64)
