#include "jit_options.h"

#include <stdio.h>
#include <time.h>

#include "../core/log.h"

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

CUresult jit_options_read(struct jit_options *options, unsigned count, int *names, void **values) {
    REQUIRE(count == 0 || (names && values));
    *options = (struct jit_options){count, names, values, .started_ms = now_ms()};
    for (unsigned i = 0; i < count; i++) {
        unsigned number = (uintptr_t)values[i];
        switch (names[i]) {
        case CU_JIT_INFO_LOG_BUFFER: options->info_log = values[i]; break;
        case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: options->info_log_size = number; break;
        case CU_JIT_ERROR_LOG_BUFFER: options->error_log = values[i]; break;
        case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: options->error_log_size = number; break;
        case CU_JIT_GLOBAL_SYMBOL_COUNT:
            if (number)
                return unsupported("CU_JIT_GLOBAL_SYMBOL_NAMES",
                                   "device symbols cannot be bound to host addresses");
            break;
        default: REQUIRE(names[i] >= 0 && names[i] < CU_JIT_NUM_OPTIONS);
        }
    }
    return CUDA_SUCCESS;
}

// Gives the number of bytes written.
static uintptr_t write_log(char *log, size_t size, const char *text) {
    if (!log || !size)
        return 0;
    snprintf(log, size, "%s", text);
    return strlen(log);
}

CUresult jit_options_finish(const struct jit_options *options, CUresult result,
                            const struct buffer *complaint) {
    uintptr_t info_size = write_log(options->info_log, options->info_log_size, "");
    const char *error = result && complaint->data ? complaint->data : "";
    uintptr_t error_size = write_log(options->error_log, options->error_log_size, error);
    float milliseconds = now_ms() - options->started_ms;
    for (unsigned i = 0; i < options->count; i++) {
        void **value = &options->values[i];
        switch (options->names[i]) {
        case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: *value = (void *)info_size; break;
        case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: *value = (void *)error_size; break;
        case CU_JIT_WALL_TIME: memcpy(value, &milliseconds, sizeof milliseconds); break;
        }
    }
    return result;
}
