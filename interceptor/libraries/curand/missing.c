#include "../base/refusing.h"

// CURAND_STATUS_ARCH_MISMATCH, since cuRAND has no "not supported".
#define F(name) REFUSING(name, 204)
#include "functions.def"
