// The exports that are not HIP's, for tests and benchmarks.
#include "decode/decode.h"
#include "hip.h"
#include "wave/counts.h"

// Describes the first device's instruction at `words`. Returns its size in bytes, or 0 if it is unknown.
EXPORT unsigned redwarp_softgpu_decode(const u32 *words, unsigned wave_size, char *text, size_t capacity) {
    struct instruction in = {};
    bool known = start_machine() && decode(settings.devices[0], words, wave_size, &in);
    if (known)
        describe_instruction(&in, wave_size, text, capacity);
    free_instruction(&in);
    return known ? in.size : 0;
}

// What has been executed since the last call, with the `count` switch.
EXPORT size_t redwarp_softgpu_counts(char *text, size_t capacity) { return take_counts(text, capacity); }
