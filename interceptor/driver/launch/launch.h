// Launches, as docs/internals/launch-abi.md describes them.
#pragma once

#include "../stream/operation.h"
#include "plan.h"

extern const struct operation_kind launch_kind;

CUresult launch_apply_attribute(struct launch *launch, int id, const CUlaunchAttributeValue *value);

// Replaces the plan of a graph's node, whose parameters have not changed. Some launches get none.
void launch_prepare(const struct launch *launch, struct context *context, struct launch_plan **place);
