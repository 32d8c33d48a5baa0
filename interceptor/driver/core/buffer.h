// Building and reading byte strings in the encoding of docs/internals/protocol.md.
// A failure is remembered, so that a run of steps needs one check at its end.
#pragma once

#include "../../common/common.h"

struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

// A buffer that is freed when its scope ends.
#define SCOPED_BUFFER(name) __attribute__((cleanup(buffer_free))) struct buffer name = {0}

void buffer_free(struct buffer *buffer);
// Adds `size` bytes for the caller to fill, or gives NULL. A NUL always follows the contents.
char *buffer_extend(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_u32(struct buffer *buffer, uint32_t value);
void buffer_add_bytes(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_print(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
CUresult buffer_add_file(struct buffer *buffer, const char *path, size_t limit);

struct reader {
    const char *next;
    size_t left;
    bool failed;
};

// Past the end, these give NULL or zero.
const void *read_raw(struct reader *reader, size_t size);
uint32_t read_u32(struct reader *reader);
uint64_t read_u64(struct reader *reader);
const void *read_bytes(struct reader *reader, uint32_t *size);
char *read_text(struct reader *reader);  // The caller frees it.
// Reads a count and allocates that many zeroed items, each of which takes at least 4 bytes of the input.
void *read_array(struct reader *reader, uint32_t *count, size_t item_size);
