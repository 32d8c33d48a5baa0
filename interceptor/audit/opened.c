// The loader shows each library here once it is mapped, before it is relocated.
#include "bare.h"
#include "driver_files.h"
#include "static_tls.h"

EXPORT unsigned la_objopen(struct link_map *library, Lmid_t, uintptr_t *) {
    make_room_for(library);
    offer_driver_files(library);
    return 0;  // We do not want to hear of its symbols, which would slow down calls.
}
