// Declares api_NAME, the implementation of each entry point NAME that the table marks as done.
#pragma once

#include "../../common/common.h"
#include "../../common/texture_types.h"

#define DONE(name, suffix, version, streams, ...) CUresult api_##name##suffix(__VA_ARGS__);
#define ANYTIME(name, suffix, version, ...) CUresult api_##name##suffix(__VA_ARGS__);
#define QUICK DONE
#define SAME(name, suffix, version, streams, newer_suffix)
#define MISSING(name, suffix, version, streams, reason)
#include "../../common/entry_points.def"
