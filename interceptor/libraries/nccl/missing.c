#include "../base/refusing.h"

// ncclInvalidUsage, since NCCL has no "not supported".
#define F(name) REFUSING(name, 5)
#include "functions.def"
