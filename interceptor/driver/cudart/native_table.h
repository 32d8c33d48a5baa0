// The driver's side of common/native_work.h.
#pragma once

#include "../../common/native_work.h"

extern const struct native_table native_table;
