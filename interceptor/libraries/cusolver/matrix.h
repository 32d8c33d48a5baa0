// A matrix in host memory, by columns.
#pragma once

#include <complex.h>
#include <float.h>
#include <math.h>

#include "../base/gpu.h"

struct matrix {
    void *data;  // First, so that a matrix can be SCOPED.
    int type;
    int64_t rows, columns, leading;
    char triangle;  // 'L' or 'U' if the other one is not ours.
};

#define FOR_EACH_ELEMENT(i, j, matrix)                                                                       \
    for (int64_t j = 0; j < (matrix).columns; j++)                                                           \
        for (int64_t i = (matrix).triangle == 'L' ? j : 0;                                                   \
             i < ((matrix).triangle == 'U' ? j + 1 : (matrix).rows); i++)

// Zeroed. Its data are null if there is no memory.
static inline struct matrix new_matrix(int type, int64_t rows, int64_t columns) {
    return (struct matrix){.data = calloc(MAX(rows * columns, 1), facts_of(type).size),
                           .type = type,
                           .rows = rows,
                           .columns = columns,
                           .leading = MAX(rows, 1)};
}

static inline struct matrix block_of(struct matrix a, int64_t row, int64_t column, int64_t rows,
                                     int64_t columns) {
    a.data = (char *)a.data + (row + column * a.leading) * facts_of(a.type).size;
    a.rows = rows, a.columns = columns, a.triangle = 0;
    return a;
}

static inline struct matrix triangle_of(struct matrix a, char uplo) {
    a.triangle = uplo;
    return a;
}

static inline double complex element(struct matrix a, int64_t row, int64_t column) {
    int64_t index = row + column * a.leading;
    switch (a.type) {
    case R_32F: return ((float *)a.data)[index];
    case R_64F: return ((double *)a.data)[index];
    case C_32F: return ((float complex *)a.data)[index];
    case C_64F: return ((double complex *)a.data)[index];
    case R_32I: return ((int32_t *)a.data)[index];
    default: return ((int64_t *)a.data)[index];
    }
}

static inline void set_element(struct matrix a, int64_t row, int64_t column, double complex value) {
    int64_t index = row + column * a.leading;
    switch (a.type) {
    case R_32F: ((float *)a.data)[index] = creal(value); break;
    case R_64F: ((double *)a.data)[index] = creal(value); break;
    case C_32F: ((float complex *)a.data)[index] = value; break;
    case C_64F: ((double complex *)a.data)[index] = value; break;
    case R_32I: ((int32_t *)a.data)[index] = creal(value); break;
    default: ((int64_t *)a.data)[index] = creal(value);
    }
}

// Fills `to` from the first rows and columns of `from`, whose type may differ.
static inline void copy_matrix(struct matrix to, struct matrix from) {
    FOR_EACH_ELEMENT(i, j, to)
        set_element(to, i, j, element(from, i, j));
}

static inline struct matrix clone_matrix(struct matrix a) {
    struct matrix clone = new_matrix(a.type, a.rows, a.columns);
    if (clone.data)
        copy_matrix(clone, a);
    return clone;
}

// Fills `to` from the first columns and rows of `from`.
static inline void copy_adjoint(struct matrix to, struct matrix from) {
    FOR_EACH_ELEMENT(i, j, to)
        set_element(to, i, j, conj(element(from, j, i)));
}

// A triangle is that of a Hermitian matrix, of whose diagonal only the real parts count.
static inline bool is_finite(struct matrix a) {
    FOR_EACH_ELEMENT(i, j, a) {
        double complex value = element(a, i, j);
        if (!isfinite(creal(value)) || (!isfinite(cimag(value)) && !(a.triangle && i == j)))
            return false;
    }
    return true;
}

static inline double frobenius_norm(struct matrix a) {
    long double sum = 0;  // Its range holds the square of any double.
    FOR_EACH_ELEMENT(i, j, a) {
        long double real = creal(element(a, i, j)), imaginary = cimag(element(a, i, j));
        sum += real * real + imaginary * imaginary;
    }
    return sqrtl(sum);
}
