// Copies and fills. As in HIP, the pointers decide the direction, and an unknown one is the host's.
#include "allocation.h"
#include "stream.h"

enum { LAST_COPY_KIND = 4 };
enum call { SYNCHRONOUS, ASYNCHRONOUS, RECTANGLE };

struct rows {
    u8 *start;
    size_t pitch;
    bool pageable, on_device;
};

struct transfer {
    struct command command;
    struct rows to, from;
    size_t width, height;
    u32 pattern; // for a fill: repeated to four bytes
};

static hipError_t locate_rows(const void *pointer, size_t pitch, size_t width, size_t height,
                              struct rows *rows) {
    size_t span;
    REQUIRE(pointer, hipErrorInvalidValue);
    REQUIRE(width <= pitch, hipErrorInvalidPitchValue);
    REQUIRE(!__builtin_mul_overflow(pitch, height - 1, &span) && span + width > span, hipErrorInvalidValue);
    span += width;
    struct region region;
    if (find_region((u64)pointer, &region))
        *rows = (struct rows){host_pointer((u64)pointer, span), pitch, .on_device = !region.across_pcie};
    else
        *rows = (struct rows){(u8 *)pointer, pitch, .pageable = !is_registered(pointer, span)};
    return rows->start ? hipSuccess : hipErrorInvalidValue;
}

static hipError_t run_copy(struct command *command, struct stream *) {
    const struct transfer *copy = (struct transfer *)command;
    for (size_t y = 0; y < copy->height; y++)
        memmove(copy->to.start + y * copy->to.pitch, copy->from.start + y * copy->from.pitch, copy->width);
    return hipSuccess;
}

static hipError_t run_fill(struct command *command, struct stream *) {
    const struct transfer *fill = (struct transfer *)command;
    u32 pattern = fill->pattern;
    size_t words = fill->width / 4;
    for (size_t y = 0; y < fill->height; y++) {
        u8 *bytes = fill->to.start + y * fill->to.pitch;
        for (size_t x = 0; x < words; x++)
            memcpy(bytes + 4 * x, &pattern, 4);
        memcpy(bytes + 4 * words, &pattern, fill->width % 4);
    }
    return hipSuccess;
}

static struct command *as_command(struct transfer transfer) {
    return memcpy(allocate(sizeof transfer), &transfer, sizeof transfer);
}

static hipError_t copy(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                       size_t height, int kind, struct stream *stream, enum call call) {
    REQUIRE((unsigned)kind <= LAST_COPY_KIND, hipErrorInvalidMemcpyDirection);
    TRY(find_stream(&stream));
    REQUIRE(width && height, hipSuccess);
    struct transfer transfer = {{run_copy}, .width = width, .height = height};
    TRY(locate_rows(to, to_pitch, width, height, &transfer.to));
    TRY(locate_rows(from, from_pitch, width, height, &transfer.from));
    // Pageable memory is done with when the call returns, but HIP 7 reads a rectangle of it only later.
    // A copy within the device never makes it wait.
    bool within_device = transfer.to.on_device && transfer.from.on_device;
    bool reads_now = transfer.from.pageable && !(call == RECTANGLE && transfer.to.on_device);
    bool within_host = !transfer.to.on_device && !transfer.from.on_device;
    if (transfer.to.pageable || reads_now || within_host || (call == SYNCHRONOUS && !within_device))
        return submit_and_wait(stream, as_command(transfer));
    submit(stream, as_command(transfer));
    return hipSuccess;
}

static hipError_t fill(void *to, size_t pitch, u32 pattern, size_t width, size_t height,
                       struct stream *stream) {
    TRY(find_stream(&stream));
    REQUIRE(width && height, hipSuccess);
    struct transfer transfer = {{run_fill}, .width = width, .height = height, .pattern = pattern};
    TRY(locate_rows(to, pitch, width, height, &transfer.to));
    REQUIRE(!transfer.to.pageable, hipErrorInvalidValue);
    if (!transfer.to.on_device) // HIP 6 waits for the stream, and has the host do it.
        return submit_and_wait(stream, as_command(transfer));
    submit(stream, as_command(transfer));
    return hipSuccess;
}

static hipError_t fill_elements(void *to, u32 pattern, size_t count, size_t element_size,
                                struct stream *stream) {
    REQUIRE(count <= SIZE_MAX / element_size, hipErrorInvalidValue);
    return fill(to, count * element_size, pattern, count * element_size, 1, stream);
}

HIP_FUNCTION(hipMemcpy, (void *to, const void *from, size_t size, int kind), (to, from, size, kind)) {
    return copy(to, size, from, size, size, 1, kind, NULL, SYNCHRONOUS);
}

HIP_FUNCTION(hipMemcpyAsync, (void *to, const void *from, size_t size, int kind, struct stream *stream),
             (to, from, size, kind, stream)) {
    return copy(to, size, from, size, size, 1, kind, stream, ASYNCHRONOUS);
}

HIP_FUNCTION(hipMemcpy2DAsync,
             (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
              int kind, struct stream *stream),
             (to, to_pitch, from, from_pitch, width, height, kind, stream)) {
    return copy(to, to_pitch, from, from_pitch, width, height, kind, stream, RECTANGLE);
}

HIP_FUNCTION(hipMemsetD8Async, (void *to, u8 value, size_t count, struct stream *stream),
             (to, value, count, stream)) {
    return fill_elements(to, value * 0x01010101u, count, 1, stream);
}

HIP_FUNCTION(hipMemsetD16Async, (void *to, u16 value, size_t count, struct stream *stream),
             (to, value, count, stream)) {
    return fill_elements(to, value * 0x00010001u, count, 2, stream);
}

HIP_FUNCTION(hipMemsetD32Async, (void *to, int value, size_t count, struct stream *stream),
             (to, value, count, stream)) {
    return fill_elements(to, value, count, 4, stream);
}

HIP_FUNCTION(hipMemset2DAsync,
             (void *to, size_t pitch, int value, size_t width, size_t height, struct stream *stream),
             (to, pitch, value, width, height, stream)) {
    REQUIRE(width <= pitch, hipErrorInvalidValue);
    return fill(to, pitch, (u8)value * 0x01010101u, width, height, stream);
}
