#include "messages.h"

#include <pthread.h>
#include <stdio.h>

#include "../../../recompile/device/messages.h"
#include "../core/buffer.h"
#include "../core/log.h"
#include "../device/device.h"

enum { SMALLEST_RING = 1 << 12, LARGEST_RING = 1 << 30 };

CUresult messages_open(struct message_ring **result, size_t least_bytes) {
    uint32_t capacity = SMALLEST_RING;
    while (capacity < least_bytes && capacity < LARGEST_RING)
        capacity *= 2;
    struct message_ring *ring;
    TRY(allocate_coherent((void **)&ring, sizeof *ring + capacity));
    memset(ring, 0, sizeof *ring + capacity);
    ring->capacity = capacity;
    *result = ring;
    return CUDA_SUCCESS;
}

uint32_t messages_capacity(const struct message_ring *ring) {
    return ring->capacity;
}

// The record is followed by a NUL, so even a damaged string ends.
static const char *read_string(struct reader *record) {
    const char *text = read_raw(record, MIN(align_up(strlen(record->next) + 1, 8), record->left));
    return text ? text : "";
}

static int read_number(struct reader *record, int number) {
    if (number != NUMBER_IS_ARGUMENT)
        return number;
    int argument = read_u64(record);
    return MAX(-LARGEST_NUMBER, MIN(argument, LARGEST_NUMBER));
}

// Hands one conversion to the C library, with its width and precision as arguments.
static void format_conversion(struct buffer *text, const char *flags, struct conversion conversion,
                              struct reader *record) {
    int width = conversion.width == NO_NUMBER ? 0 : read_number(record, conversion.width);
    int precision = read_number(record, conversion.precision);
    bool is_integer = strchr("diuoxX", conversion.letter);
    const char *size = !is_integer                            ? ""
                       : conversion.argument == ARGUMENT_LONG ? "ll"
                                                              : &"hh"[2 - MIN(conversion.halves, 2)];
    SCOPED_BUFFER(format);
    buffer_print(&format, "%%%.*s*.*%s%c", (int)(conversion.flags_end - flags), flags, size,
                 conversion.letter);
    if (format.failed)
        return;
    if (conversion.argument == ARGUMENT_STRING) {
        buffer_print(text, format.data, width, precision, read_string(record));
        return;
    }
    union {
        uint64_t bits;
        double real;
    } value = {read_u64(record)};
    if (conversion.argument == ARGUMENT_DOUBLE)
        buffer_print(text, format.data, width, precision, value.real);
    else if (conversion.argument == ARGUMENT_INT)
        buffer_print(text, format.data, width, precision, (int)value.bits);
    else if (conversion.letter != 'n')  // That would write to a device address.
        buffer_print(text, format.data, width, precision, value.bits);
}

static void print_record(struct reader record) {
    FILE *destination = read_u64(&record) & MESSAGE_TO_STDERR ? stderr : stdout;
    SCOPED_BUFFER(text);
    for (const char *format = read_string(&record); *format;) {
        const char *percent = strchrnul(format, '%');
        buffer_add(&text, format, percent - format);
        if (!*percent)
            break;
        struct conversion conversion = parse_conversion(percent + 1);
        if (conversion.letter == '%')
            buffer_add(&text, "%", 1);
        else if (conversion.argument == ARGUMENT_NONE || record.left == 0)
            buffer_add(&text, percent, conversion.end - percent);
        else
            format_conversion(&text, percent + 1, conversion, &record);
        format = conversion.end;
    }
    if (text.size)
        fwrite(text.data, 1, text.size, destination);
}

// Moves the next record out of the ring, if it is complete.
static bool take_record(struct message_ring *ring, struct buffer *record) {
    uint32_t mask = ring->capacity - 1, start = ring->printed;
    uint32_t size = __atomic_load_n(&ring->words[(start & mask) / 8], __ATOMIC_ACQUIRE);
    if (size == 0 || size % 8 || size > ring->capacity)
        return false;
    record->size = 0;
    for (uint32_t offset = 0; offset < size; offset += 8) {
        uint64_t *word = &ring->words[((start + offset) & mask) / 8];
        buffer_add(record, word, sizeof *word);
        *word = 0;
    }
    __atomic_store_n(&ring->printed, start + size, __ATOMIC_RELEASE);
    return !record->failed;
}

void messages_print(struct message_ring *ring, struct status_record *status) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (__atomic_load_n(&status->has_messages, __ATOMIC_ACQUIRE)) {
        __atomic_store_n(&status->has_messages, 0, __ATOMIC_SEQ_CST);
        SCOPED_BUFFER(record);
        while (take_record(ring, &record))
            print_record((struct reader){record.data, record.size, false});
        fflush(stdout);
        if (__atomic_load_n(&ring->overflowed, __ATOMIC_RELAXED))
            say_once("device printf filled its buffer, and output was lost: raise cudaLimitPrintfFifoSize");
    }
    pthread_mutex_unlock(&lock);
}
