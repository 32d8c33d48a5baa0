// Programs that listen to the driver's log get what it says on standard error.
#pragma once

#include "../../common/common.h"

CUresult log_callback_add(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle);
CUresult log_callback_remove(CUlogsCallbackHandle handle);
void log_to_callbacks(char *message);
