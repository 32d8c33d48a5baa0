// Running a kernel. This is all that a front needs of the machine, beside the address map.
#pragma once

#include "decode/code.h"
#include "wave/launch.h"

// Reads the settings and prepares the interpreter, once. False, after a message, when they are unusable.
bool start_machine(void);

// Runs a kernel to its end, on this thread and on idle cores. A fault is printed and returned.
struct fault run_kernel(const struct launch *launch);
