// What CUDA's codes for the formats of arrays and views mean.
#pragma once

#include "../../../recompile/device/descriptor.h"
#include "../../common/common.h"

CUresult format_of_array(int code, unsigned channels, struct texel_format *format);
CUresult format_of_view(int code, struct texel_format *format);
