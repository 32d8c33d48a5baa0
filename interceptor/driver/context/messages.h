// The host's side of device printf and assert.
#pragma once

#include "../../../recompile/device/abi.h"
#include "../../common/common.h"

struct message_ring;

CUresult messages_open(struct message_ring **ring, size_t least_bytes);
uint32_t messages_capacity(const struct message_ring *ring);
// Prints the records that are complete. It needs neither the driver lock nor HIP.
void messages_print(struct message_ring *ring, struct status_record *status);
