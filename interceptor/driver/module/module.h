// Modules and their functions: a library and its kernels inside one context.
#pragma once

#include "../texture/reference.h"
#include "kernel.h"

struct function {
    struct object object;
    struct kernel *kernel;
    struct module *module;
    struct settings settings;
    struct launch_plan *plan;
    struct stepwise_launch *stepwise;
};

struct module {
    struct object object;
    struct library *library;
    struct context *context;
    LIST_ENTRY(module) in_library, in_context;
    struct function *functions;  // One for each kernel. Set last, when the module is ready.
    struct placement variables;  // The block starts with the variable table.
    struct references references;
};

CUresult module_in_context(struct library *library, struct context *context, struct module **module);
CUresult module_pin(struct module *module);
CUresult module_find_prepared(CUmodule handle, struct module **module);
void module_free(struct module *module);

// Takes a CUfunction or a CUkernel. The latter is resolved in `context`, or if that is null the current one.
CUresult function_find(const void *handle, struct context *context, struct function **function);
CUresult function_in_module(struct module *module, struct kernel *kernel, struct function **function);
