#include "../../base/versions.h"

#define VERSION                                                                                              \
    (RELEASE == 11 ? (struct version){.major = 11, .minor = 7, .patch = 5}                                   \
                   : (struct version){.major = 12, .minor = 0, .patch = 4})
enum { INVALID_VALUE = 3 };

GET_VERSION(cusolverGetVersion, 1000)
GET_PROPERTY(cusolverGetProperty)
