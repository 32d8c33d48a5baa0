// NVML's state, and the checks that its functions share.
#pragma once

#include "nvml.h"

// The GPUs that nvmlInit found. A device handle is the address of a card in here.
extern struct survey machine;

nvmlReturn_t check_initialized(void);
// Checks the library's state, a handle, and that the caller gave a place for the result.
nvmlReturn_t check_query(const struct card *card, const void *result);
nvmlReturn_t give_text(char *buffer, unsigned size, const char *text);
// Names the function on standard error, unless *said.
nvmlReturn_t not_supported(const char *function, _Atomic bool *said);
#define NOT_SUPPORTED()                                                                                      \
    ({                                                                                                       \
        static _Atomic bool said;                                                                            \
        not_supported(__func__, &said);                                                                      \
    })
