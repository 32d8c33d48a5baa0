// Room for the static thread storage of a program's libraries.
#pragma once

#include <link.h>

// Starts the process again, if it is still starting and the library would not fit.
void make_room_for(const struct link_map *library);
// Call it before any of the program's code runs.
void forbid_restart(void);
