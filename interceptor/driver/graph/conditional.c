#include "conditional.h"

#include "../context/device_runtime.h"
#include "../context/script.h"
#include "condition.h"
#include "graph_run.h"

static void release_conditional(struct operation *operation) {
    struct conditional *conditional = &operation->conditional;
    for (unsigned i = 0; i < conditional->count; i++)
        graph_destroy(conditional->bodies[i]);
    free(conditional->bodies);
    free(conditional->handles);
    conditional->condition->nodes--;
    condition_free_if_unused(conditional->condition);
}

// A new node gets empty bodies, and a copy gets copies.
static CUresult add_bodies(struct conditional *conditional, const struct conditional *model) {
    REQUIRE_MEMORY(conditional->bodies = calloc(model->count, sizeof *conditional->bodies));
    REQUIRE_MEMORY(conditional->handles = calloc(model->count, sizeof *conditional->handles));
    for (unsigned i = 0; i < model->count; i++, conditional->count++) {
        struct graph **body = &conditional->bodies[i];
        TRY(model->bodies ? graph_clone(model->bodies[i], body) : graph_new(body));
        (*body)->is_owned = true;
        conditional->handles[i] = (*body)->object.handle;
    }
    return CUDA_SUCCESS;
}

static CUresult keep_conditional(struct operation *operation) {
    const struct conditional model = operation->conditional;
    operation->conditional = (struct conditional){model.condition, model.type};
    model.condition->nodes++;
    CUresult result = add_bodies(&operation->conditional, &model);
    if (result)
        release_conditional(operation);
    return result;
}

// It may be a body that the node lacks.
static uint32_t chosen_body(int type, const uint32_t *condition) {
    uint32_t value = __atomic_load_n(condition, __ATOMIC_ACQUIRE);
    return type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value;
}

// A node as a script has it. The node itself may be gone by then, but its condition waits for the device.
struct choice {
    int type;
    const uint32_t *condition;
    hipStream_t stream;
    const struct status_record *status;
    unsigned count;
    struct step *bodies[];
};

static int play_choice(const struct choice *choice) {
    do {
        TRY(HIP(StreamSynchronize, choice->stream));
        uint32_t chosen = chosen_body(choice->type, choice->condition);
        if (chosen >= choice->count || error_of_stop(choice->status))
            break;
        TRY(script_play(choice->bodies[chosen]));
    } while (choice->type == CU_GRAPH_COND_TYPE_WHILE);
    return CUDA_SUCCESS;
}

static CUresult write_choice(const struct conditional *conditional, struct stream *stream) {
    struct choice *choice = script_allocate(sizeof *choice + conditional->count * sizeof *choice->bodies);
    REQUIRE_MEMORY(choice);
    *choice = (struct choice){conditional->type, conditional->condition->value, stream->hip};
    for (; choice->count < conditional->count; choice->count++) {
        struct step **outer = script_redirect(&choice->bodies[choice->count]);
        TRY(graph_run(conditional->bodies[choice->count], stream));
        script_redirect(outer);
    }
    choice->status = stream->context->runtime.status;
    return SCRIPT_CALL(play_choice, choice);
}

static CUresult run_conditional(const struct operation *operation, struct stream *stream) {
    const struct conditional *conditional = &operation->conditional;
    if (this_thread.script)
        return write_choice(conditional, stream);
    do {
        TRY(stream_wait(stream));
        uint32_t chosen = chosen_body(conditional->type, conditional->condition->value);
        if (chosen >= conditional->count)
            break;
        TRY(graph_run(conditional->bodies[chosen], stream));
    } while (conditional->type == CU_GRAPH_COND_TYPE_WHILE);
    return CUDA_SUCCESS;
}

const struct operation_kind conditional_kind = {CU_GRAPH_NODE_TYPE_CONDITIONAL, "conditional",
                                                run_conditional, keep_conditional, release_conditional};

CUresult graph_reset_conditions(struct graph *graph, struct stream *stream) {
    if (!conditions_exist())
        return CUDA_SUCCESS;
    FOR_EACH_NODE(node, graph) {
        const struct operation *operation = &node->operation;
        const struct condition *condition =
            operation->kind->type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? operation->conditional.condition : NULL;
        if (condition && condition->is_reset)
            TRY(HIP(StreamWriteValue32, stream->hip, condition->value, condition->initial, 0));
        for (size_t i = 0; inner_graph(node, i); i++)
            TRY(graph_reset_conditions(inner_graph(node, i), stream));
    }
    return CUDA_SUCCESS;
}
