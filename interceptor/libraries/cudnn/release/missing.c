#include "../../base/refusing.h"

// CUDNN_STATUS_NOT_SUPPORTED
#define F(name) REFUSING(name, RELEASE == 8 ? 9 : 3000)
#include "../functions.def"
