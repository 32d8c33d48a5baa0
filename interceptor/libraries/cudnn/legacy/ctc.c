// The loss of connectionist temporal classification.
#include "../operations/normalisation.h"
#include "descriptors.h"

static const char alignment_ptx[] = {
#embed "dnn_alignment.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = alignment_ptx};

enum { FROM_PROBABILITIES, FROM_ACTIVATIONS, USUAL_LONGEST_LABEL = 255 };

typedef struct {
    int compute_type, input, skips_impossible, longest_label;
} Loss;

DESCRIPTOR(cudnnCreateCTCLossDescriptor, cudnnDestroyCTCLossDescriptor, Loss,
           .longest_label = USUAL_LONGEST_LABEL)

EXPORT int cudnnSetCTCLossDescriptor_v9(Loss *descriptor, int compute_type, unsigned input,
                                        int skips_impossible, int longest_label) {
    ENTER();
    EXPECT(descriptor && input <= FROM_ACTIVATIONS && longest_label >= 0 && longest_label < INT32_MAX / 2);
    *descriptor = (Loss){compute_type, input, skips_impossible, longest_label};
    return SUCCESS;
}

EXPORT int cudnnGetCTCLossDescriptor_v9(const Loss *descriptor, int *compute_type, int *input,
                                        int *skips_impossible, int *longest_label) {
    ENTER();
    EXPECT(descriptor);
    SET_OPTIONAL(compute_type, descriptor->compute_type);
    SET_OPTIONAL(input, descriptor->input);
    SET_OPTIONAL(skips_impossible, descriptor->skips_impossible);
    SET_OPTIONAL(longest_label, descriptor->longest_label);
    return SUCCESS;
}

EXPORT int cudnnSetCTCLossDescriptor_v8(Loss *descriptor, int compute_type, unsigned input,
                                        int skips_impossible, int longest_label) {
    return cudnnSetCTCLossDescriptor_v9(descriptor, compute_type, input, skips_impossible, longest_label);
}

EXPORT int cudnnGetCTCLossDescriptor_v8(const Loss *descriptor, int *compute_type, int *input,
                                        int *skips_impossible, int *longest_label) {
    return cudnnGetCTCLossDescriptor_v9(descriptor, compute_type, input, skips_impossible, longest_label);
}

EXPORT int cudnnSetCTCLossDescriptorEx(Loss *descriptor, int compute_type, unsigned input,
                                       int skips_impossible) {
    return cudnnSetCTCLossDescriptor_v9(descriptor, compute_type, input, skips_impossible,
                                        USUAL_LONGEST_LABEL);
}

EXPORT int cudnnGetCTCLossDescriptorEx(const Loss *descriptor, int *compute_type, int *input,
                                       int *skips_impossible) {
    return cudnnGetCTCLossDescriptor_v9(descriptor, compute_type, input, skips_impossible, NULL);
}

EXPORT int cudnnSetCTCLossDescriptor(Loss *descriptor, int compute_type) {
    return cudnnSetCTCLossDescriptorEx(descriptor, compute_type, FROM_PROBABILITIES, false);
}

EXPORT int cudnnGetCTCLossDescriptor(const Loss *descriptor, int *compute_type) {
    return cudnnGetCTCLossDescriptorEx(descriptor, compute_type, NULL, NULL);
}

struct call {
    const Loss *how;
    const Tensor *input_tensor, *gradient_tensor;
    const int32_t *labels, *label_lengths, *input_lengths;
    bool labels_are_on_host;
    const void *inputs;
    void *costs, *gradients;
};

static int upload_labels(struct job *job, struct alignment *a) {
    int64_t letters = 0;
    EXPECT(a->label_lengths && a->input_lengths);
    a->longest_label = 0;
    for (int i = 0; i < a->batch; i++) {
        EXPECT(a->label_lengths[i] >= 0 && a->label_lengths[i] < INT32_MAX / 2 &&
               a->input_lengths[i] <= a->times);
        letters += a->label_lengths[i], a->longest_label = MAX(a->longest_label, a->label_lengths[i]);
    }
    EXPECT(a->labels || !letters);
    TRY(upload(job, a->labels, letters, &a->labels));
    TRY(upload(job, a->label_lengths, a->batch, &a->label_lengths));
    return upload(job, a->input_lengths, a->batch, &a->input_lengths);
}

static int align(struct job *job, struct call c) {
    EXPECT(c.how && is_set(c.input_tensor) && c.input_tensor->tensor.rank == 3);
    EXPECT(job->only_measures || (c.costs && c.label_lengths && c.input_lengths));
    struct tensor x = view(c.input_tensor, c.inputs);
    struct tensor logarithms = temporary(job, dense_tensor(R_32F, NULL, 3, x.sizes), R_32F);
    struct alignment a = {logarithms.data,
                          c.labels,
                          c.label_lengths,
                          c.input_lengths,
                          c.costs,
                          c.gradients,
                          .times = x.sizes[0],
                          x.sizes[1],
                          x.sizes[2],
                          c.how->longest_label,
                          !c.how->skips_impossible};
    if (c.gradients) {
        EXPECT(is_set(c.gradient_tensor) && same_shape(c.gradient_tensor->tensor, x));
        memcpy(a.gradient_steps, c.gradient_tensor->tensor.steps, sizeof a.gradient_steps);
    }
    if (x.type != R_32F || (c.gradients && c.gradient_tensor->tensor.type != R_32F))
        return UNSUPPORTED("a type other than float");
    if (c.labels_are_on_host)
        TRY(upload_labels(job, &a));
    a.paths = job_take(job, a.batch * (a.times + 2ull) * (2 * a.longest_label + 1) * sizeof *a.paths);
    TRY(c.how->input == FROM_ACTIVATIONS ? softmax(job, true, 0b11, x, logarithms)
                                         : APPLY(job, logarithms, LOGARITHM, x));
    return job_launch(job, &kernels, "align", R_32F, (struct extent){a.batch}, THREADS_IN_BLOCK, &a);
}

EXPORT int cudnnGetCTCLossWorkspaceSize(Handle, const Tensor *input_tensor, const Tensor *, const int *labels,
                                        const int *label_lengths, const int *input_lengths, int,
                                        const Loss *how, size_t *bytes) {
    ENTER();
    MEASURE(bytes,
            align(job, (struct call){how, input_tensor, NULL, labels, label_lengths, input_lengths, true}));
    return SUCCESS;
}

EXPORT int cudnnGetCTCLossWorkspaceSize_v8(Handle, int, const Loss *how, const Tensor *input_tensor,
                                           const Tensor *, size_t *bytes) {
    ENTER();
    MEASURE(bytes, align(job, (struct call){how, input_tensor}));
    return SUCCESS;
}

EXPORT int cudnnCTCLoss(Handle handle, const Tensor *input_tensor, const void *inputs, const int *labels,
                        const int *label_lengths, const int *input_lengths, void *costs,
                        const Tensor *gradient_tensor, void *gradients, int, const Loss *how, void *workspace,
                        size_t workspace_bytes) {
    ENTER();
    struct call call = {how,           input_tensor, gradient_tensor, labels, label_lengths,
                        input_lengths, true,         inputs,          costs,  gradients};
    PERFORM(handle, workspace, workspace_bytes, align(job, call));
    return SUCCESS;
}

EXPORT int cudnnCTCLoss_v8(Handle handle, int, const Loss *how, const Tensor *input_tensor,
                           const void *inputs, const int *labels, const int *label_lengths,
                           const int *input_lengths, void *costs, const Tensor *gradient_tensor,
                           void *gradients, size_t workspace_bytes, void *workspace) {
    ENTER();
    struct call call = {how,           input_tensor, gradient_tensor, labels, label_lengths,
                        input_lengths, false,        inputs,          costs,  gradients};
    PERFORM(handle, workspace, workspace_bytes, align(job, call));
    return SUCCESS;
}
