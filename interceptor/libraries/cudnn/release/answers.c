#include "../../base/refusing.h"

#include <stdio.h>

#define VERSION                                                                                              \
    (RELEASE == 8 ? (struct version){.major = 8, .minor = 9, .patch = 7}                                     \
                  : (struct version){.major = 9, .minor = 24, .patch = 0})
enum { INVALID_VALUE = RELEASE == 8 ? 3 : 2000 };

GET_PROPERTY(cudnnGetProperty)
STATUS_TEXT(cudnnGetErrorString, "CUDNN_STATUS_NOT_SUPPORTED")

EXPORT size_t cudnnGetVersion(void) {
    return VERSION_NUMBER(RELEASE == 8 ? 1000 : 10000);
}

EXPORT size_t cudnnGetCudartVersion(void) {
    return RELEASE == 8 ? 11080 : DRIVER_VERSION;
}

EXPORT void cudnnGetLastErrorString(char *message, size_t size) {
    snprintf(message, message ? size : 0, NOT_HERE);
}
