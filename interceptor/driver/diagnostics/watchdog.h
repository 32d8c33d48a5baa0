// Ends the process when a kernel runs for too long, which is the only way to stop one on a card.
// Launches stay asynchronous: each lies between two events, which a thread of ours looks at.
#pragma once

#include "supervised_launch.h"

// Gives NULL, and says so, when the launch cannot be timed.
struct timed_launch *watchdog_before(const struct supervised_launch *supervised, double seconds);
void watchdog_after(struct timed_launch *timed, struct stream *stream);
