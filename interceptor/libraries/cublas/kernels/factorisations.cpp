// LU and QR of many small matrices, with a block for each.
#include "../../base/kernels/numbers.h"
#include "factorisation.h"

template <class T>
struct Member {
    T *base;
    int64_t leading;

    INLINE Member(const matrix &batch, int64_t member) : leading(batch.column_step) {
        void *start = batch.is_pointer_array ? in_global_memory<void *>(batch.base)[member] : batch.base;
        base = in_global_memory<T>(start) + member * batch.batch_step;
    }

    INLINE T &operator()(int row, int column) const {
        return base[row + column * leading];
    }
};

#define FOR_EACH_MEMBER(member, f) for (int64_t member = BLOCK(x); member < (f).batches; member += BLOCKS(x))
#define FOR_EACH_ROW(row, first, end) for (int row = (first) + THREAD(x); row < (end); row += LANES)
#define FOR_EACH_COLUMN(column, first, end)                                                                  \
    for (int column = (first) + THREAD(y); column < (end); column += THREADS(y))
// Shares the indices among all the threads of the block.
#define FOR_EACH_ONCE(index, first, end)                                                                     \
    for (int index = (first) + THREAD(y) * LANES + THREAD(x); index < (end); index += THREADS(y) * LANES)

INLINE bool is_first_thread() {
    return THREAD(x) == 0 && THREAD(y) == 0;
}

template <class T>
INLINE void exchange(T &a, T &b) {
    T first = a;
    a = b, b = first;
}

// Combines the values of a warp, and gives each lane the result.
template <class T, class Combine>
INLINE T across_lanes(T value, Combine combine) {
    struct Words {
        int each[sizeof(T) / sizeof(int)];
    };
    for (int distance = LANES / 2; distance; distance /= 2) {
        Words other = __builtin_bit_cast(Words, value);
#pragma unroll
        for (int &word : other.each)
            word = __nvvm_shfl_sync_bfly_i32(~0u, word, distance, LANES - 1);
        value = combine(value, __builtin_bit_cast(T, other));
    }
    return value;
}

template <class T>
INLINE T sum_of_lanes(T value) {
    return across_lanes(value, [](T a, T b) { return a + b; });
}

template <class T>
INLINE T largest_of_lanes(T value) {
    return across_lanes(value, [](T a, T b) { return a > b ? a : b; });
}

template <class T>
INLINE RealOf<T> size_of(T value) {
    return __builtin_elementwise_abs(real_part(value)) + __builtin_elementwise_abs(imaginary_part(value));
}

// Part by part, since the reciprocal of a subnormal number overflows.
template <class T>
INLINE T divided(T value, RealOf<T> divisor) {
    if constexpr (is_complex<T>)
        return {value.re / divisor, value.im / divisor};
    else
        return value / divisor;
}

template <class T>
INLINE RealOf<T> larger_part(T value) {
    return __builtin_elementwise_max(__builtin_elementwise_abs(real_part(value)),
                                     __builtin_elementwise_abs(imaginary_part(value)));
}

// The first row from the diagonal down whose element is largest. Each warp finds it for itself.
template <class T>
INLINE int pivot_row(Member<T> a, int k, int n) {
    RealOf<T> largest = -1;
    int row = k;
    FOR_EACH_ROW(i, k, n)
        if (size_of(a(i, k)) > largest)
            largest = size_of(a(i, k)), row = i;
    return -largest_of_lanes(largest == largest_of_lanes(largest) ? -row : -n);
}

// Factorises a, which it first copies from b. Uses pivots and infos.
template <class T>
INLINE void lu(const factorisation &f) {
    FOR_EACH_MEMBER(member, f) {
        Member<T> a(f.a, member);
        int n = f.n, info = 0;
        if (f.b.base)
            FOR_EACH_COLUMN(j, 0, n)
                FOR_EACH_ROW(i, 0, n)
                    a(i, j) = Member<T>(f.b, member)(i, j);
        for (int k = 0; k < n; k++) {
            __syncthreads();
            int row = f.pivots ? pivot_row(a, k, n) : k;
            T pivot = a(row, k);
            __syncthreads();
            if (f.pivots && is_first_thread())
                in_global_memory<int>(f.pivots)[member * n + k] = row + 1;
            FOR_EACH_ONCE(j, 0, row == k ? 0 : n)
                exchange(a(k, j), a(row, j));
            __syncthreads();
            if (pivot == T{})
                info = info ?: k + 1;
            else
                FOR_EACH_ONCE(i, k + 1, n)
                    a(i, k) = a(i, k) / pivot;
            __syncthreads();
            FOR_EACH_COLUMN(j, k + 1, n)
                FOR_EACH_ROW(i, k + 1, n)
                    a(i, j) = a(i, j) - a(i, k) * a(k, j);
        }
        if (f.infos && is_first_thread())
            in_global_memory<int>(f.infos)[member] = info;
    }
}

// Exchanges the rows of b as the pivots say, or backwards to undo that. The call has returned by now, so a
// pivot that names no row can only spoil the whole result.
template <class T>
INLINE void swap_rows(const factorisation &f) {
    FOR_EACH_MEMBER(member, f) {
        Member<T> b(f.b, member);
        FOR_EACH_ONCE(j, 0, f.right_sides)
            for (int step = 0; step < f.n; step++) {
                int k = f.backwards ? f.n - 1 - step : step;
                unsigned row = in_global_memory<int>(f.pivots)[member * f.n + k] - 1u;
                if (row >= unsigned(f.n)) {
                    for (int i = 0; i < f.n; i++)
                        b(i, j) = RealOf<T>(__builtin_nanf("")) * T{1};
                    break;
                }
                exchange(b(k, j), b(row, j));
            }
    }
}

// Makes b the identity, and puts the first zero of a's diagonal in infos.
template <class T>
INLINE void start_inverse(const factorisation &f) {
    FOR_EACH_MEMBER(member, f) {
        FOR_EACH_COLUMN(j, 0, f.n)
            FOR_EACH_ROW(i, 0, f.n)
                Member<T>(f.b, member)(i, j) = i == j ? T{1} : T{};
        if (f.infos && is_first_thread()) {
            int info = 0;
            for (int k = f.n; k--;)
                info = Member<T>(f.a, member)(k, k) == T{} ? k + 1 : info;
            in_global_memory<int>(f.infos)[member] = info;
        }
    }
}

// I - tau v v', where v starts with 1, takes a column to beta times the first unit vector. The rest of v is
// the column over `scale` and `divisor`, whose product could overflow or lose its digits.
template <class T>
struct Reflection {
    T tau, beta, divisor;
    RealOf<T> scale;
};

template <class T>
INLINE Reflection<T> reflection_for(Member<T> a, int k, int m) {
    using Real = RealOf<T>;
    Real scale = 0, squares = 0;
    FOR_EACH_ROW(i, k, m)
        scale = __builtin_elementwise_max(scale, larger_part(a(i, k)));
    scale = largest_of_lanes(scale) ?: 1;
    FOR_EACH_ROW(i, k, m) {
        Real real = i == k ? 0 : real_part(a(i, k)) / scale, imaginary = imaginary_part(a(i, k)) / scale;
        squares += real * real + imaginary * imaginary;
    }
    squares = sum_of_lanes(squares);
    if (squares == 0)
        return {T{}, a(k, k), T{1}, scale};
    T alpha = divided(a(k, k), scale);
    Real first = real_part(alpha), length = __builtin_elementwise_sqrt(first * first + squares);
    Real beta = __builtin_elementwise_copysign(length, -first);
    return {divided(T{beta} - alpha, beta), T{beta * scale}, alpha - T{beta}, scale};
}

// Factorises a, and multiplies b by the adjoint of Q. Uses tau, and puts the first zero of R's diagonal in
// infos.
template <class T>
INLINE void qr(const factorisation &f) {
    FOR_EACH_MEMBER(member, f) {
        Member<T> a(f.a, member);
        int m = f.m, n = f.n, info = 0;
        for (int k = 0; k < m && k < n; k++) {
            __syncthreads();
            Reflection<T> h = reflection_for(a, k, m);
            info = info ?: h.beta == T{} ? k + 1 : 0;
            __syncthreads();
            FOR_EACH_ONCE(i, k, m)
                a(i, k) = i == k ? h.beta : divided(a(i, k), h.scale) / h.divisor;
            if (f.tau.base && is_first_thread())
                Member<T>(f.tau, member)(k, 0) = h.tau;
            __syncthreads();
            FOR_EACH_COLUMN(j, k + 1, n + f.right_sides) {
                T *column = j < n ? &a(0, j) : &Member<T>(f.b, member)(0, j - n), product = {};
                FOR_EACH_ROW(i, k, m)
                    product = product + (i == k ? column[i] : conjugate_if(true, a(i, k)) * column[i]);
                product = conjugate_if(true, h.tau) * sum_of_lanes(product);
                FOR_EACH_ROW(i, k, m)
                    column[i] = column[i] - (i == k ? product : a(i, k) * product);
            }
        }
        if (f.infos && is_first_thread())
            in_global_memory<int>(f.infos)[member] = info;
    }
}

#define DEFINE_ONE(name, T)                                                                                  \
    KERNEL redwarp_##name##_##T(const factorisation f) {                                                     \
        name<T>(f);                                                                                          \
    }
#define DEFINE(T) DEFINE_ONE(lu, T) DEFINE_ONE(swap_rows, T) DEFINE_ONE(start_inverse, T) DEFINE_ONE(qr, T)
FOR_EACH_TYPE(DEFINE)
