// Constructs plane rotations, on whichever side holds the operands: the host's C and the kernels' C++ read
// this.
#pragma once

#include "../../base/data_types.h"

enum givens_kind { REAL_GIVENS, COMPLEX_GIVENS, MODIFIED_REAL_GIVENS };

// The arguments of rotg (a, b, c, s) or rotmg (d1, d2, x1, y1, param).
struct givens {
    void *operands[5];
    int kind;
    bool is_double;
};

static inline double givens_get(struct givens g, int operand, int part) {
    return g.is_double ? ((double *)g.operands[operand])[part] : ((float *)g.operands[operand])[part];
}

static inline void givens_set(struct givens g, int operand, int part, double value) {
    if (g.is_double)
        ((double *)g.operands[operand])[part] = value;
    else
        ((float *)g.operands[operand])[part] = (float)value;
}

static inline double length_of(double x, double y) {
    double scale = __builtin_fabs(x) > __builtin_fabs(y) ? __builtin_fabs(x) : __builtin_fabs(y);
    return scale == 0 ? 0 : scale * __builtin_sqrt(x / scale * (x / scale) + y / scale * (y / scale));
}

static inline void construct_real(struct givens g) {
    double a = givens_get(g, 0, 0), b = givens_get(g, 1, 0);
    bool a_leads = __builtin_fabs(a) > __builtin_fabs(b);
    double r = __builtin_copysign(length_of(a, b), a_leads ? a : b);
    double c = r == 0 ? 1 : a / r, s = r == 0 ? 0 : b / r;
    givens_set(g, 0, 0, r);
    givens_set(g, 1, 0, a_leads || r == 0 ? s : c == 0 ? 1 : 1 / c);
    givens_set(g, 2, 0, c);
    givens_set(g, 3, 0, s);
}

static inline void construct_complex(struct givens g) {
    double a[] = {givens_get(g, 0, 0), givens_get(g, 0, 1)}, b[] = {givens_get(g, 1, 0), givens_get(g, 1, 1)};
    double size = length_of(a[0], a[1]), norm = length_of(size, length_of(b[0], b[1]));
    double phase[] = {a[0] / size, a[1] / size};
    bool is_zero = size == 0;
    givens_set(g, 0, 0, is_zero ? b[0] : phase[0] * norm);
    givens_set(g, 0, 1, is_zero ? b[1] : phase[1] * norm);
    givens_set(g, 2, 0, is_zero ? 0 : size / norm);
    givens_set(g, 3, 0, is_zero ? 1 : (phase[0] * b[0] + phase[1] * b[1]) / norm);
    givens_set(g, 3, 1, is_zero ? 0 : (phase[1] * b[0] - phase[0] * b[1]) / norm);
}

// Brings a weight within 4096 squared of 1. Returns what its row of the matrix must be multiplied by.
static inline double rescale(double *weight) {
    const double step = 4096, limit = step * step;
    double factor = 1;
    while (*weight != 0 && __builtin_fabs(*weight) <= 1 / limit)
        *weight *= limit, factor /= step;
    while (__builtin_fabs(*weight) >= limit && __builtin_isfinite(*weight))
        *weight /= limit, factor *= step;
    return factor;
}

// The flag says which elements are implied: the diagonal (0), the others (1), none (-1) or all (-2).
static inline void construct_modified(struct givens g) {
    double d1 = givens_get(g, 0, 0), d2 = givens_get(g, 1, 0), x = givens_get(g, 2, 0),
           y = givens_get(g, 3, 0);
    if (d1 >= 0 && d2 * y == 0) {
        givens_set(g, 4, 0, -2);
        return;
    }
    double flag = -1, h11 = 0, h21 = 0, h12 = 0, h22 = 0, first = d1 * x * x, second = d2 * y * y;
    if (d1 >= 0 && first > __builtin_fabs(second)) {
        flag = 0, h11 = h22 = 1, h21 = -y / x, h12 = d2 * y / (d1 * x);
        double growth = 1 - h12 * h21;
        d1 /= growth, d2 /= growth, x *= growth;
    } else if (d1 >= 0 && second >= 0) {
        flag = 1, h12 = 1, h21 = -1, h11 = d1 * x / (d2 * y), h22 = x / y;
        double growth = 1 + h11 * h22, old_d1 = d1;
        d1 = d2 / growth, d2 = old_d1 / growth, x = y * growth;
    } else {
        d1 = d2 = x = 0;
    }
    double upper = rescale(&d1), lower = rescale(&d2);
    if (upper != 1 || lower != 1)
        flag = -1;
    givens_set(g, 0, 0, d1);
    givens_set(g, 1, 0, d2);
    givens_set(g, 2, 0, x * upper);
    givens_set(g, 4, 0, flag);
    if (flag != 0)
        givens_set(g, 4, 1, h11 * upper), givens_set(g, 4, 4, h22 * lower);
    if (flag != 1)
        givens_set(g, 4, 2, h21 * lower), givens_set(g, 4, 3, h12 * upper);
}

static inline void construct_givens(struct givens g) {
    if (g.kind == REAL_GIVENS)
        construct_real(g);
    else if (g.kind == COMPLEX_GIVENS)
        construct_complex(g);
    else
        construct_modified(g);
}
