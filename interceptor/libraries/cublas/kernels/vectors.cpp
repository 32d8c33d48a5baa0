// Rotations and reductions of vectors.
#include "../../blas/kernels/matrix.h"
#include "givens.h"

template <class T>
INLINE void rotate(const rotation &r) {
    View<T, false> x(r.x, 0), y(r.y, 0);
    T xx = {}, xy = {}, yx = {}, yy = {};
    if (r.kind == GIVENS) {
        xx = yy = value_of<T>(r.parameters[0]);
        xy = value_of<T>(r.parameters[1]);
        yx = T{} - conjugate_if(true, xy);
    } else if (!is_complex<T> && r.kind == MODIFIED_GIVENS) {
        auto flag = real_part(value_of<T>(r.parameters[0]));
        if (flag == -2)
            return;
        xx = flag == 0 ? T{1} : value_of<T>(r.parameters[1]);
        yx = flag > 0 ? T{-1} : value_of<T>(r.parameters[2]);
        xy = flag > 0 ? T{1} : value_of<T>(r.parameters[3]);
        yy = flag == 0 ? T{1} : value_of<T>(r.parameters[4]);
    }
    FOR_EACH_INDEX(i, x, r.n) {
        T u = x.get(i, 0), v = y.get(i, 0);
        x.set(i, 0, r.kind == SWAP ? v : xx * u + xy * v);
        y.set(i, 0, r.kind == SWAP ? u : yx * u + yy * v);
    }
}

// A norm sums small, middling and large squares apart, each scaled so that it stays in range.
template <class Real>
struct Squares {
    static constexpr bool is_single = sizeof(Real) == 4;
    static constexpr Real small = is_single ? 0x1p-63 : 0x1p-511, large = is_single ? 0x1p44 : 0x1p486;
    static constexpr Real up = is_single ? 0x1p90 : 0x1p600, down = is_single ? 0x1p-84 : 0x1p-538;

    static INLINE void add(Real *sums, Real value) {
        Real size = __builtin_elementwise_abs(value);
        if (size < small)
            sums[0] += (size * up) * (size * up);
        else if (size > large)
            sums[2] += (size * down) * (size * down);
        else
            sums[1] += size * size;
    }

    static INLINE f64 root(const Real *sums) {
        f64 middling = __builtin_sqrt(sums[1]);
        f64 other = sums[2] > 0 ? __builtin_sqrt(sums[2]) / down : __builtin_sqrt(sums[0]) / up;
        return other == 0 || __builtin_isinf(other) || middling != middling ? middling + other
                                                                            : length_of(middling, other);
    }
};

template <class Real>
struct Found {
    Real sums[3];
    int64_t index;  // From 1. Zero until there is a candidate.

    INLINE void merge(int kind, Found other) {
        if (kind != LARGEST && kind != SMALLEST) {
            sums[0] += other.sums[0], sums[1] += other.sums[1], sums[2] += other.sums[2];
            return;
        }
        bool better = kind == LARGEST ? other.sums[0] > sums[0] : other.sums[0] < sums[0];
        if (other.index && (!index || better || (other.sums[0] == sums[0] && other.index < index)))
            sums[0] = other.sums[0], index = other.index;
    }
};

template <class T>
INLINE Found<RealOf<T>> contribution(const reduction &r, int64_t i) {
    using Real = RealOf<T>;
    if (r.earlier) {
        partial earlier = r.earlier[i];
        return {{Real(earlier.sums[0]), Real(earlier.sums[1]), Real(earlier.sums[2])}, earlier.index};
    }
    T x = View<T, false>(r.x, 0).get(i, 0);
    Found<Real> found = {{}, i + 1};
    if (r.kind == DOT) {
        T term = x * View<T, false>(r.y, 0).get(i, 0);
        found.sums[0] = real_part(term), found.sums[1] = imaginary_part(term);
    } else if (r.kind == NORM) {
        Squares<Real>::add(found.sums, real_part(x));
        Squares<Real>::add(found.sums, imaginary_part(x));
    } else {
        found.sums[0] =
            __builtin_elementwise_abs(real_part(x)) + __builtin_elementwise_abs(imaginary_part(x));
    }
    return found;
}

// The order of summation depends only on the length, so a result can be reproduced.
template <class T>
INLINE void reduce(const reduction &r) {
    using Real = RealOf<T>;
    SHARED_ARRAY(Found<Real>, shared, BLOCK_THREADS);
    Found<Real> found = {};
    FOR_EACH_INDEX(i, x, r.n)
        found.merge(r.kind, contribution<T>(r, i));
    int thread = THREAD(x);
    for (int half = THREADS(x) / 2; half; half /= 2) {
        if (thread >= half)
            shared[thread] = found;
        __syncthreads();
        if (thread < half)
            found.merge(r.kind, shared[thread + half]);
        __syncthreads();
    }
    if (thread)
        return;
    if (r.partials)
        r.partials[BLOCK(x)] = {{found.sums[0], found.sums[1], found.sums[2]}, found.index};
    else if (r.result_type == R_32I)
        *(i32 *)r.result = found.index;
    else if (r.result_type == R_64I)
        *(int64_t *)r.result = found.index;
    else if (r.kind == NORM)
        store(r.result, r.result_type, 0, convert<T>(Squares<Real>::root(found.sums)));
    else
        store(r.result, r.result_type, 0, convert<T>(Complex<Real>{found.sums[0], found.sums[1]}));
}

#define DEFINE(T)                                                                                            \
    KERNEL redwarp_rotate_##T(const rotation r) {                                                            \
        rotate<T>(r);                                                                                        \
    }                                                                                                        \
    KERNEL redwarp_reduce_##T(const reduction r) {                                                           \
        reduce<T>(r);                                                                                        \
    }
FOR_EACH_TYPE(DEFINE)

KERNEL redwarp_givens_f64(const givens g) {
    construct_givens(g);
}
