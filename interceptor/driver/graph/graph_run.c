#include "graph_run.h"

#include "../context/context_use.h"
#include "../context/script.h"
#include "../diagnostics/supervision.h"
#include "../launch/launch.h"
#include "../stream/side_stream.h"
#include "../transfer/copy.h"
#include "replay.h"

enum { MOST_BRANCHES = 8 };  // As many as CUDA has connections.

// For each branch, the latest of its nodes that comes before a node, counted from 1 in the graph's order.
struct ancestry {
    size_t latest[MOST_BRANCHES];
};

// One that ends in a dependency, or else in some ancestor, or a new one. Failing all, the longest at rest.
static unsigned choose_branch(const struct node *node, const struct ancestry *ancestry,
                              const struct ancestry *ends) {
    for (size_t i = 0; i < node->dependency_count; i++) {
        const struct node *from = node->dependencies[i].from;
        if (ends->latest[from->branch] == from->position + 1)
            return from->branch;
    }
    unsigned oldest = 0;
    for (unsigned branch = 0; branch < MOST_BRANCHES; branch++) {
        if (ancestry->latest[branch] == ends->latest[branch])
            return branch;
        oldest = ends->latest[branch] < ends->latest[oldest] ? branch : oldest;
    }
    return oldest;
}

static int compare_turns(const void *a, const void *b) {
    const struct node *first = *(struct node *const *)a, *second = *(struct node *const *)b;
    if (first->mark != second->mark)
        return first->mark < second->mark ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

// The launch may have to wait at a conditional node, so what does not depend on one is put in first.
static void postpone_conditionals(struct graph *graph) {
    for (size_t position = 0; position < graph->node_count; position++) {
        struct node *node = graph->order[position];
        node->position = position;
        node->mark = 0;
        for (size_t i = 0; i < node->dependency_count; i++)
            node->mark = MAX(node->mark, node->dependencies[i].from->mark);
        node->mark += node->operation.kind->type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    }
    qsort(graph->order, graph->node_count, sizeof *graph->order, compare_turns);
}

static CUresult deal_nodes(struct graph *graph) {
    TRY(graph_sort(graph));
    if (graph->branch_count)
        return CUDA_SUCCESS;
    postpone_conditionals(graph);
    SCOPED struct ancestry *ancestries = calloc(graph->node_count + 1, sizeof *ancestries);
    REQUIRE_MEMORY(ancestries);
    struct ancestry ends = {0};
    graph->branch_count = 1;
    for (size_t position = 0; position < graph->node_count; position++) {
        struct node *node = graph->order[position];
        struct ancestry *own = &ancestries[position];
        for (size_t i = 0; i < node->dependency_count; i++)
            for (unsigned branch = 0; branch < MOST_BRANCHES; branch++)
                own->latest[branch] =
                    MAX(own->latest[branch], ancestries[node->dependencies[i].from->position].latest[branch]);
        node->position = position;
        node->branch = choose_branch(node, own, &ends);
        node->is_awaited = false;
        for (size_t i = 0; i < node->dependency_count; i++)
            node->dependencies[i].from->is_awaited |= node->dependencies[i].from->branch != node->branch;
        own->latest[node->branch] = ends.latest[node->branch] = position + 1;
        graph->branch_count = MAX(graph->branch_count, node->branch + 1);
    }
    return CUDA_SUCCESS;
}

// One node

static bool is_elsewhere(const struct operation *operation, const struct stream *stream) {
    return operation->context && operation->context != stream->context->object.handle;
}

// AMD's libraries may wait for the whole device, and so for the stream that a script holds. A cooperative
// grid may need the place in which that stream waits.
static bool fits_a_script(const struct node *node, const struct stream *stream) {
    const struct operation *operation = &node->operation;
    switch (operation->kind->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return !operation->launch.cooperative && !is_elsewhere(operation, stream) &&
               !launches_are_supervised();
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: break;
    default: return false;
    }
    for (size_t i = 0; inner_graph(node, i); i++)
        FOR_EACH_NODE(inner, inner_graph(node, i))
            if (!fits_a_script(inner, stream))
                return false;
    return !is_elsewhere(operation, stream);
}

static CUresult run_here(struct node *node, struct stream *stream) {
    const struct operation *operation = &node->operation;
    if (operation->kind == &launch_kind)
        return replay_node(node, stream);
    bool is_host_copy =
        operation->kind->type == CU_GRAPH_NODE_TYPE_MEMCPY && copy_needs_host(&operation->copy);
    bool needs_host = is_host_copy || operation->kind->type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    if (needs_host && !this_thread.script && fits_a_script(node, stream))
        return operation_run_later(operation, stream);
    if (is_host_copy)  // Its source is read at once, and earlier nodes may write that.
        TRY(stream_wait(stream));
    return operation->kind->run(operation, stream);
}

static CUresult run_elsewhere(struct node *node, struct stream *stream) {
    struct context *context;
    TRY(context_find(node->operation.context, &context));
    TRY(context_use(context));
    struct stream *side = side_stream_borrow(stream, context, AT_ONCE),
                  *other = side ?: context->legacy_stream;
    CUresult result = stream_follow(other, stream) ?: run_here(node, other);
    result = stream_follow(stream, other) ?: result;
    if (side)
        side_stream_return(side);
    return result;
}

static CUresult run_node(struct node *node, struct stream *stream) {
    if (node->disabled)
        return CUDA_SUCCESS;
    return is_elsewhere(&node->operation, stream) ? run_elsewhere(node, stream) : run_here(node, stream);
}

// All of them

// With fewer streams than branches, some share one.
static CUresult run_branches(const struct graph *graph, struct stream **streams, unsigned count,
                             hipEvent_t *marks) {
    for (unsigned i = 1; i < count; i++) {
        if (this_thread.script)
            TRY(side_stream_keep_in_script(streams[i]));
        TRY(stream_follow(streams[i], streams[0]));
    }
    for (size_t position = 0; position < graph->node_count; position++) {
        struct node *node = graph->order[position];
        struct stream *stream = streams[node->branch % count];
        for (size_t i = 0; count > 1 && i < node->dependency_count; i++) {
            const struct node *from = node->dependencies[i].from;
            if (streams[from->branch % count] != stream)
                TRY(HIP_ENQUEUE(StreamWaitEvent, stream->hip, marks[from->position], 0));
        }
        TRY(run_node(node, stream));
        if (count > 1 && node->is_awaited)
            TRY(stream_mark(stream, &marks[position]));
    }
    return CUDA_SUCCESS;
}

CUresult graph_run(struct graph *graph, struct stream *stream) {
    TRY(deal_nodes(graph));
    if (graph->branch_count == 1)
        return run_branches(graph, &stream, 1, NULL);
    SCOPED hipEvent_t *marks = calloc(graph->node_count, sizeof *marks);
    REQUIRE_MEMORY(marks);
    scripts_collect();
    struct stream *streams[MOST_BRANCHES] = {stream};
    unsigned count = 1;
    enum side_use use = this_thread.script ? FOR_A_SCRIPT : AT_ONCE;
    while (count < graph->branch_count && (streams[count] = side_stream_borrow(stream, stream->context, use)))
        count++;
    CUresult result = run_branches(graph, streams, count, marks);
    for (unsigned i = 1; i < count; i++) {
        CUresult joined = stream_follow(stream, streams[i]);
        result = result ?: joined;
        side_stream_return(streams[i]);
    }
    for (size_t i = 0; i < graph->node_count; i++)
        mark_release(marks[i]);
    return result;
}

// Child graphs

static CUresult run_child(const struct operation *operation, struct stream *stream) {
    return graph_run(operation->child, stream);
}

static CUresult keep_child(struct operation *operation) {
    TRY(graph_clone(operation->child, &operation->child));
    operation->child->is_owned = true;
    return CUDA_SUCCESS;
}

static void release_child(struct operation *operation) {
    graph_destroy(operation->child);
}

const struct operation_kind child_graph_kind = {CU_GRAPH_NODE_TYPE_GRAPH, "graph", run_child, keep_child,
                                                release_child};
