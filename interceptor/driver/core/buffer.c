#include "buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *buffer_extend(struct buffer *buffer, size_t size) {
    buffer->failed |= size > SIZE_MAX / 4;
    if (!buffer->failed && buffer->size + size >= buffer->capacity) {
        size_t capacity = MAX(2 * buffer->capacity, buffer->size + size + 64);
        char *larger = realloc(buffer->data, capacity);
        if (larger)
            *buffer = (struct buffer){larger, buffer->size, capacity, false};
        else
            buffer->failed = true;
    }
    if (buffer->failed)
        return NULL;
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void buffer_add(struct buffer *buffer, const void *data, size_t size) {
    char *room = buffer_extend(buffer, size);
    if (room && size)
        memcpy(room, data, size);
}

void buffer_add_u32(struct buffer *buffer, uint32_t value) {
    buffer_add(buffer, &value, sizeof value);
}

void buffer_add_bytes(struct buffer *buffer, const void *data, size_t size) {
    buffer_add_u32(buffer, size);
    buffer_add(buffer, data, size);
}

void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add_bytes(buffer, text, strlen(text));
}

void buffer_print(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, text, size);
    free(text);
}

CUresult buffer_add_file(struct buffer *buffer, const char *path, size_t limit) {
    FILE *file = fopen(path, "rbe");
    REQUIRE_OR(file, CUDA_ERROR_FILE_NOT_FOUND);
    char piece[8192];
    size_t size;
    while (buffer->size <= limit && (size = fread(piece, 1, sizeof piece, file)))
        buffer_add(buffer, piece, size);
    bool unreadable = ferror(file);
    fclose(file);
    REQUIRE_OR(!unreadable, CUDA_ERROR_FILE_NOT_FOUND);
    REQUIRE_MEMORY(!buffer->failed);
    return buffer->size <= limit ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

const void *read_raw(struct reader *reader, size_t size) {
    reader->failed |= size > reader->left;
    if (reader->failed)
        return NULL;
    reader->next += size;
    reader->left -= size;
    return reader->next - size;
}

static uint64_t read_integer(struct reader *reader, size_t size) {
    uint64_t value = 0;
    const void *data = read_raw(reader, size);
    if (data)
        memcpy(&value, data, size);
    return value;
}

uint32_t read_u32(struct reader *reader) {
    return read_integer(reader, sizeof(uint32_t));
}

uint64_t read_u64(struct reader *reader) {
    return read_integer(reader, sizeof(uint64_t));
}

const void *read_bytes(struct reader *reader, uint32_t *size) {
    *size = read_u32(reader);
    const void *data = read_raw(reader, *size);
    if (!data)
        *size = 0;
    return data;
}

char *read_text(struct reader *reader) {
    uint32_t size;
    const char *data = read_bytes(reader, &size);
    char *text = data ? strndup(data, size) : NULL;
    reader->failed |= !text;
    return text;
}

void *read_array(struct reader *reader, uint32_t *count, size_t item_size) {
    *count = read_u32(reader);
    void *items = *count <= reader->left / 4 ? calloc(MAX(*count, 1), item_size) : NULL;
    if (!items) {
        reader->failed = true;
        *count = 0;
    }
    return items;
}
