// What REDWARP_GPU and REDWARP_SOFTGPU ask for.
#pragma once

#include "targets.h"

#define MAX_DEVICES 8
#define NOT_SEEDED UINT64_MAX

struct settings {
    unsigned device_count;
    const struct target *devices[MAX_DEVICES];
    bool xnack; // HSA_XNACK=1 turns it on, as under ROCm
    u64 strict;
    u64 races;
    u64 trace;
    u64 count;
    u64 seed;
    u64 steps;    // instructions that one wave may execute
    u64 turn;     // instructions that a wave runs before the next of its block does
    u64 patience; // milliseconds without progress that count as a deadlock
    u64 threads;
    u64 multiprocessors;
    u64 card_multiprocessors; // of the card whose timing the schedule keeps
    u64 memory;               // MiB on each device
    u64 vector_bits;          // the widest host vectors to use
};

extern struct settings settings;

// Reads the environment. False, after a message, when it names a device that does not exist.
bool read_settings(void);
