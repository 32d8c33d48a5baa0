#include "status.h"

#define F(name) REFUSING(name, NOT_SUPPORTED)
#include "functions.def"
