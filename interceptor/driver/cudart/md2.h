// HMAC (RFC 2104) over MD2 (RFC 1319), which the CUDA runtime's handshake uses.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MD2_BYTES = 16 };

void hmac_md2(const uint8_t key[MD2_BYTES], const void *message, size_t size, uint8_t digest[MD2_BYTES]);
