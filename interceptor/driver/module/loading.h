// Loading and unloading libraries, and the modules that have a library to themselves.
#pragma once

#include "module.h"

// Indexes the images that `library` was given, and unloads it if they are unusable.
CUresult library_check(struct library *library, CUresult gathered, struct buffer *complaint);
void library_unload(struct library *library);

// Between these two, the caller gives the library its images.
CUresult module_begin_load(CUmodule *handle, const void *source, struct context **context,
                           struct library **library);
CUresult module_finish_load(CUmodule *handle, struct context *context, struct library *library);
// For the CUDA runtime. The wrapper is not read until something in it is asked for.
CUresult module_load_lazily(CUmodule *handle, const void *wrapper);
void module_unload(struct module *module);
