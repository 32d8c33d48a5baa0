#include "../base/refusing.h"

// CU_FILE_PLATFORM_NOT_SUPPORTED, which is negated where a count of bytes is returned.
#define F(name) REFUSING(name, !strcmp(#name, "cuFileRead") || !strcmp(#name, "cuFileWrite") ? -5007 : 5007)
#include "functions.def"
