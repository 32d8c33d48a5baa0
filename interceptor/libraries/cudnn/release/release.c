// What differs between cuDNN 8 and 9: the version, and the number of each status.
#include "../../base/versions.h"
#include "../status.h"

#define VERSION                                                                                              \
    (RELEASE == 8 ? (struct version){.major = 8, .minor = 9, .patch = 7}                                     \
                  : (struct version){.major = 9, .minor = 24, .patch = 0})
#define NUMBER(in_8, in_9) (RELEASE == 8 ? (in_8) : (in_9))

const int NOT_INITIALIZED = NUMBER(1, 1001), INVALID_VALUE = NUMBER(3, 2000), NOT_SUPPORTED = NUMBER(9, 3000),
          ALLOC_FAILED = NUMBER(2, 4003), EXECUTION_FAILED = NUMBER(8, 5000);

GET_PROPERTY(cudnnGetProperty)

EXPORT size_t cudnnGetVersion(void) {
    return VERSION_NUMBER(NUMBER(1000, 10000));
}

EXPORT size_t cudnnGetCudartVersion(void) {
    return NUMBER(11080, DRIVER_VERSION);
}

EXPORT size_t cudnnGetMaxDeviceVersion(void) {
    return NUMBER(900, 1210);
}

EXPORT const char *cudnnGetErrorString(int status) {
    const struct status_text texts[] = {
        {SUCCESS, "CUDNN_STATUS_SUCCESS"},
        {NOT_INITIALIZED, "CUDNN_STATUS_NOT_INITIALIZED"},
        {INVALID_VALUE, "CUDNN_STATUS_BAD_PARAM"},
        {NOT_SUPPORTED, "CUDNN_STATUS_NOT_SUPPORTED"},
        {ALLOC_FAILED, "CUDNN_STATUS_ALLOC_FAILED"},
        {EXECUTION_FAILED, "CUDNN_STATUS_EXECUTION_FAILED"},
        {},
    };
    return status_text(texts, status)->name;
}
