// All that differs between the releases: the functions that both have take the same arguments.
#include "../../base/versions.h"
#include "../types.h"

#define VERSION                                                                                              \
    (RELEASE == 11 ? (struct version){.major = 11, .minor = 7, .patch = 5}                                   \
                   : (struct version){.major = 12, .minor = 6, .patch = 3})

GET_VERSION(cusparseGetVersion, 1000, cusparseHandle_t)
GET_PROPERTY(cusparseGetProperty)
