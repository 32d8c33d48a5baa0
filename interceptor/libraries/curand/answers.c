#include "../base/refusing.h"

#define VERSION ((struct version){.major = 10, .minor = 4, .patch = 0})
enum { INVALID_VALUE = 104 };

GET_VERSION(curandGetVersion, 1000)
GET_PROPERTY(curandGetProperty)
