// Launches, as docs/internals/launch-abi.md describes them.
#pragma once

#include "../stream/operation.h"

extern const struct operation_kind launch_kind;

CUresult launch_apply_attribute(struct launch *launch, int id, const CUlaunchAttributeValue *value);
