#include "problem.h"

#include "api.h"

static bool has_channels_last(struct tensor tensor) {
    struct tensor turned = tensor;
    for (int a = 1; a < tensor.rank; a++) {
        int from = a + 1 < tensor.rank ? a + 1 : 1;
        turned.sizes[a] = tensor.sizes[from], turned.steps[a] = tensor.steps[from];
    }
    return is_dense(turned);
}

bool read_problem(const struct convolution *c, struct miopen_problem *p, void *data[TENSORS]) {
    const struct tensor *const orders[][TENSORS] = {[FORWARD] = {&c->w, &c->x, &c->y},
                                                    [TO_DATA] = {&c->y, &c->w, &c->x},
                                                    [TO_FILTER] = {&c->y, &c->x, &c->w}};
    int type = c->x.type;
    // MIOpen has no convolutions of one dimension, so a line becomes an image of one row.
    int added = c->window.axes == 1;
    *p = (struct miopen_problem){.direction = c->direction,
                                 .type = type == R_16F    ? MIOPEN_F16
                                         : type == R_16BF ? MIOPEN_BF16
                                                          : MIOPEN_F32,
                                 .axes = c->window.axes + added,
                                 .groups = c->x.sizes[1] / c->w.sizes[1],
                                 .strides = {1},
                                 .dilations = {1}};
    bool suits = !c->flips && (type == R_16F || type == R_16BF || type == R_32F), first = true, last = true;
    for (int a = 0; a < c->window.axes; a++) {
        suits &= c->window.before[a] == c->window.after[a];
        p->padding[a + added] = c->window.before[a], p->strides[a + added] = c->window.strides[a];
        p->dilations[a + added] = c->window.dilations[a];
    }
    for (int i = 0; i < TENSORS; i++) {
        struct tensor t = *orders[c->direction][i];
        suits &= t.data && t.type == type && t.factor == 1 && !t.beta && elements_of(t) <= INT32_MAX;
        first &= is_dense(t), last &= has_channels_last(t);
        data[i] = t.data, p->sizes[i][2] = 1;
        for (int a = 0; a < t.rank; a++)
            p->sizes[i][a < 2 ? a : a + added] = t.sizes[a];
    }
    p->layout = p->axes == 2 ? (first ? MIOPEN_NCHW : MIOPEN_NHWC) : first ? MIOPEN_NCDHW : MIOPEN_NDHWC;
    return suits && (first || last);
}
