#include "native_table.h"

#include <dlfcn.h>

#include "../core/log.h"
#include "../graph/submit.h"
#include "../launch/library_call.h"
#include "../lifetime/call.h"

static CUresult describe_device(CUstream handle, struct native_device *device) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    Dl_info library;
    REQUIRE(dladdr(hip.Init, &library));
    *device = (struct native_device){library.dli_fname, stream->context->device->target};
    return device_select(stream->context->device);
}

static CUresult describe(CUstream stream, struct native_device *device) {
    RETURN_AS_CALL(false, describe_device(stream, device));
}

static CUresult submit_work(CUstream stream, const struct native_work *work) {
    struct operation operation = {&library_call_kind, .host = {library_call_marker, (void *)work}};
    RETURN_AS_CALL(false, submit(stream, &operation));
}

const struct native_table native_table = {describe, submit_work, unsupported};
