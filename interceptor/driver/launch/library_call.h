// A call of one of AMD's libraries, which a stand-in library hands over as a struct native_work.
#pragma once

#include "../stream/operation.h"

extern const struct operation_kind library_call_kind;

// To a program, such a call is a host node with this function.
void library_call_marker(void *work);
