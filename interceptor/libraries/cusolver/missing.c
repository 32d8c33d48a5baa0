#include "../base/library.h"

// CUSOLVER_STATUS_NOT_SUPPORTED
#define F(name) REFUSING(name, 9)
#include "functions.def"
