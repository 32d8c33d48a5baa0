// Types and small helpers that every part of the software GPU uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef float f32;
typedef double f64;

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, position + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define BITS_AS(type, value) __builtin_bit_cast(type, value)

#define PAGE_BYTES 4096

INLINE u32 field(u64 word, unsigned first, unsigned width) { return (word >> first) & ((1ull << width) - 1); }

INLINE i32 signed_field(u64 word, unsigned first, unsigned width) {
    return (i64)(word << (64 - first - width)) >> (64 - width);
}

INLINE u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

// SplitMix64: advances `state` and returns the next pseudo-random number.
INLINE u64 next_random(u64 *state) {
    u64 mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

// Prints one line on standard error, after "redwarp: ", with control characters made harmless.
void report(const char *format, ...) PRINTF_LIKE(1);

// Zeroed memory, aligned for vectors. The interpreter cannot go on without it, so failure aborts.
void *allocate(size_t bytes);

// The same, for what is never freed and mostly unused: a page takes memory only once it is touched.
void *allocate_pages(size_t bytes);

u64 nanoseconds_now(void);

// Starts a detached thread that takes none of the program's signals.
bool start_thread(void *(*body)(void *), void *argument);

// Fills memory with what no correct kernel would expect to find there.
void fill_with_garbage(void *memory, size_t bytes);
