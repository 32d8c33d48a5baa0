#include "../base/refusing.h"

// CUSPARSE_STATUS_NOT_SUPPORTED
#define F(name) REFUSING(name, 10)
#include "functions.def"
