#include "execution.h"

#include "../../base/scalar.h"
#include "nodes.h"

enum { MOST_OPERATIONS = 250 };  // As in cuDNN.

struct virtual_tensor {
    int64_t id;
    struct tensor tensor;
};

struct execution {
    struct job *job;
    const struct descriptor *variant_pack;
    struct virtual_tensor *virtuals;
    int virtual_count;
};

int layout_of(const struct descriptor *tensor, struct tensor *layout) {
    struct attribute sizes = attribute_of(tensor, TENSOR_DIMENSIONS),
                     strides = attribute_of(tensor, TENSOR_STRIDES);
    EXPECT(sizes.count == strides.count && sizes.count <= MOST_AXES);
    *layout = (struct tensor){
        .factor = 1, .type = type_of(number_of(tensor, TENSOR_DATA_TYPE, 0)), .rank = sizes.count};
    memcpy(layout->sizes, sizes.values, sizes.count * sizeof(int64_t));
    memcpy(layout->steps, strides.values, sizes.count * sizeof(int64_t));
    EXPECT(is_addressable(*layout));
    return SUCCESS;
}

// Null if the attribute is not a tensor.
static const struct descriptor *tensor_at(const struct descriptor *operation, int place) {
    const struct attribute *attribute = &operation->attributes[place];
    const struct descriptor *inner =
        attribute->type == TYPE_DESCRIPTOR ? *(struct descriptor **)attribute->values : NULL;
    return inner && inner->kind == TENSOR ? inner : NULL;
}

static int64_t id_of(const struct descriptor *tensor) {
    return *(const int64_t *)attribute_of(tensor, TENSOR_UNIQUE_ID).values;
}

static bool writes_at(const struct descriptor *operation, int place) {
    int role = operation->attributes[place].role;
    return role & WRITTEN ||
           (role & WRITTEN_IN_TRAINING && number_of(operation, NORM_FWD_PHASE, 0) == TRAINING);
}

static bool feeds(const struct descriptor *writer, const struct descriptor *reader) {
    for (int i = 0; i < writer->count; i++)
        for (int j = 0; j < reader->count && writes_at(writer, i); j++)
            if (tensor_at(reader, j) && !writes_at(reader, j) &&
                id_of(tensor_at(reader, j)) == id_of(tensor_at(writer, i)))
                return true;
    return false;
}

static int bind_virtual(struct execution *e, int64_t id, bool is_written, struct tensor *tensor) {
    if (is_written)
        e->virtuals[e->virtual_count++] =
            (struct virtual_tensor){id, temporary(e->job, *tensor, tensor->type)};
    int found = e->virtual_count - 1;
    while (found >= 0 && e->virtuals[found].id != id)
        found--;
    bool each_virtual_input_is_an_output = found >= 0 && same_shape(e->virtuals[found].tensor, *tensor);
    EXPECT(each_virtual_input_is_an_output);
    *tensor = e->virtuals[found].tensor;
    return SUCCESS;
}

static void *data_of(const struct descriptor *variant_pack, int64_t id) {
    struct attribute ids = attribute_of(variant_pack, VARIANT_PACK_UNIQUE_IDS);
    for (int64_t i = 0; i < ids.count; i++)
        if (((const int64_t *)ids.values)[i] == id)
            return ((void **)attribute_of(variant_pack, VARIANT_PACK_DATA_POINTERS).values)[i];
    return NULL;
}

static int bind(struct execution *e, const struct descriptor *operation, int place, struct tensor *tensor) {
    const struct descriptor *described = tensor_at(operation, place);
    bool is_written = writes_at(operation, place);
    TRY(layout_of(described, tensor));
    if (operation->attributes[place].role & INDICES)
        tensor->type = index_type_of(number_of(described, TENSOR_DATA_TYPE, 0));
    bool is_virtual = number_of(described, TENSOR_IS_VIRTUAL, false) != 0;
    // A program's booleans are packed into bits, which no kernel reads or writes. Ours can be bytes.
    if (is_virtual && number_of(described, TENSOR_DATA_TYPE, 0) == DATA_BOOLEAN)
        tensor->type = R_8I;
    if (tensor->type == UNKNOWN_TYPE)
        return UNSUPPORTED("the data type %g", number_of(described, TENSOR_DATA_TYPE, 0));
    if (number_of(described, TENSOR_VECTOR_COUNT, 1) != 1 || number_of(described, TENSOR_REORDERING_MODE, 0))
        return UNSUPPORTED("tensors in vectors, or reordered ones");
    if (is_virtual)
        return bind_virtual(e, id_of(described), is_written, tensor);
    if (e->variant_pack && !(tensor->data = data_of(e->variant_pack, id_of(described))))
        return say_once("%s expects data for the tensor %ld", called_function, id_of(described)),
               INVALID_VALUE;
    if (number_of(described, TENSOR_IS_BY_VALUE, false) != 0) {
        EXPECT(elements_of(*tensor) == 1 && !is_written);
        *tensor = uniform(tensor->data ? scalar_at(tensor->data, tensor->type, POINTER_MODE_HOST).real : 0);
    }
    return SUCCESS;
}

static int run(struct execution *e, const struct descriptor *operation) {
    struct node node = {operation};
    for (int i = 0; i < operation->count; i++)
        if (tensor_at(operation, i))
            TRY(bind(e, operation, i, &node.tensors[i]));
    return function_for(operation->kind)(e->job, &node);
}

// The first of those left that none of the others feeds, or -1.
static int next_ready(const struct descriptor **left, int count) {
    for (int i = 0; i < count; i++) {
        bool is_ready = true;
        for (int j = 0; j < count && is_ready; j++)
            is_ready = i == j || !feeds(left[j], left[i]);
        if (is_ready)
            return i;
    }
    return -1;
}

int execute(struct job *job, const struct descriptor *graph, const struct descriptor *variant_pack) {
    struct attribute operations = attribute_of(graph, OPERATIONGRAPH_OPS);
    EXPECT(operations.count <= MOST_OPERATIONS);
    const struct descriptor *left[MOST_OPERATIONS];
    memcpy(left, operations.values, operations.count * sizeof *left);
    for (int i = 0; i < operations.count; i++) {
        if (!function_for(left[i]->kind))
            return UNSUPPORTED("operations of the descriptor type %d", left[i]->kind);
        TRY(require_understood(left[i]));
    }
    SCOPED struct virtual_tensor *virtuals =
        malloc(operations.count * MOST_NODE_ATTRIBUTES * sizeof *virtuals);
    REQUIRE_OR(virtuals, ALLOC_FAILED);
    struct execution e = {job, variant_pack, virtuals};
    for (int count = operations.count; count; count--) {
        int next = next_ready(left, count);
        bool the_graph_has_no_cycle = next >= 0;
        EXPECT(the_graph_has_no_cycle);
        TRY(run(&e, left[next]));
        memmove(left + next, left + next + 1, (count - next - 1) * sizeof *left);
    }
    return SUCCESS;
}
