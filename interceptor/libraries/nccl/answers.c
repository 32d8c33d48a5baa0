#include "../base/refusing.h"

#define VERSION ((struct version){.major = 2, .minor = 30, .patch = 7})
enum { INVALID_VALUE = 4 };

GET_VERSION(ncclGetVersion, 10000)
STATUS_TEXT(ncclGetErrorString, NOT_HERE)

EXPORT const char *ncclGetLastError(void *) {
    return NOT_HERE;
}
