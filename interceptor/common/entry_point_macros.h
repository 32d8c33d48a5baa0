// Preprocessor tools for expanding entry_points.def.
#pragma once

#define EXPORT __attribute__((visibility("default")))

// The `streams` column: which symbols a row has. X takes (name, suffix, ending, is per-thread, the rest).
#define ONE(X, name, suffix, ...) X(name, suffix, , false, __VA_ARGS__)
#define PTDS(X, name, suffix, ...) ONE(X, name, suffix, __VA_ARGS__) X(name, suffix, _ptds, true, __VA_ARGS__)
#define PTSZ(X, name, suffix, ...) ONE(X, name, suffix, __VA_ARGS__) X(name, suffix, _ptsz, true, __VA_ARGS__)

// PARAMETERS(int, char *) is `int a2, char * a1`, and ARGUMENTS(int, char *) is `a2, a1`.
#define PARAMETERS(...) JOIN(EACH_, ARITY(__VA_ARGS__))(PARAMETER, __VA_ARGS__)
#define ARGUMENTS(...) JOIN(EACH_, ARITY(__VA_ARGS__))(ARGUMENT, __VA_ARGS__)
#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name

#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b
#define ARITY(...) TWELFTH(__VA_ARGS__ __VA_OPT__(, ) 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define TWELFTH(a, b, c, d, e, f, g, h, i, j, k, twelfth, ...) twelfth
#define EACH_0(X, ...)
#define EACH_1(X, type) X(type, a1)
#define EACH_2(X, type, ...) X(type, a2), EACH_1(X, __VA_ARGS__)
#define EACH_3(X, type, ...) X(type, a3), EACH_2(X, __VA_ARGS__)
#define EACH_4(X, type, ...) X(type, a4), EACH_3(X, __VA_ARGS__)
#define EACH_5(X, type, ...) X(type, a5), EACH_4(X, __VA_ARGS__)
#define EACH_6(X, type, ...) X(type, a6), EACH_5(X, __VA_ARGS__)
#define EACH_7(X, type, ...) X(type, a7), EACH_6(X, __VA_ARGS__)
#define EACH_8(X, type, ...) X(type, a8), EACH_7(X, __VA_ARGS__)
#define EACH_9(X, type, ...) X(type, a9), EACH_8(X, __VA_ARGS__)
#define EACH_10(X, type, ...) X(type, a10), EACH_9(X, __VA_ARGS__)
#define EACH_11(X, type, ...) X(type, a11), EACH_10(X, __VA_ARGS__)
