// Copies, sums, products and reductions of tensors.
#include "../../base/scalar.h"
#include "descriptors.h"

EXPORT int cudnnAddTensor(Handle handle, const void *alpha, const Tensor *a_tensor, const void *a,
                          const void *beta, const Tensor *c_tensor, void *c) {
    ENTER();
    EXPECT(alpha && beta && is_set(a_tensor) && is_set(c_tensor));
    PERFORM(handle, NULL, 0, APPLY(job, output(alpha, beta, c_tensor, c), IDENTITY, view(a_tensor, a)));
    return SUCCESS;
}

EXPORT int cudnnTransformTensor(Handle handle, const void *alpha, const Tensor *x_tensor, const void *x,
                                const void *beta, const Tensor *y_tensor, void *y) {
    ENTER();
    EXPECT(alpha && beta && is_set(x_tensor) && is_set(y_tensor) &&
           same_shape(x_tensor->tensor, y_tensor->tensor));
    PERFORM(handle, NULL, 0, APPLY(job, output(alpha, beta, y_tensor, y), IDENTITY, view(x_tensor, x)));
    return SUCCESS;
}

// Unlike a factor, the value has the tensor's own type.
EXPORT int cudnnSetTensor(Handle handle, const Tensor *y_tensor, void *y, const void *value) {
    ENTER();
    EXPECT(value && is_set(y_tensor));
    double number = scalar_at(value, y_tensor->tensor.type, POINTER_MODE_HOST).real;
    PERFORM(handle, NULL, 0, APPLY(job, view(y_tensor, y), IDENTITY, uniform(number)));
    return SUCCESS;
}

EXPORT int cudnnScaleTensor(Handle handle, const Tensor *y_tensor, void *y, const void *alpha) {
    ENTER();
    EXPECT(alpha && is_set(y_tensor));
    struct tensor scaled = blended(view(y_tensor, y), 0, factor_for(y_tensor, alpha));
    PERFORM(handle, NULL, 0, APPLY(job, scaled, IDENTITY, uniform(0)));
    return SUCCESS;
}

// cudnnOpTensorOp_t has the numbers of `enum function`, up to this.
enum { COMPLEMENT = SQUARE_ROOT + 1 };

typedef struct {
    int operation, compute_type, nan_option;
} Operation;

DESCRIPTOR(cudnnCreateOpTensorDescriptor, cudnnDestroyOpTensorDescriptor, Operation)

EXPORT int cudnnSetOpTensorDescriptor(Operation *descriptor, int operation, int compute_type,
                                      int nan_option) {
    ENTER();
    EXPECT(descriptor && operation >= ADD && operation <= COMPLEMENT);
    *descriptor = (Operation){operation, compute_type, nan_option};
    return SUCCESS;
}

EXPORT int cudnnGetOpTensorDescriptor(const Operation *descriptor, int *operation, int *compute_type,
                                      int *nan_option) {
    ENTER();
    EXPECT(descriptor);
    SET_OPTIONAL(operation, descriptor->operation);
    SET_OPTIONAL(compute_type, descriptor->compute_type);
    SET_OPTIONAL(nan_option, descriptor->nan_option);
    return SUCCESS;
}

EXPORT int cudnnOpTensor(Handle handle, const Operation *how, const void *a_factor, const Tensor *a_tensor,
                         const void *a, const void *b_factor, const Tensor *b_tensor, const void *b,
                         const void *beta, const Tensor *c_tensor, void *c) {
    ENTER();
    EXPECT(how && a_factor && beta && is_set(a_tensor) && is_set(c_tensor));
    struct tensor first = times(factor_for(c_tensor, a_factor), view(a_tensor, a));
    struct formula formula = {how->operation, {first}, .drops_nan = how->nan_option != PROPAGATE_NAN};
    if (how->operation < SQUARE_ROOT) {
        EXPECT(b_factor && is_set(b_tensor));
        formula.inputs[1] = times(factor_for(c_tensor, b_factor), view(b_tensor, b));
    } else if (how->operation == COMPLEMENT) {
        formula = (struct formula){SUBTRACT, {uniform(1), first}};
    }
    PERFORM(handle, NULL, 0,
            evaluate(job, formula, blended(view(c_tensor, c), 1, factor_for(c_tensor, beta))));
    return SUCCESS;
}

enum { FLATTENED_INDICES = 1, INDICES_OF_32_BITS = 0 };

typedef struct {
    int reducer, compute_type, nan_option, indices, index_type;
} Reduction;

DESCRIPTOR(cudnnCreateReduceTensorDescriptor, cudnnDestroyReduceTensorDescriptor, Reduction)

EXPORT int cudnnSetReduceTensorDescriptor(Reduction *descriptor, int reducer, int compute_type,
                                          int nan_option, int indices, int index_type) {
    ENTER();
    EXPECT(descriptor && reducer >= SUM && reducer <= PRODUCT_WITHOUT_ZEROS);
    *descriptor = (Reduction){reducer, compute_type, nan_option, indices, index_type};
    return SUCCESS;
}

EXPORT int cudnnGetReduceTensorDescriptor(const Reduction *descriptor, int *reducer, int *compute_type,
                                          int *nan_option, int *indices, int *index_type) {
    ENTER();
    EXPECT(descriptor);
    SET_OPTIONAL(reducer, descriptor->reducer);
    SET_OPTIONAL(compute_type, descriptor->compute_type);
    SET_OPTIONAL(nan_option, descriptor->nan_option);
    SET_OPTIONAL(indices, descriptor->indices);
    SET_OPTIONAL(index_type, descriptor->index_type);
    return SUCCESS;
}

static size_t index_bytes(const Reduction *how, const Tensor *c_tensor) {
    bool has_indices =
        how->indices == FLATTENED_INDICES && how->reducer >= LEAST && how->reducer <= GREATEST_MAGNITUDE;
    return has_indices ? elements_of(c_tensor->tensor) * sizeof(uint32_t) : 0;
}

EXPORT int cudnnGetReductionIndicesSize(Handle, const Reduction *how, const Tensor *, const Tensor *c_tensor,
                                        size_t *bytes) {
    ENTER();
    EXPECT(how && is_set(c_tensor) && bytes);
    *bytes = index_bytes(how, c_tensor);
    return SUCCESS;
}

EXPORT int cudnnGetReductionWorkspaceSize(Handle, const Reduction *how, const Tensor *a_tensor,
                                          const Tensor *c_tensor, size_t *bytes) {
    ENTER();
    EXPECT(how && is_set(a_tensor) && is_set(c_tensor));
    MEASURE(bytes, reduce(job, (struct terms){how->reducer, a_tensor->tensor}, c_tensor->tensor));
    return SUCCESS;
}

EXPORT int cudnnReduceTensor(Handle handle, const Reduction *how, void *indices, size_t indices_bytes,
                             void *workspace, size_t workspace_bytes, const void *alpha,
                             const Tensor *a_tensor, const void *a, const void *beta, const Tensor *c_tensor,
                             void *c) {
    ENTER();
    EXPECT(how && alpha && beta && is_set(a_tensor) && is_set(c_tensor));
    struct terms terms = {how->reducer, view(a_tensor, a), .drops_nan = how->nan_option != PROPAGATE_NAN};
    if (index_bytes(how, c_tensor)) {
        EXPECT(indices && indices_bytes >= index_bytes(how, c_tensor));
        if (how->index_type != INDICES_OF_32_BITS || !is_dense(c_tensor->tensor))
            return UNSUPPORTED("indices of other than 32 bits, or indices for a result with gaps");
        terms.positions = indices;
    }
    PERFORM(handle, workspace, workspace_bytes, reduce(job, terms, output(alpha, beta, c_tensor, c)));
    return SUCCESS;
}
