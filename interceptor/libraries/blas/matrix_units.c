#include "matrix_units.h"

#include "../base/rocm.h"

bool has_wmma(CUstream stream) {
    static const char *const targets[] = {
#include "wmma_targets.def"
    };
    struct native_device device;
    if (!rocm_describe(stream, &device))
        return false;
    for (size_t i = 0; i < COUNT(targets); i++)
        if (!strcmp(device.target, targets[i]))
            return true;
    return false;
}
