// Elementary functions in one precision, since kernels have no maths library. C has no templates, so
// draws.h includes this once for each precision, with Real, Bits, NAMED and BY_PRECISION defined.

#define FRACTION_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)

union NAMED(bits) {
    Real real;
    Bits bits;
};

// Of a positive number that is not subnormal.
EXPANDED Real NAMED(logarithm)(Real x) {
    union NAMED(bits) value = {.real = x}, least = {.real = (Real)0.70710678118654752440};
    Bits exponent = (value.bits - least.bits) >> FRACTION_BITS;
    value.bits -= exponent * ((Bits)1 << FRACTION_BITS);
    // The logarithm of what is left is twice the inverse hyperbolic tangent of this.
    Real ratio = (value.real - 1) / (value.real + 1), sum = 0;
    UNROLLED
    for (int power = BY_PRECISION(9, 21); power > 0; power -= 2)
        sum = sum * (ratio * ratio) + (Real)(2.0 / power);
    return (int)exponent * (Real)0.69314718055994530942 + ratio * sum;
}

EXPANDED Real NAMED(power_of_two)(int exponent) {
    union NAMED(bits) value = {.bits = (Bits)(exponent + EXPONENT_BIAS) << FRACTION_BITS};
    return value.real;
}

EXPANDED Real NAMED(exponential)(Real x) {
    if (x != x)
        return x;
    // Beyond this the result is zero or infinite.
    x = x > EXPONENT_BIAS ? EXPONENT_BIAS : x < -EXPONENT_BIAS ? -EXPONENT_BIAS : x;
    int doublings = x * (Real)1.44269504088896340736 + (Real)(x < 0 ? -0.5f : 0.5f);
    // The logarithm of 2 in two parts, of which the first is so short that its product is exact.
    Real rest = x - doublings * (Real)(2839.0 / 4096) - doublings * (Real)3.19461849453094172321e-5, sum = 1;
    UNROLLED
    for (int power = BY_PRECISION(7, 13); power > 0; power--)
        sum = 1 + sum * (rest * (Real)(1.0 / power));
    return sum * NAMED(power_of_two)(doublings / 2) * NAMED(power_of_two)(doublings - doublings / 2);
}

// The Box-Muller transform of two numbers in (0, 1]. The sine comes first.
EXPANDED void NAMED(box_muller)(Real u, Real turns, Real pair[2]) {
    int quarters = 4 * turns + (Real)0.5;
    Real angle = (4 * turns - quarters) * (Real)1.57079632679489661923, sine = 1, cosine = 1;
    UNROLLED
    for (int power = BY_PRECISION(10, 18); power > 0; power -= 2) {
        sine = 1 - sine * (angle * angle * (Real)(1.0 / (power * (power + 1))));
        cosine = 1 - cosine * (angle * angle * (Real)(1.0 / (power * (power - 1))));
    }
    sine *= angle;
    Real radius = BY_PRECISION(__builtin_sqrtf, __builtin_sqrt)(-2 * NAMED(logarithm)(u));
    radius = quarters & 2 ? -radius : radius;
    pair[0] = radius * (quarters & 1 ? cosine : sine);
    pair[1] = radius * (quarters & 1 ? -sine : cosine);
}

EXPANDED void NAMED(store_normals)(Real *out, Real u, Real turns, Real mean, Real deviation, bool is_log) {
    Real pair[2];
    NAMED(box_muller)(u, turns, pair);
    UNROLLED
    for (int i = 0; i < 2; i++) {
        Real value = mean + deviation * pair[i];
        out[i] = is_log ? NAMED(exponential)(value) : value;
    }
}

#undef FRACTION_BITS
#undef EXPONENT_BIAS
#undef Real
#undef Bits
#undef NAMED
#undef BY_PRECISION
