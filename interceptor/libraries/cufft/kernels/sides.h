// Finds the pieces of a pass, and reads and writes their elements.
#pragma once

#include "butterflies.h"
#include "fft_pass.h"

// A pointer to complex numbers whose address space no optimisation can forget.
template <class Real, int space>
struct Pointer {
    using Pair = Real __attribute__((ext_vector_type(2)));
    using Address = Pair __attribute__((address_space(space))) *;
    Address address;

    static INLINE Pointer to(const void *memory) {
        return {(Address)memory};
    }
    INLINE Pointer operator+(auto offset) const {
        return {address + offset};
    }
    INLINE Complex<Real> get() const {
        Pair pair = *address;
        return {pair.x, pair.y};
    }
    INLINE void set(Complex<Real> value) const {
        *address = Pair{value.re, value.im};
    }
};
template <class Real>
using Global = Pointer<Real, 1>;
template <class Real>
using Shared = Pointer<Real, 3>;

// An offset of 32 bits needs no arithmetic on whole addresses.
template <class Real>
INLINE Global<Real> at_offset(const void *base, uint32_t bytes) {
    return Global<Real>::to((const char *)base + bytes);
}

template <class Real>
INLINE Global<Real> entry_of(const void *table, uint32_t index) {
    return at_offset<Real>(table, index * sizeof(Complex<Real>));
}

template <class Real>
INLINE Complex<Real> composed_root(const fft_roots &roots, uint32_t k) {
    return entry_of<Real>(roots.low, k & ((1 << roots.low_bits) - 1)).get() *
           entry_of<Real>(roots.high, k >> roots.low_bits).get();
}

template <class Real>
INLINE Complex<Real> root_of(const fft_roots &roots, uint32_t k) {
    return roots.high ? composed_root<Real>(roots, k) : entry_of<Real>(roots.low, k).get();
}

template <class T>
INLINE T conjugate(T x) {
    return {x.re, -x.im};
}

INLINE fft_piece find_piece(const fft_pass &p, uint64_t number) {
    fft_piece piece = {};
    for (uint32_t a = 0; a < p.axis_count; a++) {
        const fft_piece &steps = p.axes[a].steps;
        uint64_t rest = a + 1 < p.axis_count ? number / p.axes[a].count : 0;
        uint64_t index = number - rest * p.axes[a].count;
        piece.in += index * steps.in, piece.out += index * steps.out;
        piece.in_index += index * steps.in_index, piece.out_index += index * steps.out_index;
        piece.turn += index * steps.turn;
        number = rest;
    }
    return piece;
}

// `line` is the offset of the line's first element.
template <class Real>
INLINE Complex<Real> read(const fft_side &side, int64_t line, uint32_t index) {
    if (side.paired) {
        int64_t offset = line + index * side.step;
        return {load<Real>(side.base, side.type, offset),
                load<Real>(side.base, side.type, offset + side.step / 2)};
    }
    bool is_mirrored = index >= side.count;
    if (is_mirrored && index >= side.mirror)
        return {};
    int64_t offset = line + (is_mirrored ? side.mirror - index : index) * side.step;
    auto value =
        conjugate_if(side.conjugate != is_mirrored, load<Complex<Real>>(side.base, side.type, offset));
    return side.factors ? value * conjugate((Global<Real>::to(side.factors) + index).get()) : value;
}

template <class Real>
INLINE void write(const fft_side &side, int64_t line, uint32_t index, Complex<Real> value) {
    if (index >= side.count)
        return;
    index = side.reversed && index ? side.count - index : index;
    value = conjugate_if(side.conjugate,
                         side.factors ? value * (Global<Real>::to(side.factors) + index).get() : value);
    int64_t offset = line + index * side.step;
    store(side.base, side.type, offset, value);
    if (side.paired)
        store(side.base, side.type, offset + side.step / 2, value.im);
}

// Elements k and n - k of two spectra give each other: that of 2 n real numbers, and that of their n pairs.
template <class Real>
struct Opposites {
    Complex<Real> near, far;

    INLINE Opposites mixed(Complex<Real> root) const {
        Complex<Real> even = near + conjugate(far), odd = quarter_turn(root * (near - conjugate(far)));
        return {even + odd, conjugate(even - odd)};
    }

    // The pairs' spectrum in reverse, whose transform is their inverse one.
    static INLINE Opposites read(const fft_pass &p, int64_t line, uint32_t k) {
        Opposites x = {load<Complex<Real>>(p.in.base, p.in.type, line + k * p.in.step),
                       load<Complex<Real>>(p.in.base, p.in.type, line + (p.in.count - 1 - k) * p.in.step)};
        x.near.im = k ? -x.near.im : 0, x.far.im = k ? -x.far.im : 0;
        x = x.mixed(root_of<Real>(p.roots, k));
        return {conjugate(x.far), conjugate(x.near)};
    }

    INLINE void write(const fft_pass &p, int64_t line, uint32_t k) const {
        Opposites x = Opposites{Real(0.5) * near, Real(0.5) * far}.mixed(root_of<Real>(p.roots, k));
        store(p.out.base, p.out.type, line + k * p.out.step, x.near);
        store(p.out.base, p.out.type, line + (p.out.count - 1 - k) * p.out.step, x.far);
    }
};
