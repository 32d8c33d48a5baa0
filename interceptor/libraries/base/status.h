// Statuses, and the messages that explain them. Success is zero in every library. The macros use the numbers
// that a library's own header gives to ALLOC_FAILED, EXECUTION_FAILED, INVALID_VALUE and NOT_SUPPORTED.
#pragma once

#include "library.h"

// A library's status codes, in an array that ends with an empty row.
struct status_text {
    int status;
    const char *name, *description;
};

const struct status_text *status_text(const struct status_text *texts, int status);

// The library's status for what the driver returned.
#define STATUS_OF(result) choose_status(result, ALLOC_FAILED, EXECUTION_FAILED)
static inline int choose_status(CUresult result, int out_of_memory, int failed) {
    return !result ? 0 : result == CUDA_ERROR_OUT_OF_MEMORY ? out_of_memory : failed;
}

// The function that the program called, for messages. Each that can complain starts with ENTER.
extern __thread const char *called_function;
#define ENTER() (called_function = __func__)

// Returns INVALID_VALUE, and says why, unless the condition holds.
#define EXPECT(condition) TRY((condition) ? 0 : (say_invalid(#condition), INVALID_VALUE))
void say_invalid(const char *expectation);

#define UNSUPPORTED(format, ...)                                                                             \
    (say_once("%s does not support " format, called_function __VA_OPT__(, ) __VA_ARGS__), NOT_SUPPORTED)
