// Elements that a thread reads together.
#pragma once

#include "../../base/kernels/numbers.h"

#define ALWAYS_INLINE __attribute__((always_inline))

constexpr int at_most(int64_t value, int limit) {
    return value < limit ? value : limit;
}

// Kept as words, so that narrow elements stay packed in their registers.
template <class Stored, int length>
struct Run {
    using Words = unsigned __attribute__((ext_vector_type(sizeof(Stored) * length / 4)));
    struct Elements {
        Stored at[length];
    };
    Words words;

    INLINE Stored operator[](int i) const {
        return __builtin_bit_cast(Elements, words).at[i];
    }

    static INLINE Run made_by(auto element) {
        Elements elements;
#pragma unroll
        for (int i = 0; i < length; i++)
            elements.at[i] = element(i);
        return {__builtin_bit_cast(Words, elements)};
    }

    // Unlike NVIDIA's cards, AMD's take wide accesses to global memory at any address.
    static INLINE Run read(const Stored *from) {
        return {*(const Words *)from};
    }

    INLINE void write(Stored *to) const {
        *(Words *)to = words;
    }

    static INLINE Run gather(const Stored *from, int64_t step) {
        return step == 1 ? read(from) : made_by([&](int i) { return from[i * step]; });
    }

    // Zeros follow the first `count` elements. It is a loop, to keep the edges of a tile from filling a
    // kernel.
    static INLINE Run read_some(const Stored *from, int64_t step, int count) {
        if (step == 1 && count >= length)
            return read(from);
        Run run = {};
        for (int left = at_most(count, length); left > 0; left--)
            run = made_by([&](int i) { return i ? run[i - 1] : from[(left - 1) * step]; });
        return run;
    }
};
