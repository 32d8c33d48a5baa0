// The values that each copy of the CUDA runtime attaches to a context.
#pragma once

#include "context.h"

typedef void (*storage_destructor)(CUcontext context, void *key, void *value);

CUresult context_store(CUcontext handle, void *key, void *value, storage_destructor destructor);
CUresult context_unstore(CUcontext handle, void *key);
CUresult context_fetch(CUcontext handle, void *key, void **value);
void context_destroy_storage(struct context *context);
