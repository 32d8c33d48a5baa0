#include "dropout.h"

#include "elementwise.h"

static const char dropout_ptx[] = {
#embed "dnn_dropout.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = dropout_ptx};

int seed_dropout(struct job *job, const struct dropout *dropout) {
    const int32_t words[] = {dropout->seed, dropout->seed >> 32, 0, 0}, *copy;
    struct job into_state = {job->stream, (char *)dropout->state, .only_measures = job->only_measures};
    return upload(&into_state, words, COUNT(words), &copy);
}

int draw_mask(struct job *job, const struct dropout *dropout, struct tensor like, void *mask) {
    if (!dropout->probability)
        return SUCCESS;
    EXPECT(dropout->state);
    struct mask m = {dropout->state, mask, elements_of(like), dropout->probability};
    TRY(job_launch_each(job, &kernels, "draw_mask", R_8I, m.count, &m));
    return job_launch(job, &kernels, "count_draws", R_8I, (struct extent){}, 1, &m);
}

int apply_mask(struct job *job, const struct dropout *dropout, const void *mask, struct tensor x,
               struct tensor y) {
    EXPECT(same_shape(x, y));
    if (!dropout->probability)
        return APPLY(job, y, IDENTITY, x);
    double gain = dropout->probability < 1 ? 1 / (1.0 - dropout->probability) : 0;
    return APPLY(job, y, SELECT, times(gain, x), uniform(0), dense_tensor(R_8I, mask, x.rank, x.sizes));
}
