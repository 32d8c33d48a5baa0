#include "../../base/refusing.h"

#define VERSION                                                                                              \
    (RELEASE == 11 ? (struct version){.major = 11, .minor = 7, .patch = 5}                                   \
                   : (struct version){.major = 12, .minor = 6, .patch = 3})
enum { INVALID_VALUE = 3 };

GET_VERSION(cusparseGetVersion, 1000, void *)
GET_PROPERTY(cusparseGetProperty)
STATUS_TEXT(cusparseGetErrorName, "CUSPARSE_STATUS_NOT_SUPPORTED")
STATUS_TEXT(cusparseGetErrorString, NOT_HERE)
