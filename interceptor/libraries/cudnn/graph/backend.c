// The backend's functions. A graph has one engine with no knobs, or none if it cannot be run.
#include "../handle.h"
#include "execution.h"

// Attributes that are only read.
enum {
    ENGINEHEUR_RESULTS = 202,
    ENGINECFG_INTERMEDIATE_INFO = 301,
    ENGINECFG_KNOB_CHOICES,
    ENGINECFG_WORKSPACE_SIZE,
    ENGINECFG_SHARED_MEMORY_USED,
    EXECUTION_PLAN_WORKSPACE_SIZE = 402,
    OPERATIONGRAPH_ENGINE_GLOBAL_COUNT = 802,
    ENGINE_KNOB_INFO = 1302,
    ENGINE_NUMERICAL_NOTE,
    ENGINE_LAYOUT_INFO,
    ENGINE_BEHAVIOR_NOTE,
};

// No kernel has more. The largest is a tile of 64 by 64 doubles.
enum { MOST_SHARED_BYTES = 36 << 10 };

EXPORT int cudnnBackendCreateDescriptor(int kind, struct descriptor **descriptor) {
    ENTER();
    EXPECT(descriptor && kind >= 0);
    return (*descriptor = descriptor_create(kind)) ? SUCCESS : ALLOC_FAILED;
}

EXPORT int cudnnBackendDestroyDescriptor(struct descriptor *descriptor) {
    if (descriptor)
        descriptor_release(descriptor);
    return SUCCESS;
}

EXPORT int cudnnBackendSetAttribute(struct descriptor *descriptor, int name, int type, int64_t count,
                                    const void *values) {
    ENTER();
    EXPECT(descriptor);
    return descriptor_set(descriptor, name, type, count, values);
}

// Null for a descriptor that does not lead to one.
static struct descriptor *graph_of(struct descriptor *d) {
    switch (d->kind) {
    case OPERATIONGRAPH: return d;
    case ENGINEHEUR: return inner_of(d, ENGINEHEUR_OPERATION_GRAPH);
    case ENGINE: return inner_of(d, ENGINE_OPERATION_GRAPH);
    case ENGINECFG: return graph_of(inner_of(d, ENGINECFG_ENGINE));
    case EXECUTION_PLAN: return graph_of(inner_of(d, EXECUTION_PLAN_ENGINE_CONFIG));
    default: return NULL;
    }
}

// The engine's need is kept as the graph's own attribute. A graph without an engine has none.
static int find_engine(struct descriptor *graph) {
    struct job job = {.only_measures = true};
    int status = execute(&job, graph, NULL);
    if (status)
        return status == NOT_SUPPORTED ? SUCCESS : status;
    return descriptor_set(graph, ENGINECFG_WORKSPACE_SIZE, TYPE_INT64, 1, &(int64_t){job.used});
}

static struct attribute workspace_of(struct descriptor *d) {
    return attribute_of(graph_of(d), ENGINECFG_WORKSPACE_SIZE);
}

static int check(struct descriptor *d) {
    TRY(require_attributes(d));
    switch (d->kind) {
    case TENSOR: return layout_of(d, &(struct tensor){});
    case OPERATIONGRAPH: return find_engine(d);
    case ENGINE:
        return workspace_of(d).count && !number_of(d, ENGINE_GLOBAL_INDEX, 0) ? SUCCESS : NOT_SUPPORTED;
    case VARIANT_PACK:
        EXPECT(attribute_of(d, VARIANT_PACK_UNIQUE_IDS).count ==
               attribute_of(d, VARIANT_PACK_DATA_POINTERS).count);
        return require_understood(d);
    default: return SUCCESS;
    }
}

EXPORT int cudnnBackendFinalize(struct descriptor *descriptor) {
    ENTER();
    EXPECT(descriptor);
    TRY(descriptor->is_final ? SUCCESS : check(descriptor));
    descriptor->is_final = true;
    return SUCCESS;
}

static void release_if_made(struct descriptor **descriptor) {
    cudnnBackendDestroyDescriptor(*descriptor);
}
#define SCOPED_DESCRIPTOR __attribute__((cleanup(release_if_made))) struct descriptor

static int give_configuration(struct descriptor *graph, int type, int64_t room, int64_t *count,
                              void *values) {
    SCOPED_DESCRIPTOR *engine = descriptor_create(ENGINE);
    SCOPED_DESCRIPTOR *configuration = descriptor_create(ENGINECFG);
    REQUIRE_OR(engine && configuration, ALLOC_FAILED);
    TRY(descriptor_set(engine, ENGINE_OPERATION_GRAPH, TYPE_DESCRIPTOR, 1, &graph));
    TRY(descriptor_set(engine, ENGINE_GLOBAL_INDEX, TYPE_INT64, 1, &(int64_t){0}));
    engine->is_final = true;
    TRY(descriptor_set(configuration, ENGINECFG_ENGINE, TYPE_DESCRIPTOR, 1, &engine));
    struct attribute results = {
        .type = TYPE_DESCRIPTOR, .count = workspace_of(graph).count, .values = &configuration};
    return descriptor_give(results, type, room, count, values);
}

EXPORT int cudnnBackendGetAttribute(struct descriptor *descriptor, int name, int type, int64_t room,
                                    int64_t *count, void *values) {
    ENTER();
    EXPECT(descriptor && descriptor->is_final);
    struct attribute found = attribute_of(descriptor, name);
    int64_t number = 0;
    switch (graph_of(descriptor) ? name : -1) {
    case ENGINEHEUR_RESULTS: return give_configuration(graph_of(descriptor), type, room, count, values);
    case ENGINECFG_WORKSPACE_SIZE:
    case EXECUTION_PLAN_WORKSPACE_SIZE: found = workspace_of(descriptor); break;
    case OPERATIONGRAPH_ENGINE_GLOBAL_COUNT:
        number = workspace_of(descriptor).count;
        found = (struct attribute){.type = TYPE_INT64, .count = 1, .values = &number};
        break;
    case ENGINECFG_SHARED_MEMORY_USED:
        number = MOST_SHARED_BYTES;
        found = (struct attribute){.type = TYPE_INT32, .count = 1, .values = &number};
        break;
    case ENGINECFG_INTERMEDIATE_INFO:
    case ENGINECFG_KNOB_CHOICES:
    case ENGINE_KNOB_INFO:
    case ENGINE_LAYOUT_INFO:
    case ENGINE_NUMERICAL_NOTE:
    case ENGINE_BEHAVIOR_NOTE: found = (struct attribute){.type = type}; break;
    default:
        if (!found.count)
            return UNSUPPORTED("the attribute %d where it has not been set", name);
    }
    return descriptor_give(found, type, room, count, values);
}

static int check_plan(struct descriptor *plan, const struct descriptor *variant_pack) {
    EXPECT(plan && plan->kind == EXECUTION_PLAN && plan->is_final);
    EXPECT(variant_pack && variant_pack->kind == VARIANT_PACK && variant_pack->is_final);
    return SUCCESS;
}

EXPORT int cudnnGetExecutionPlanWorkspaceSize(Handle, struct descriptor *plan,
                                              struct descriptor *variant_pack, size_t *bytes) {
    ENTER();
    TRY(check_plan(plan, variant_pack));
    MEASURE(bytes, execute(job, graph_of(plan), NULL));
    return SUCCESS;
}

EXPORT int cudnnBackendExecute(Handle handle, struct descriptor *plan, struct descriptor *variant_pack) {
    ENTER();
    TRY(check_plan(plan, variant_pack));
    struct attribute given = attribute_of(variant_pack, VARIANT_PACK_WORKSPACE);
    void *workspace = given.count ? *(void **)given.values : NULL;
    size_t workspace_bytes = number_at(workspace_of(plan), 0, 0);
    EXPECT(workspace || !workspace_bytes);
    PERFORM(handle, workspace, workspace_bytes, execute(job, graph_of(plan), variant_pack));
    return SUCCESS;
}
