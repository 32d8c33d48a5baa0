// Plays HIP 8.1, and tells of its settings. All else comes from the software GPU, which it is linked with.
#include <stdio.h>
#include <stdlib.h>

int hipRuntimeGetVersion(int *version) {
    fprintf(stderr, "%s queues, override %s\n", getenv("GPU_MAX_HW_QUEUES"),
            getenv("HSA_OVERRIDE_GFX_VERSION"));
    *version = 80100000;
    return 0;
}
