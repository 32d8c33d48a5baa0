// Adding nodes, and reading and changing their parameters. Each kind of node has a function that turns
// CUDA's description into an operation, and the same four things are done with all of them.
#include "../../core/log.h"
#include "../../graph/condition.h"
#include "../../graph/conditional.h"
#include "../../graph/executable.h"
#include "../../graph/graph_run.h"
#include "../../graph/memory_nodes.h"
#include "../../launch/host_function.h"
#include "../../launch/launch.h"
#include "../../launch/stream_values.h"
#include "../../module/module.h"
#include "../../stream/event.h"
#include "../../transfer/copy.h"
#include "../../transfer/fill.h"
#include "../entry_points.h"

// What a missing or wrong description becomes.
static const struct operation invalid = {.kind = NULL};

static CUresult add_node(CUgraphNode *result, CUgraph handle, struct dependencies dependencies,
                         struct operation operation) {
    REQUIRE(result && operation.kind);
    struct graph *graph;
    TRY(graph_find(handle, &graph));
    struct node *node;
    TRY(graph_add(graph, dependencies, &operation, &node));
    *result = node->object.handle;
    return CUDA_SUCCESS;
}

static struct dependencies after(const CUgraphNode *nodes, size_t count) {
    return (struct dependencies){nodes, NULL, count};
}

static CUresult get_operation(CUgraphNode handle, int type, const void *result,
                              struct operation **operation) {
    struct node *node;
    TRY(node_find(handle, &node));
    REQUIRE(result && node->operation.kind->type == type);
    *operation = &node->operation;
    return CUDA_SUCCESS;
}

static CUresult replace_operation(struct node *node, struct operation operation) {
    REQUIRE(operation.kind && operation.kind->type == node->operation.kind->type);
    if (operation.kind->type == CU_GRAPH_NODE_TYPE_KERNEL)
        operation.launch.cooperative = node->operation.launch.cooperative;
    return node_set_operation(node, &operation);
}

static CUresult set_node(CUgraphNode handle, struct operation operation) {
    struct node *node;
    TRY(node_find(handle, &node));
    return replace_operation(node, operation);
}

static CUresult set_instantiated(CUgraphExec executable, CUgraphNode original, struct operation operation) {
    struct node *node;
    TRY(executable_find_node(executable, original, &node));
    return replace_operation(node, operation);
}

// Kernels

static struct operation old_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel) {
    if (!kernel)
        return invalid;
    struct launch launch = {
        kernel->func,
        {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
        {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
        kernel->sharedMemBytes,
        .parameters = kernel->kernelParams,
        .extra = kernel->extra,
    };
    return (struct operation){&launch_kind, .launch = launch};
}

static struct operation kernel(const CUDA_KERNEL_NODE_PARAMS *kernel) {
    struct operation operation = old_kernel(kernel);
    if (kernel && !handle_find(kernel->func, KIND_FUNCTION)) {
        operation.launch.function = kernel->func ? kernel->func : (CUfunction)kernel->kern;
        operation.context = kernel->ctx;
    }
    return operation;
}

CUresult api_cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, const CUDA_KERNEL_NODE_PARAMS *parameters) {
    return add_node(node, graph, after(dependencies, count), old_kernel(parameters));
}

CUresult api_cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                     size_t count, const CUDA_KERNEL_NODE_PARAMS *parameters) {
    return add_node(node, graph, after(dependencies, count), kernel(parameters));
}

CUresult api_cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *parameters) {
    return set_node(node, old_kernel(parameters));
}

CUresult api_cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *parameters) {
    return set_node(node, kernel(parameters));
}

CUresult api_cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_KERNEL_NODE_PARAMS *parameters) {
    return set_instantiated(executable, node, old_kernel(parameters));
}

CUresult api_cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                               const CUDA_KERNEL_NODE_PARAMS *parameters) {
    return set_instantiated(executable, node, kernel(parameters));
}

static CUresult get_kernel(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters, size_t size) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_KERNEL, parameters, &operation));
    const struct launch *launch = &operation->launch;
    const struct function *function = handle_find(launch->function, KIND_FUNCTION);
    CUDA_KERNEL_NODE_PARAMS all = {
        launch->function,          launch->grid[0],
        launch->grid[1],           launch->grid[2],
        launch->block[0],          launch->block[1],
        launch->block[2],          launch->shared_bytes,
        launch->parameters,        .kern = function ? function->kernel->object.handle : NULL,
        .ctx = operation->context,
    };
    memcpy(parameters, &all, size);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters) {
    return get_kernel(node, parameters, offsetof(CUDA_KERNEL_NODE_PARAMS, kern));
}

CUresult api_cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters) {
    return get_kernel(node, parameters, sizeof *parameters);
}

static CUresult find_kernel_node(CUgraphNode handle, struct node **node) {
    TRY(node_find(handle, node));
    return (*node)->operation.kind->type == CU_GRAPH_NODE_TYPE_KERNEL ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGraphKernelNodeGetAttribute(CUgraphNode handle, int id, CUlaunchAttributeValue *value) {
    struct node *node;
    TRY(find_kernel_node(handle, &node));
    REQUIRE(value && id > 0 && id < CU_LAUNCH_ATTRIBUTE_MAX);
    hints_get(&node->hints, id, value);
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value->cooperative = node->operation.launch.cooperative;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphKernelNodeSetAttribute(CUgraphNode handle, int id, const CUlaunchAttributeValue *value) {
    struct node *node;
    TRY(find_kernel_node(handle, &node));
    REQUIRE(value && id > 0);
    TRY(launch_apply_attribute(&node->operation.launch, id, value));
    return hints_set(&node->hints, id, value);
}

CUresult api_cuGraphKernelNodeCopyAttributes(CUgraphNode to_handle, CUgraphNode from_handle) {
    struct node *to, *from;
    TRY(find_kernel_node(to_handle, &to));
    TRY(find_kernel_node(from_handle, &from));
    to->operation.launch.cooperative = from->operation.launch.cooperative;
    return hints_copy(&to->hints, &from->hints);
}

// Copies and fills. Any stream can do these, so their contexts are only checked.

static bool is_context(CUcontext context) {
    return !context || handle_find(context, KIND_CONTEXT);
}

static struct operation copy(const CUDA_MEMCPY3D *copy, CUcontext context) {
    return copy && is_context(context) ? (struct operation){&copy_kind, .copy = *copy} : invalid;
}

static struct operation fill(const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context) {
    return fill && is_context(context) ? (struct operation){&fill_kind, .fill = *fill} : invalid;
}

CUresult api_cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, const CUDA_MEMCPY3D *parameters, CUcontext context) {
    return add_node(node, graph, after(dependencies, count), copy(parameters, context));
}

CUresult api_cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *parameters) {
    return set_node(node, copy(parameters, NULL));
}

CUresult api_cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_MEMCPY3D *parameters, CUcontext context) {
    return set_instantiated(executable, node, copy(parameters, context));
}

CUresult api_cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_MEMCPY, result, &operation));
    *result = operation->copy;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, const CUDA_MEMSET_NODE_PARAMS *parameters,
                                  CUcontext context) {
    return add_node(node, graph, after(dependencies, count), fill(parameters, context));
}

CUresult api_cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *parameters) {
    return set_node(node, fill(parameters, NULL));
}

CUresult api_cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_MEMSET_NODE_PARAMS *parameters, CUcontext context) {
    return set_instantiated(executable, node, fill(parameters, context));
}

CUresult api_cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_MEMSET, result, &operation));
    *result = operation->fill;
    return CUDA_SUCCESS;
}

// Host functions

static struct operation host(const CUDA_HOST_NODE_PARAMS *host) {
    return host ? host_operation(*host) : invalid;
}

CUresult api_cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                size_t count, const CUDA_HOST_NODE_PARAMS *parameters) {
    return add_node(node, graph, after(dependencies, count), host(parameters));
}

CUresult api_cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *parameters) {
    return set_node(node, host(parameters));
}

CUresult api_cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                          const CUDA_HOST_NODE_PARAMS *parameters) {
    return set_instantiated(executable, node, host(parameters));
}

CUresult api_cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_HOST, result, &operation));
    *result = operation->host;
    return CUDA_SUCCESS;
}

// Empty nodes and child graphs

static const struct operation empty = {&empty_kind};

static struct operation child(CUgraph handle) {
    struct graph *graph = handle_find(handle, KIND_GRAPH);
    return graph ? (struct operation){&child_graph_kind, .child = graph} : invalid;
}

CUresult api_cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                 size_t count) {
    return add_node(node, graph, after(dependencies, count), empty);
}

CUresult api_cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                      size_t count, CUgraph inner) {
    return add_node(node, graph, after(dependencies, count), inner == graph ? invalid : child(inner));
}

CUresult api_cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_GRAPH, result, &operation));
    *result = operation->child->object.handle;
    return CUDA_SUCCESS;
}

// Events

static struct operation event_record(CUevent event) {
    return (struct operation){&event_record_kind, .event = event};
}

static struct operation event_wait(CUevent event) {
    return (struct operation){&event_wait_kind, .event = event};
}

CUresult api_cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                       size_t count, CUevent event) {
    return add_node(node, graph, after(dependencies, count), event_record(event));
}

CUresult api_cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
    return set_node(node, event_record(event));
}

CUresult api_cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
    return set_instantiated(executable, node, event_record(event));
}

CUresult api_cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD, result, &operation));
    *result = operation->event;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                     size_t count, CUevent event) {
    return add_node(node, graph, after(dependencies, count), event_wait(event));
}

CUresult api_cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
    return set_node(node, event_wait(event));
}

CUresult api_cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
    return set_instantiated(executable, node, event_wait(event));
}

CUresult api_cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT, result, &operation));
    *result = operation->event;
    return CUDA_SUCCESS;
}

// Waiting for and writing values

static struct operation values(const CUDA_BATCH_MEM_OP_NODE_PARAMS *values) {
    return values ? (struct operation){&value_operations_kind, values->ctx, .values = *values} : invalid;
}

CUresult api_cuGraphAddBatchMemOpNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                      size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS *parameters) {
    return add_node(node, graph, after(dependencies, count), values(parameters));
}

CUresult api_cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS *parameters) {
    return set_node(node, values(parameters));
}

CUresult api_cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                                const CUDA_BATCH_MEM_OP_NODE_PARAMS *parameters) {
    return set_instantiated(executable, node, values(parameters));
}

CUresult api_cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, result, &operation));
    *result = operation->values;
    return CUDA_SUCCESS;
}

// Memory

static struct operation deallocation(CUdeviceptr address) {
    return (struct operation){&free_kind, .memory.dptr = address};
}

static CUresult add_allocation(CUgraphNode *node, CUgraph graph, struct dependencies dependencies,
                               CUDA_MEM_ALLOC_NODE_PARAMS *parameters) {
    REQUIRE(parameters);
    parameters->dptr = 0;
    TRY(add_node(node, graph, dependencies, (struct operation){&allocate_kind, .memory = *parameters}));
    const struct node *added = handle_find(*node, KIND_NODE);
    parameters->dptr = added->operation.memory.dptr;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                    size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters) {
    return add_allocation(node, graph, after(dependencies, count), parameters);
}

CUresult api_cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC, result, &operation));
    *result = operation->memory;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                   size_t count, CUdeviceptr address) {
    return add_node(node, graph, after(dependencies, count), deallocation(address));
}

CUresult api_cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *result) {
    struct operation *operation;
    TRY(get_operation(node, CU_GRAPH_NODE_TYPE_MEM_FREE, result, &operation));
    *result = operation->memory.dptr;
    return CUDA_SUCCESS;
}

// Any kind

static struct operation any(const CUgraphNodeParams *any) {
    switch (any ? any->type : -1) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return kernel(&any->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy(&any->memcpy.copyParams, any->memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET: return fill(&any->memset.params, any->memset.ctx);
    case CU_GRAPH_NODE_TYPE_HOST: return host(&any->host);
    case CU_GRAPH_NODE_TYPE_GRAPH: return child(any->graph.graph);
    case CU_GRAPH_NODE_TYPE_EMPTY: return empty;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return event_wait(any->eventWait);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return event_record(any->eventRecord);
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return deallocation(any->free);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return values(&any->memOp);
    default: return invalid;
    }
}

// The node takes the graph itself, so the program's handles for it and its nodes stay good.
static CUresult add_moved_child(CUgraphNode *result, CUgraph graph, struct dependencies dependencies,
                                CUgraph inner) {
    struct operation operation = child(inner);
    REQUIRE(operation.kind && inner != graph && !operation.child->is_owned && !operation.child->is_capturing);
    TRY(add_node(result, graph, dependencies, empty));
    struct node *node = handle_find(*result, KIND_NODE);
    node->operation = operation;
    operation.child->is_owned = true;
    return CUDA_SUCCESS;
}

static CUresult add_conditional(CUgraphNode *result, CUgraph handle, struct dependencies dependencies,
                                CUDA_CONDITIONAL_NODE_PARAMS *parameters) {
    REQUIRE(result);
    struct graph *graph;
    TRY(graph_find(handle, &graph));
    static const unsigned most_bodies[] = {
        [CU_GRAPH_COND_TYPE_IF] = 2, [CU_GRAPH_COND_TYPE_WHILE] = 1, [CU_GRAPH_COND_TYPE_SWITCH] = 1 << 16};
    REQUIRE((size_t)parameters->type < COUNT(most_bodies) && parameters->size &&
            parameters->size <= most_bodies[parameters->type]);
    struct condition *condition = condition_find(parameters->handle);
    REQUIRE(condition && !condition->is_taken);
    struct operation operation = {&conditional_kind,
                                  .conditional = {condition, parameters->type, parameters->size}};
    struct node *node;
    TRY(graph_add(graph, dependencies, &operation, &node));
    condition->is_taken = true;
    parameters->phGraph_out = node->operation.conditional.handles;
    *result = node->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *nodes,
                               const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *parameters) {
    REQUIRE(parameters);
    struct dependencies dependencies = {nodes, data, count};
    switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return add_allocation(node, graph, dependencies, &parameters->alloc);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return add_conditional(node, graph, dependencies, &parameters->conditional);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return unsupported("a semaphore node", "there is no graphics interoperability");
    case CU_GRAPH_NODE_TYPE_GRAPH:
        if (parameters->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE)
            return add_moved_child(node, graph, dependencies, parameters->graph.graph);
        REQUIRE(parameters->graph.graph != graph);
    }
    return add_node(node, graph, dependencies, any(parameters));
}

CUresult api_cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                            CUgraphNodeParams *parameters) {
    return api_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, parameters);
}

CUresult api_cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *parameters) {
    return set_node(node, any(parameters));
}

CUresult api_cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      CUgraphNodeParams *parameters) {
    if (parameters && parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return api_cuGraphExecChildGraphNodeSetParams(executable, node, parameters->graph.graph);
    return set_instantiated(executable, node, any(parameters));
}
