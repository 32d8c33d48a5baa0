/* The message buffer of device printf and assert, as both the kernel and the driver see it.
 *
 * The buffer is a ring of 8-byte words in pinned host memory, so the driver reads it without asking the GPU,
 * even while kernels run and after one has faulted. A thread claims room by advancing the count in the
 * runtime block, fills it, and stores the record's first word last. The driver prints records in order and
 * zeroes them. Byte counts run on for ever, and wrap into the ring.
 *
 * A record is a header word, the format string, and then for each conversion its `*` values and its
 * argument. A number takes one word. A string ends in a zero byte and is padded to whole words.
 */
#pragma once

#include <stdint.h>

struct message_ring {
    uint32_t capacity; /* Bytes of `words`: a power of two. */
    uint32_t printed;  /* Bytes that the driver has taken out. */
    uint32_t overflowed;
    uint32_t unused;
    uint64_t words[];
};

/* The header's low half is the record's size in bytes. */
#define MESSAGE_TO_STDERR ((uint64_t)1 << 32)

enum { NO_NUMBER = -1, NUMBER_IS_ARGUMENT = -2, LARGEST_NUMBER = 1 << 20 };

enum argument_kind { ARGUMENT_NONE, ARGUMENT_INT, ARGUMENT_LONG, ARGUMENT_DOUBLE, ARGUMENT_STRING };

/* What follows a `%`. */
struct conversion {
    const char *flags_end, *end;
    int width, precision;
    int halves; /* The number of `h`s. */
    char letter;
    enum argument_kind argument;
};

static inline const char *parse_number(const char *text, int *number) {
    if (*text == '*') {
        *number = NUMBER_IS_ARGUMENT;
        return text + 1;
    }
    for (; *text >= '0' && *text <= '9'; text++) {
        int longer = (*number < 0 ? 0 : *number) * 10 + (*text - '0');
        *number = longer < LARGEST_NUMBER ? longer : LARGEST_NUMBER;
    }
    return text;
}

static inline enum argument_kind argument_of(char letter, int is_long) {
    char lower = letter | 0x20;
    if (letter == 'd' || letter == 'i' || letter == 'u' || letter == 'o' || lower == 'x')
        return is_long ? ARGUMENT_LONG : ARGUMENT_INT;
    if (lower == 'a' || lower == 'e' || lower == 'f' || lower == 'g')
        return ARGUMENT_DOUBLE;
    if (letter == 'p' || letter == 'n')
        return ARGUMENT_LONG;
    return letter == 'c' ? ARGUMENT_INT : letter == 's' ? ARGUMENT_STRING : ARGUMENT_NONE;
}

static inline struct conversion parse_conversion(const char *text) {
    struct conversion conversion = {.width = NO_NUMBER, .precision = NO_NUMBER};
    while (*text == '-' || *text == '+' || *text == ' ' || *text == '#' || *text == '0' || *text == '\'')
        text++;
    conversion.flags_end = text;
    text = parse_number(text, &conversion.width);
    if (*text == '.') {
        conversion.precision = 0;
        text = parse_number(text + 1, &conversion.precision);
    }
    int is_long = 0;
    for (; *text == 'h' || *text == 'l' || *text == 'L' || *text == 'z' || *text == 'j' || *text == 't';
         text++) {
        conversion.halves += *text == 'h';
        is_long |= *text != 'h';
    }
    conversion.letter = *text;
    conversion.argument = argument_of(*text, is_long);
    conversion.end = *text ? text + 1 : text;
    return conversion;
}
