// Reductions over ranks. Their inputs are in host memory, so the bus limits them and one kernel can serve
// several types. Narrow types are combined in f32 or i64, and rounded once.
#include "../../base/kernels/numbers.h"
#include "combination.h"

using i64 = int64_t;

INLINE uint64_t load_bits(const void *address, int size) {
    return size == 1   ? *in_global_memory<uint8_t>(address)
           : size == 2 ? *in_global_memory<uint16_t>(address)
           : size == 4 ? *in_global_memory<uint32_t>(address)
                       : *in_global_memory<uint64_t>(address);
}

INLINE void store_bits(void *address, int size, uint64_t bits) {
    if (size == 1)
        *in_global_memory<uint8_t>(address) = bits;
    else if (size == 2)
        *in_global_memory<uint16_t>(address) = bits;
    else if (size == 4)
        *in_global_memory<uint32_t>(address) = bits;
    else
        *in_global_memory<uint64_t>(address) = bits;
}

INLINE f32 from_half(uint16_t bits) {
    return __builtin_bit_cast(f16, bits);
}

// Rounds to the nearest even, and saturates at the largest finite value.
template <int fraction_bits, int bias, int largest>
INLINE uint32_t to_eight_bits(f32 value) {
    constexpr int dropped = 23 - fraction_bits;
    f32 size = __builtin_fminf(__builtin_fabsf(value), largest);
    uint32_t bits = __builtin_bit_cast(uint32_t, size), sign = __builtin_bit_cast(uint32_t, value) >> 31 << 7;
    uint32_t normal = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    uint32_t code = size < 1.f / (1 << (bias - 1)) ? __nvvm_f2i_rn(size * (1 << (bias - 1 + fraction_bits)))
                                                   : normal - ((127 - bias) << fraction_bits);
    return value != value ? 0x7f : sign | code;
}

template <class T>
INLINE T decode(element element, uint64_t bits) {
    if constexpr (__is_same(T, f64))
        return __builtin_bit_cast(f64, bits);
    if constexpr (__is_same(T, i64))
        return element == I8 ? i8(bits) : element == I32 ? i32(bits) : i64(bits);
    switch (element) {
    case F16: return from_half(bits);
    case BF16: return __builtin_bit_cast(f32, uint32_t(bits << 16));
    case E5M2: return from_half(bits << 8);
    case E4M3:
        return (bits & 0x7f) == 0x7f ? from_half(0x7e00)
                                     : 256 * from_half((bits & 0x80) << 8 | (bits & 0x7f) << 7);
    default: return __builtin_bit_cast(f32, uint32_t(bits));
    }
}

template <class T>
INLINE uint64_t encode(element element, T value) {
    if constexpr (sizeof(T) == 8)
        return __builtin_bit_cast(uint64_t, value);
    switch (element) {
    case F16: return __builtin_bit_cast(uint16_t, f16(value));
    case BF16: return __builtin_bit_cast(uint16_t, bf16(value));
    case E5M2: return to_eight_bits<2, 15, 57344>(value);
    case E4M3: return to_eight_bits<3, 7, 448>(value);
    default: return __builtin_bit_cast(uint32_t, f32(value));
    }
}

template <class T>
INLINE T reduce(reduction reduction, element element, T a, T b) {
    if constexpr (__is_same(T, i64)) {
        bool is_less = element == U64 ? uint64_t(a) < uint64_t(b) : a < b;
        if (reduction == MAXIMUM || reduction == MINIMUM)
            return is_less == (reduction == MINIMUM) ? a : b;
        return reduction == PRODUCT ? uint64_t(a) * uint64_t(b) : uint64_t(a) + uint64_t(b);
    } else {
        if (reduction == MAXIMUM || reduction == MINIMUM)
            return b != b || (a == a && (a < b) == (reduction == MINIMUM)) ? a : b;
        return reduction == PRODUCT ? a * b : a + b;
    }
}

template <class T>
INLINE void combine(const combination work) {
    auto value_at = [&](const void *address) {
        return decode<T>(work.element, load_bits(address, work.size));
    };
    FOR_EACH_INDEX(index, x, work.count) {
        const char *in = work.in + index * work.size;
        T value = value_at(in);
        for (int part = 1; part < work.parts; part++)
            value = reduce(work.reduction, work.element, value, value_at(in + part * work.stride));
        if (work.factor.is_given) {
            T factor = work.factor.on_device ? value_at(work.factor.on_device)
                                             : decode<T>(work.element, work.factor.bits);
            value = reduce(PRODUCT, work.element, value, factor);
        }
        if (work.reduction == AVERAGE)
            value = __is_same(T, i64) && work.element == U64 ? T(uint64_t(value) / work.parts)
                                                             : value / work.parts;
        store_bits(work.out + index * work.size, work.size, encode(work.element, value));
    }
}

#define COMBINE(T)                                                                                           \
    KERNEL redwarp_combine_##T(combination work) {                                                           \
        combine<T>(work);                                                                                    \
    }
COMBINE(i64)
COMBINE(f32)
COMBINE(f64)
