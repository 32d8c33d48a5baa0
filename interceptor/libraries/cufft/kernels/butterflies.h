// Short transforms in registers. Every loop unrolls, so every root of unity is a constant.
#pragma once

#include "../../base/kernels/numbers.h"

// exp(-2 pi i k / n), from Taylor's series of what is left of k / n after whole quarter turns.
template <int n, class Real>
struct Circle {
    Complex<Real> roots[n];

    constexpr Circle() {
        for (int k = 0; k < n; k++) {
            f64 angle = 1.5707963267948966192 * (4 * k % n) / n, cosine = 1, sine = 1;
            for (int power = 30; power > 0; power -= 2) {
                cosine = 1 - cosine * angle * angle / (power * (power - 1));
                sine = 1 - sine * angle * angle / (power * (power + 1));
            }
            roots[k] = {Real(cosine), Real(-sine * angle)};
            for (int quarter = 0; quarter < 4 * k / n; quarter++)
                roots[k] = {roots[k].im, -roots[k].re};
        }
    }
};
template <int n, class Real>
constexpr Circle<n, Real> circle;

// x times -i.
template <class T>
INLINE T quarter_turn(T x) {
    return {x.im, -x.re};
}

// x times exp(-2 pi i k / n), for a k below n.
template <int n, class T>
INLINE T turn(T x, int k) {
    if (8 * k % n)
        return x * circle<n, RealOf<T>>.roots[k];
    int eighths = 8 * k / n;
    if (eighths & 1)
        x = RealOf<T>(0.70710678118654752440) * (x + quarter_turn(x));
    if (eighths & 2)
        x = quarter_turn(x);
    return eighths & 4 ? T{-x.re, -x.im} : x;
}

// Results k and n - k share their products.
template <int n, class T>
INLINE void prime_butterfly(T (&x)[n]) {
    T first = x[0], sums[n], differences[n];
#pragma unroll
    for (int j = 1; 2 * j < n; j++) {
        sums[j] = x[j] + x[n - j], differences[j] = x[j] - x[n - j];
        x[0] = x[0] + sums[j];
    }
#pragma unroll
    for (int k = 1; 2 * k < n; k++) {
        T even = first, odd;
#pragma unroll
        for (int j = 1; 2 * j < n; j++) {
            T root = circle<n, RealOf<T>>.roots[j * k % n];
            even = even + root.re * sums[j];
            odd = j == 1 ? root.im * differences[j] : odd + root.im * differences[j];
        }
        x[k] = even - quarter_turn(odd), x[n - k] = even + quarter_turn(odd);
    }
}

template <int n, class T>
INLINE void butterfly(T (&x)[n]) {
    constexpr int a = n > 4 && n % 4 == 0 ? 4 : n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : n, b = n / a;
    if constexpr (n == 2) {
        T first = x[0];
        x[0] = first + x[1], x[1] = first - x[1];
    } else if constexpr (b == 1) {
        prime_butterfly(x);
    } else {
        // Factors with nothing in common need no roots between them, in Good's order.
        constexpr bool coprime = b % (a == 4 ? 2 : a);
        T rows[a][b];
#pragma unroll
        for (int j = 0; j < b; j++) {
            T column[a];
#pragma unroll
            for (int r = 0; r < a; r++)
                column[r] = x[(j * (coprime ? a : 1) + r * b) % n];
            butterfly(column);
#pragma unroll
            for (int r = 0; r < a; r++)
                rows[r][j] = turn<n>(column[r], coprime ? 0 : j * r);
        }
#pragma unroll
        for (int r = 0; r < a; r++)
            butterfly(rows[r]);
#pragma unroll
        for (int k = 0; k < n; k++)
            x[k] = rows[k % a][coprime ? k % b : k / a];
    }
}
