#include "../base/refusing.h"

#define VERSION ((struct version){.major = 0, .minor = 8, .patch = 1})
enum { INVALID_VALUE = 3 };

GET_VERSION(cusparseLtGetVersion, 1000, void *)
GET_PROPERTY(cusparseLtGetProperty)
STATUS_TEXT(cusparseLtGetErrorName, "CUSPARSE_STATUS_NOT_SUPPORTED")
STATUS_TEXT(cusparseLtGetErrorString, NOT_HERE)
