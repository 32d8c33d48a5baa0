// The undocumented function tables without which NVIDIA's CUDA runtime does not start. Their names are
// ours. The signatures and the handshake's constants are as ZLUDA's public source gives them.
#pragma once

#include "../../common/common.h"

CUresult export_table_find(const CUuuid *uuid, const void **table);
