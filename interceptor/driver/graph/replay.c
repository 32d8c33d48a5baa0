#include "replay.h"

#include "../context/context_use.h"
#include "../context/device_runtime.h"
#include "../launch/launch.h"

// HIP's graph costs much to make, so a graph that the program keeps changing does not get one.
enum { FEWEST_NODES = 4, LAUNCHES_UNCHANGED = 2 };
enum { MOST_UNCOUNTED = 64 };
// HIP recurses along a chain, with some 300 bytes of the caller's stack for each node.
enum { PIECE_NODES = 256 };

static struct retired {
    struct hip_executable **hip;
    hipEvent_t done;
    struct retired *next;
} *retired;

static void destroy_pieces(struct hip_executable **pieces) {
    for (struct hip_executable **piece = pieces; *piece; piece++)
        HIP(GraphExecDestroy, *piece);
    free(pieces);
}

static void destroy_retired(void) {
    for (struct retired **link = &retired, *old; (old = *link);) {
        if (old->done && hip.EventQuery(old->done) == CUDA_ERROR_NOT_READY) {
            link = &old->next;
            continue;
        }
        destroy_pieces(old->hip);
        if (old->done)
            HIP(EventDestroy, old->done);
        *link = old->next;
        free(old);
    }
}

void replay_retire(struct replay *replay, hipEvent_t *done) {
    if (!replay->hip)
        return;
    retired = duplicate(&(struct retired){replay->hip, *done, retired}, sizeof *retired) ?: retired;
    replay->hip = NULL;
    *done = NULL;
    destroy_retired();
}

static bool is_launch(const struct node *node) {
    return node->operation.kind == &launch_kind;
}

static bool plan_holds(const struct launch_plan *plan) {
    return plan && plan->generation == generations.plans && *plan->blocks_left >= plan->blocks;
}

static bool provide_plan(struct node *node, struct context *context) {
    if (!plan_holds(node->plan))
        launch_prepare(&node->operation.launch, context, &node->plan);
    return plan_holds(node->plan) && node->plan->context == context;
}

static uint64_t count_launch(struct launch_plan *plan) {
    *plan->blocks_left -= plan->blocks;
    plan->launches++;
    return kernel_count_launch(plan->kernel, &plan->context->runtime);
}

CUresult replay_node(struct node *node, struct stream *stream) {
    if (this_thread.script || !provide_plan(node, stream->context))
        return launch_kind.run(&node->operation, stream);
    device_runtime_print_messages(&stream->context->runtime);
    node->plan->trailer->launch = count_launch(node->plan);
    return error_of_hip(plan_send(node->plan, stream->hip));
}

static CUresult add_launches(struct hip_graph *model, struct node **nodes, size_t count) {
    struct hip_node *previous = NULL, *added;
    for (size_t position = 0; position < count; position++, previous = added) {
        struct launch_plan *plan = nodes[position]->plan;
        struct trailer *trailer = plan->trailer;
        trailer->launch = repeated_launch_number(plan->kernel->object.handle);
        struct hip_kernel_node launch = {
            .block = {trailer->block[0], trailer->block[1], trailer->block[2]},
            .function = plan->code,
            .grid = {trailer->grid[0], trailer->grid[1], trailer->grid[2]},
            .parameters = &plan->argument,
            .lds_bytes = trailer->dynamic_shared,
        };
        TRY(HIP(GraphAddKernelNode, &added, model, previous ? &previous : NULL, previous != NULL, &launch));
        plan->is_recorded = true;
    }
    return CUDA_SUCCESS;
}

static CUresult record_piece(struct hip_executable **piece, struct node **nodes, size_t count) {
    struct hip_graph *model;
    struct hip_executable *made;
    TRY(HIP(GraphCreate, &model, 0));
    CUresult result = add_launches(model, nodes, count) ?: HIP(GraphInstantiateWithFlags, &made, model, 0);
    HIP(GraphDestroy, model);
    *piece = result ? NULL : made;
    return result;
}

static CUresult record(struct replay *replay, struct graph *graph) {
    struct hip_executable **pieces = calloc(graph->node_count / PIECE_NODES + 2, sizeof *pieces);
    REQUIRE_MEMORY(pieces);
    for (size_t first = 0; first < graph->node_count; first += PIECE_NODES) {
        size_t count = MIN(graph->node_count - first, PIECE_NODES);
        CUresult result = record_piece(&pieces[first / PIECE_NODES], graph->order + first, count);
        if (result) {
            destroy_pieces(pieces);
            return result;
        }
    }
    replay->hip = pieces;
    return CUDA_SUCCESS;
}

static bool is_chain(const struct graph *graph) {
    for (size_t position = 1; position < graph->node_count; position++) {
        const struct node *node = graph->order[position];
        if (node->dependency_count != 1 || node->dependencies[0].from != graph->order[position - 1])
            return false;
    }
    return true;
}

static bool provide_hips_graph(struct replay *replay, struct graph *graph, struct context *context,
                               hipEvent_t *done, uint64_t least_launches) {
    if (!hip_has_fast_graphs || replay->is_refused || graph->node_count < FEWEST_NODES)
        return false;
    uint64_t generation = generations.plans;
    bool is_recorded = replay->hip;
    FOR_EACH_NODE(node, graph) {
        if (!is_launch(node) || node->disabled || !provide_plan(node, context))
            return false;
        const struct launch_plan *plan = node->plan;
        if (!plan->is_recorded && (plan->reads_number || plan->launches < least_launches))
            return false;
        is_recorded &= plan->is_recorded;
    }
    if (generation != generations.plans)  // The lock is given up while code is fetched.
        return false;
    if (is_recorded)
        return true;
    if (graph_sort(graph) || !is_chain(graph))
        return false;
    replay_retire(replay, done);
    replay->is_refused = record(replay, graph);
    return !replay->is_refused;
}

void replay_prepare(struct replay *replay, struct graph *graph) {
    struct context *context = NULL;
    FOR_EACH_NODE(node, graph) {
        if (!is_launch(node))
            continue;
        if (context_find(node->operation.context, &context) || context_use(context))
            return;
        provide_plan(node, context);
    }
    if (context)
        provide_hips_graph(replay, graph, context, &(hipEvent_t){NULL}, 0);
}

bool replay_is_ready(struct replay *replay, struct graph *graph, struct context *context, hipEvent_t *done) {
    if (replay->is_quiet && graph->is_as_recorded && replay->generation == generations.plans) {
        if (replay->uncounted < MOST_UNCOUNTED && TAILQ_FIRST(&graph->nodes)->plan->context == context)
            return true;
        FOR_EACH_NODE(node, graph)
            if (*node->plan->blocks_left > 0)
                *node->plan->blocks_left -= MIN(node->plan->blocks, INT32_MAX) * replay->uncounted;
    }
    replay->is_quiet = false;
    replay->uncounted = 0;
    replay->generation = generations.plans;
    return graph->is_as_recorded = provide_hips_graph(replay, graph, context, done, LAUNCHES_UNCHANGED);
}

CUresult replay_launch(struct replay *replay, struct graph *graph, struct stream *stream) {
    device_runtime_print_messages(&stream->context->runtime);
    if (replay->is_quiet) {
        replay->uncounted++;
        // A fault names the last few.
        for (size_t position = graph->node_count - SUSPECTS; position < graph->node_count; position++)
            kernel_number_launch(graph->order[position]->plan->kernel, &stream->context->runtime);
    } else {
        replay->is_quiet = true;
        for (size_t position = 0; position < graph->node_count; position++) {
            struct launch_plan *plan = graph->order[position]->plan;
            count_launch(plan);
            replay->is_quiet &= plan->kernel->launches.unwanted;
        }
    }
    for (struct hip_executable **piece = replay->hip; *piece; piece++)
        TRY(HIP(GraphLaunch, *piece, stream->hip));
    return CUDA_SUCCESS;
}
