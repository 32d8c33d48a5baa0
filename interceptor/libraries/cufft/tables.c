#include "tables.h"

#include <math.h>

enum { TABLE_ALIGNMENT = 64 };

// Without memory, it only measures.
struct tables {
    char *host;
    CUdeviceptr device;
    size_t used;
    int type;
};

static void *start_table(struct tables *t) {
    t->used = align_up(t->used, TABLE_ALIGNMENT);
    return (void *)(t->device + t->used);
}

static void append(struct tables *t, const void *value, size_t size) {
    if (t->host)
        memcpy(t->host + t->used, value, size);
    t->used += size;
}

// exp(-2 pi i k / n). The nearest quarter turn is taken off in integers, which loses nothing.
static void append_root(struct tables *t, int64_t k, int64_t n) {
    int64_t quarters = (8 * k + n) / (2 * n);
    double angle = t->host ? M_PI_2 * (4 * k - quarters * n) / n : 0, re = cos(angle), im = -sin(angle);
    for (double was_re; quarters--; re = im, im = -was_re)
        was_re = re;
    if (t->type == C_64F)
        append(t, (double[]){re, im}, 2 * sizeof(double));
    else
        append(t, (float[]){re, im}, 2 * sizeof(float));
}

// Every `step`th root of n below `end`.
static const void *add_roots(struct tables *t, int64_t n, int64_t end, int64_t step) {
    const void *table = start_table(t);
    for (int64_t k = 0; k < end; k += step)
        append_root(t, k, n);
    return table;
}

static struct fft_roots add_composed_roots(struct tables *t, int64_t n, int64_t end) {
    int bits = (64 - __builtin_clzll(end)) / 2;
    const void *low = add_roots(t, n, 1 << bits, 1);
    return (struct fft_roots){low, add_roots(t, n, end, 1 << bits), bits};
}

static void add_tile(struct tables *t, struct fft_tile *tile) {
    tile->places = start_table(t);
    for (uint32_t k = 0; k < tile->length; k++) {
        uint16_t place = 0;
        for (uint32_t s = 0, left = k; s < tile->stage_count; left /= tile->stages[s++].radix)
            place += left % tile->stages[s].radix * tile->stages[s].stride;
        append(t, &place, sizeof place);
    }
    for (struct fft_stage *stage = tile->stages; stage < tile->stages + tile->stage_count; stage++) {
        uint32_t run = tile->length / stage->done.value;
        if (is_large_prime(stage->radix))
            stage->roots = add_roots(t, stage->radix, stage->radix, 1);
        stage->twiddles = start_table(t);
        for (uint32_t j = 0; j < run / stage->radix; j++)
            for (uint32_t r = 1; r < stage->radix; r++)
                append_root(t, j * r, run);
    }
}

// Returns how many bytes the host fills.
static size_t add_all(struct tables *t, struct schedule *schedules, int count) {
    for (struct schedule *s = schedules; s < schedules + count; s++) {
        for (int pass = 0; pass < s->passes; pass++)
            add_tile(t, &s->tiles[pass]);
        if (s->passes > 1)
            s->joining_roots = add_composed_roots(t, s->padded, s->padded);
        if (s->is_halved)
            s->halving_roots = s->passes > 1
                                   ? add_composed_roots(t, 2 * s->length, s->length / 2 + 1)
                                   : (struct fft_roots){add_roots(t, 2 * s->length, s->length / 2 + 1, 1)};
        if (is_convolved(s))
            s->chirp.roots = add_composed_roots(t, 2 * s->length, 2 * s->length);
    }
    size_t filled = t->used, size = facts_of(t->type).size;
    for (struct schedule *s = schedules; s < schedules + count; s++) {
        if (is_convolved(s)) {
            s->chirp.chirp = start_table(t), t->used += size * (s->chirp.length = s->length);
            s->chirp.filter = start_table(t), t->used += size * (s->chirp.padded = s->padded);
        }
    }
    return filled;
}

int tables_make(struct schedule *schedules, int count, CUstream stream, CUdeviceptr *memory) {
    struct tables t = {.type = schedules->type};
    size_t filled = add_all(&t, schedules, count);
    SCOPED char *host = calloc(filled, 1);
    REQUIRE_OR(host && !cuMemAlloc_v2(memory, t.used), ALLOC_FAILED);
    add_all(&(struct tables){host, *memory, .type = t.type}, schedules, count);
    return STATUS_OF(cuMemcpyHtoDAsync_v2(*memory, host, filled, stream) ?: cuStreamSynchronize(stream));
}
