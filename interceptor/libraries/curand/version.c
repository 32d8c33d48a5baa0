#include "../base/versions.h"
#include "curand.h"

#define VERSION ((struct version){.major = 10, .minor = 4, .patch = 0})

GET_VERSION(curandGetVersion, 1000)
GET_PROPERTY(curandGetProperty)
