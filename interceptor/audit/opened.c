// What the loader tells of the libraries that it opens. Other audit libraries, and those from dlmopen, are in
// namespaces of their own, each with its own C library, and are left alone.
#include <dlfcn.h>

#include "bare.h"
#include "driver_files.h"
#include "static_tls.h"

static bool has_seen_program;

// The library is mapped, and not yet relocated.
EXPORT unsigned la_objopen(struct link_map *library, Lmid_t namespace, uintptr_t *) {
    if (namespace == LM_ID_BASE) {
        has_seen_program = true;
        make_room_for(library);
        offer_driver_files(library);
    }
    return 0;  // We do not want to hear of its symbols, which would slow down calls.
}

// The program's first consistent state comes before any of its constructors runs.
EXPORT void la_activity(uintptr_t *, unsigned state) {
    if (state == LA_ACT_CONSISTENT && has_seen_program)
        forbid_restart();
}
