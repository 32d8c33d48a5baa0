// An export that is not HIP's, for tests.
#include "decode/decode.h"
#include "hip.h"

// Describes the first device's instruction at `words`. Returns its size in bytes, or 0 if it is unknown.
EXPORT unsigned redwarp_softgpu_decode(const u32 *words, unsigned wave_size, char *text, size_t capacity) {
    struct instruction in = {};
    bool known = start_machine() && decode(settings.devices[0], words, wave_size, &in);
    if (known)
        describe_instruction(&in, wave_size, text, capacity);
    free_instruction(&in);
    return known ? in.size : 0;
}
