// The client side of docs/internals/protocol.md.
#pragma once

#include "../core/buffer.h"

enum request_kind { REQUEST_LOAD_MODULE = 1, REQUEST_GET_KERNEL = 2 };
enum { LOAD_AND_CHECK = 1, LOAD_PREFER_SASS = 2 };

enum reply_status {
    REPLY_DONE,
    REPLY_UNKNOWN_MODULE,
    REPLY_DAMAGED_IMAGE,
    REPLY_NOTHING_TRANSLATABLE,
    REPLY_INVALID_PTX,
    REPLY_REFUSED,
    REPLY_FAILURE,
};

// Sends one request, starting the daemon if need be. It blocks, so call it without the driver lock.
// `reply` gets the body, or with any status but REPLY_DONE the plain text of the complaint.
enum reply_status daemon_ask(enum request_kind kind, const struct buffer *request, struct buffer *reply);

CUresult error_of_reply(enum reply_status status);
