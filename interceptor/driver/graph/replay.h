// An executable graph keeps a plan for each of its launches. A chain of nothing but launches also becomes a
// graph of HIP's, which writes the packets once and only copies them at each launch.
#pragma once

#include "graph.h"

struct replay {
    struct hip_executable **hip;  // The chain's pieces, and then NULL.
    bool is_refused;              // By HIP.
    // While no launch is reported, the nodes are looked at only now and then.
    bool is_quiet;
    uint64_t generation;
    unsigned uncounted;
};

// What it cannot prepare is left to the launch, which reports why.
void replay_prepare(struct replay *replay, struct graph *graph);

// Runs a kernel node, by its plan if it can have one.
CUresult replay_node(struct node *node, struct stream *stream);

// Whether HIP's graph can run this one now. If it is made anew, the old one is retired with `*done`.
bool replay_is_ready(struct replay *replay, struct graph *graph, struct context *context, hipEvent_t *done);
CUresult replay_launch(struct replay *replay, struct graph *graph, struct stream *stream);

// HIP's graph is destroyed once the event, which follows its last launch, has happened. It takes the event.
void replay_retire(struct replay *replay, hipEvent_t *done);
