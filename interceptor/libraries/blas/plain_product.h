// The one product that other libraries use, without cuBLAS's names for its statuses.
#pragma once

#include "operands.h"

// Returns one of cuBLAS's statuses.
int multiply(CUstream stream, struct product product);
