#include "nccl.h"

// NCCL has no "not supported".
#define F(name) REFUSING(name, INVALID_USAGE)
#include "functions.def"
