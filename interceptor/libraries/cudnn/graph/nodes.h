// What each kind of a graph's operations does.
#pragma once

#include "descriptor.h"

enum { TRAINING = 1, MOST_NODE_ATTRIBUTES = 16 };

struct node {
    const struct descriptor *operation;
    struct tensor tensors[MOST_NODE_ATTRIBUTES];  // In the places of their attributes.
};

typedef int NodeFunction(struct job *job, const struct node *node);

// Null for a kind that cannot be run.
NodeFunction *function_for(enum kind kind);
