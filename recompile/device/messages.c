/* Device printf and assert. They only write records (messages.h); the driver does the formatting. */
#include "messages.h"

#include "runtime.h"

typedef GLOBAL struct message_ring ring;

/* Goes over a record twice: first to measure it, with no room, then to fill the room claimed. */
struct writer {
    ring *ring;
    uint32_t mask, start, room;
    uint32_t size;
};

static inline void put_word(struct writer *writer, uint64_t word) {
    /* Another thread may lengthen a string between the two passes. */
    if (writer->size < writer->room)
        writer->ring->words[((writer->start + writer->size) & writer->mask) / 8] = word;
    writer->size += 8;
}

/* Reads no more than `most` bytes, since with a precision the string need not end. */
static inline void put_string(struct writer *writer, const char *text, uint32_t most) {
    uint64_t word = 0;
    for (uint32_t i = 0; i < most && text[i]; i++) {
        word |= (uint64_t)(uint8_t)text[i] << i % 8 * 8;
        if (i % 8 == 7) {
            put_word(writer, word);
            word = 0;
        }
    }
    put_word(writer, word);
}

/* CUDA packs the arguments after promotion, each aligned to its size. */
struct arguments {
    const char *base;
    uint32_t offset;
    int count;
};

static inline int64_t take_argument(struct arguments *arguments, uint32_t size) {
    uint32_t offset = (arguments->offset + size - 1) & -size;
    arguments->offset = offset + size;
    arguments->count++;
    const char *at = arguments->base + offset;
    return size == 4 ? *(const int32_t *)at : *(const int64_t *)at;
}

/* Returns the number of arguments. */
static inline int put_body(struct writer *writer, const char *format, const char *packed) {
    struct arguments arguments = {packed, 0, 0};
    put_string(writer, format, writer->mask);
    while (packed && *format) {
        if (*format++ != '%')
            continue;
        struct conversion conversion = parse_conversion(format);
        format = conversion.end;
        if (conversion.argument == ARGUMENT_NONE)
            continue;
        if (conversion.width == NUMBER_IS_ARGUMENT)
            put_word(writer, take_argument(&arguments, 4));
        if (conversion.precision == NUMBER_IS_ARGUMENT) {
            conversion.precision = take_argument(&arguments, 4);
            put_word(writer, conversion.precision);
        }
        int64_t value = take_argument(&arguments, conversion.argument == ARGUMENT_INT ? 4 : 8);
        uint32_t most = conversion.precision < 0 ? writer->mask : (uint32_t)conversion.precision;
        if (conversion.argument == ARGUMENT_STRING)
            put_string(writer, value ? (const char *)value : "(null)", most);
        else
            put_word(writer, value);
    }
    return arguments.count;
}

/* Some lane wins in every round, so the lanes of a wave cannot hold each other up. */
static inline int claim_room(GLOBAL struct runtime_block *runtime, struct writer *writer) {
    uint32_t printed = __atomic_load_n(&writer->ring->printed, __ATOMIC_ACQUIRE);
    uint32_t start = __atomic_load_n(&runtime->messages_used, __ATOMIC_RELAXED);
    do {
        if ((uint64_t)(start - printed) + writer->size > runtime->messages_size)
            return 0;
    } while (!__atomic_compare_exchange_n(&runtime->messages_used, &start, start + writer->size, 0,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    writer->start = start;
    writer->room = writer->size;
    return 1;
}

static int post(TRAILER trailer, uint64_t destination, const char *format, const char *arguments) {
    GLOBAL struct runtime_block *runtime = trailer->runtime;
    struct writer writer = {.ring = (ring *)runtime->messages, .mask = runtime->messages_size - 1};
    int count;
#pragma nounroll
    for (int measuring = 1;; measuring = 0) {
        writer.size = 8;
        count = put_body(&writer, format, arguments);
        if (!measuring || !claim_room(runtime, &writer))
            break;
    }
    GLOBAL uint64_t *header = &writer.ring->words[(writer.start & writer.mask) / 8];
    if (writer.room)
        __atomic_store_n(header, destination | writer.room, __ATOMIC_RELEASE);
    else
        __atomic_store_n(&writer.ring->overflowed, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&runtime->status->has_messages, 1, __ATOMIC_RELEASE);
    return count;
}

int redwarp_vprintf(TRAILER trailer, const char *format, const char *arguments) {
    return format ? post(trailer, 0, format, arguments) : -1;
}

void redwarp_assertfail(TRAILER trailer, const char *message, const char *file, unsigned line,
                        const char *function, unsigned long char_size, unsigned x, unsigned y, unsigned z) {
    (void)char_size; /* Compilers always pass 1. */
    const struct {
        const char *file;
        unsigned line;
        const char *function;
        unsigned block[3], thread[3];
        const char *message;
    } arguments = {
        file,
        line,
        function,
        {trailer->first_block[0] + __builtin_amdgcn_workgroup_id_x(),
         trailer->first_block[1] + __builtin_amdgcn_workgroup_id_y(),
         trailer->first_block[2] + __builtin_amdgcn_workgroup_id_z()},
        {x, y, z},
        message,
    };
    post(trailer, MESSAGE_TO_STDERR,
         "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
         (const char *)&arguments);
    stop(trailer, STOP_ASSERT);
}
