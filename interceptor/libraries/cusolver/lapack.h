// LAPACK on the host: OpenBLAS with 64-bit integers, from the package scipy-openblas64.
#pragma once

#include "matrix.h"

// Each with its name for real types and for complex ones, after the letter of the type.
#define LAPACK_ROUTINES(X)                                                                                   \
    X(GEBRD, gebrd, gebrd)                                                                                   \
    X(GEEV, geev, geev)                                                                                      \
    X(GELS, gels, gels)                                                                                      \
    X(GEMM, gemm, gemm)                                                                                      \
    X(GEQRF, geqrf, geqrf)                                                                                   \
    X(GESDD, gesdd, gesdd)                                                                                   \
    X(GESVD, gesvd, gesvd)                                                                                   \
    X(GETRF2, getrf2, getrf2)                                                                                \
    X(GETRS, getrs, getrs)                                                                                   \
    X(ORGBR, orgbr, ungbr)                                                                                   \
    X(ORGQR, orgqr, ungqr)                                                                                   \
    X(ORGTR, orgtr, ungtr)                                                                                   \
    X(ORMQR, ormqr, unmqr)                                                                                   \
    X(ORMTR, ormtr, unmtr)                                                                                   \
    X(POTRF, potrf, potrf)                                                                                   \
    X(POTRI, potri, potri)                                                                                   \
    X(POTRS, potrs, potrs)                                                                                   \
    X(SYEVD, syevd, heevd)                                                                                   \
    X(SYGVD, sygvd, hegvd)                                                                                   \
    X(SYTRD, sytrd, hetrd)                                                                                   \
    X(SYTRF, sytrf, sytrf)                                                                                   \
    X(SYTRI, sytri, sytri)                                                                                   \
    X(SYTRS, sytrs, sytrs)                                                                                   \
    X(TRSM, trsm, trsm)                                                                                      \
    X(TRTRI, trtri, trtri)

#define AS_ENUMERATOR(routine, ...) routine,
enum routine { LAPACK_ROUTINES(AS_ENUMERATOR) ROUTINE_COUNT };

// False, after saying why, if LAPACK cannot be used.
bool lapack_load(void);

// Calls stand between these, one thread at a time. False, with nothing held, once the process is ending.
bool lapack_enter(void);
void lapack_leave(void);

enum { NO_MEMORY = -1010 };  // An `info` beyond every parameter's position.

// Calls a routine with these arguments, which are all addresses, and returns its `info` or NO_MEMORY.
#define LAPACK(routine, type, ...) lapack_call(routine, type, (const void *[]){__VA_ARGS__, LAST_ARGUMENT})
int64_t lapack_call(enum routine routine, int type, const void *const *arguments);

#define AND_LEADING(matrix) (matrix).data, &(matrix).leading
#define IF_COMPLEX(type, argument) (is_complex(type) ? (const void *)(argument) : NO_ARGUMENT)

// Each of the first three stands for a workspace and its length. The routine is asked how long it must be.
extern const char lapack_markers[5];
#define WORK ((const void *)&lapack_markers[0])
#define REAL_WORK ((const void *)&lapack_markers[1])
#define INTEGER_WORK ((const void *)&lapack_markers[2])
#define NO_ARGUMENT ((const void *)&lapack_markers[3])
#define LAST_ARGUMENT ((const void *)&lapack_markers[4])

// c = alpha a b + beta c
void multiply(double alpha, struct matrix a, struct matrix b, double beta, struct matrix c);

// Divides b by a's upper triangle, or by its lower one with ones on the diagonal.
void substitute(char uplo, struct matrix a, struct matrix b);
