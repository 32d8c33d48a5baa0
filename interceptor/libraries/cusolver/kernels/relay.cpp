// What stands around rocSOLVER's routines. LAPACK scales a matrix whose squares would leave the type's range,
// and our calls of it turn away what is not finite or no pivot. rocSOLVER does neither.
#include "relay.h"

#include "../../base/kernels/numbers.h"

template <class Real>
struct Format {
    static constexpr bool is_single = sizeof(Real) == sizeof(f32);
    static constexpr int bias = is_single ? 127 : 1023, fraction_bits = is_single ? 23 : 52;
    static constexpr int not_finite = 2 * bias + 1;

    static INLINE int exponent(Real value) {
        if constexpr (is_single)
            return __builtin_bit_cast(uint32_t, value) >> fraction_bits & not_finite;
        else
            return __builtin_bit_cast(uint64_t, value) >> fraction_bits & not_finite;
    }

    static INLINE Real power_of_two(int power) {
        if constexpr (is_single)
            return __builtin_bit_cast(Real, uint32_t(bias + power) << fraction_bits);
        else
            return __builtin_bit_cast(Real, uint64_t(bias + power) << fraction_bits);
    }

    // Small numbers rise to one. Large ones fall no further than they must, which spares those beside them.
    static INLINE int excess(const relay &r, int mark) {
        int power = __builtin_elementwise_max(mark, 1) - bias;
        int most = r.is_never_squared ? bias - bias / 8 : bias / 8;
        return mark >= not_finite ? 0 : power < 0 ? power : __builtin_elementwise_max(power - most, 0);
    }
};

template <class T, class Visit>
INLINE void for_each_element(const relay &r, Visit visit) {
    FOR_EACH_INDEX(member, z, r.members)
        FOR_EACH_INDEX(column, y, r.columns)
            FOR_EACH_INDEX(row, x, r.rows) {
                if (r.triangle == 'L' ? row < column : r.triangle == 'U' && row > column)
                    continue;
                auto place = [&](const strided &s) {
                    return in_global_memory<T>(s.data) + member * s.member_step + column * s.column_step +
                           row * s.row_step;
                };
                T value = *place(r.from);
                // Such a triangle is that of a Hermitian matrix, whose diagonal is real.
                if (r.triangle && !r.by_columns && row == column)
                    value = convert<T>(real_part(value));
                visit(value, place(r.to), in_global_memory<i32>(r.marks) + (r.by_columns ? column : member),
                      member, !row && !column);
            }
}

template <class T>
INLINE void mark(const relay &r) {
    using F = Format<RealOf<T>>;
    for_each_element<T>(r, [](T value, T *, i32 *mark, int64_t, bool) {
        int exponent =
            __builtin_elementwise_max(F::exponent(real_part(value)), F::exponent(imaginary_part(value)));
        if (exponent > *mark)
            asm volatile("red.global.max.s32 [%0], %1;" ::"l"(mark), "r"(exponent) : "memory");
    });
}

template <class T>
INLINE void pass_on(const relay &r) {
    using Real = RealOf<T>;
    using F = Format<Real>;
    for_each_element<T>(r, [&](T value, T *to, i32 *mark, int64_t member, bool is_first) {
        bool has_failed = !r.by_columns && *mark >= F::not_finite;
        int power = r.scaling == UNSCALED ? 0
                    : r.scaling == BACK   ? F::excess(r, *mark)
                                          : -F::excess(r, *mark);
        Real instead = r.scaling == INTO_RANGE ? 0 : __builtin_nan("");
        *to = has_failed ? convert<T>(Complex<Real>{instead, instead})
                         : F::power_of_two(power) * conjugate_if(r.conjugates, value);
        if (is_first && r.info)
            in_global_memory<i32>(r.info)[member] = has_failed ? r.failed_info : 0;
    });
}

// A block takes a column. What lies beside the diagonal of a triangle stands for two elements.
template <class T>
INLINE void sum_squares(const relay &r) {
    FOR_EACH_INDEX(member, z, r.members)
        FOR_EACH_INDEX(column, y, r.columns) {
            const T *start =
                in_global_memory<T>(r.from.data) + member * r.from.member_step + column * r.from.column_step;
            int64_t end = r.triangle == 'U' ? column + 1 : r.rows;
            f64 sum = 0;
            for (int64_t row = (r.triangle == 'L' ? column : 0) + THREAD(x); row < end; row += THREADS(x)) {
                c64 value = convert<c64>(start[row * r.from.row_step]);
                sum += (r.triangle && row != column ? 2 : 1) * (value.re * value.re + value.im * value.im);
            }
            if (sum != 0)
                asm volatile("red.global.add.f64 [%0], %1;" ::"l"(r.squares + member * r.columns + column),
                             "d"(sum)
                             : "memory");
        }
}

#define DEFINE(T)                                                                                            \
    KERNEL redwarp_mark_##T(const relay r) {                                                                 \
        mark<T>(r);                                                                                          \
    }                                                                                                        \
    KERNEL redwarp_squares_##T(const relay r) {                                                              \
        sum_squares<T>(r);                                                                                   \
    }                                                                                                        \
    KERNEL redwarp_relay_##T(const relay r) {                                                                \
        pass_on<T>(r);                                                                                       \
    }
FOR_EACH_TYPE(DEFINE)

// rocSOLVER would follow a wrong pivot out of the matrix.
KERNEL redwarp_relay_pivots_i32(const pivot_relay r) {
    FOR_EACH_INDEX(i, x, r.count) {
        int64_t pivot = !r.from          ? i + 1
                        : r.from_is_wide ? in_global_memory<int64_t>(r.from)[i]
                                         : in_global_memory<i32>(r.from)[i];
        if (pivot < 1 || pivot > r.rows)
            *in_global_memory<i32>(r.mark) = SPOILT, pivot = i + 1;
        if (r.to_is_wide)
            in_global_memory<int64_t>(r.to)[i] = pivot;
        else
            in_global_memory<i32>(r.to)[i] = pivot;
    }
}
