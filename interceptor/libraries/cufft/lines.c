#include "lines.h"

#include "../base/scratch.h"

static const char fft_ptx[] = {
#embed "fft.ptx" suffix(, 0)
};
static struct kernels fft_kernels = {.ptx = fft_ptx};

enum {
    BLOCK_ELEMENTS = 2048,  // Enough to outweigh what a block spends on finding its pieces.
    THREAD_ELEMENTS = 16,   // Likewise, for what a wave spends on starting each stage.
    RUN_BYTES = 128,        // What a block tries to reach side by side, when it goes across pieces.
    MOST_SHARED_BYTES = 40 << 10,
    WARP = 32,
};

// The passes of a line write to one or two buffers by turns.
static int count_buffers(const struct schedule *s) {
    bool ends_in_buffer = is_convolved(s) || (s->is_halved && s->passes > 1);
    return MIN(s->passes - 1 + ends_in_buffer, 2);
}

size_t line_work_bytes(const struct schedule *s) {
    return count_buffers(s) * s->padded * facts_of(s->type).size;
}

// Whether neighbours in memory belong to different lines.
static bool interleaves(const struct lines *lines, struct fft_side side) {
    return lines->counts[0] > 1 && side.line_steps[0] < side.step;
}

// The buffer that `other` is not. Its lines are interleaved if the other's are.
static struct fft_side spare_buffer(const struct lines *lines, struct fft_side other) {
    const struct schedule *s = lines->schedule;
    int64_t plane = s->padded * lines->counts[0], volume = plane * lines->counts[1];
    bool is_second = other.base == lines->work && count_buffers(s) > 1, across = interleaves(lines, other);
    return (struct fft_side){
        .base = lines->work + is_second * volume * lines->counts[2] * facts_of(s->type).size,
        .step = across ? lines->counts[0] : 1,
        .line_steps = {across ? 1 : s->padded, plane, volume},
        .count = s->padded,
        .type = s->type};
}

// An axis of one element is left out, and one that only continues the last is joined to it.
static void add_axis(struct fft_pass *pass, int64_t count, struct fft_piece steps) {
    if (count == 1)
        return;
    pass->pieces *= count;
    struct fft_axis *last = &pass->axes[MAX(pass->axis_count, 1) - 1];
    if (pass->axis_count && !steps.in_index && !last->steps.in_index &&
        steps.in == last->count * last->steps.in && steps.out == last->count * last->steps.out)
        last->count *= count;
    else
        pass->axes[pass->axis_count++] = (struct fft_axis){count, steps};
}

static void add_line_axes(struct fft_pass *pass, const struct lines *lines, int first, int end) {
    for (int a = first; a < end; a++)
        add_axis(pass, lines->counts[a], (struct fft_piece){pass->in.line_steps[a], pass->out.line_steps[a]});
}

static struct fft_walk walk_of(const struct fft_pass *pass, uint32_t items, bool across) {
    return (struct fft_walk){divisor_of(across ? pass->per_block : items), pass->per_block * items, across};
}

// Shares the pieces among blocks, and a block's among its threads.
static int launch_pass(struct fft_pass *pass, int type, CUstream stream) {
    struct fft_tile *tile = &pass->tile;
    bool reads_across = pass->axis_count && pass->axes->steps.in < pass->in_gap * pass->in.step;
    bool writes_across = pass->axis_count && pass->axes->steps.out < pass->out_gap * pass->out.step;
    int size = facts_of(type).size, tiles = is_large_prime(tile->stages->radix) ? 2 : 1;
    int bytes = sizeof(struct fft_piece) + tiles * tile->pitch * size;
    int wanted =
        MAX(BLOCK_ELEMENTS / (int)tile->length, reads_across || writes_across ? RUN_BYTES / size : 1);
    while (wanted > 1 && wanted * bytes > MOST_SHARED_BYTES)
        wanted /= 2;
    pass->per_block = MIN(MIN(wanted, FFT_THREADS), pass->pieces);
    uint32_t halved = tile->length / 2 + 1;
    pass->reading = walk_of(pass, pass->in_access == FFT_HALVED ? halved : tile->length, reads_across);
    pass->writing = walk_of(pass, pass->out_access == FFT_HALVED ? halved : tile->length, writes_across);
    for (struct fft_stage *stage = tile->stages; stage < tile->stages + tile->stage_count; stage++) {
        bool is_last = stage + 1 == tile->stages + tile->stage_count;
        uint32_t items = is_large_prime(stage->radix) ? tile->length : stage->butterflies;
        stage->walk = walk_of(pass, items, is_last ? writes_across : reads_across);
        stage->reads = stage == tile->stages && pass->in_access == FFT_DIRECT;
        stage->writes = is_last && pass->out_access == FFT_DIRECT;
    }
    // A small transform takes more threads, since it cannot fill the card anyway.
    int in_thread = pass->pieces > pass->per_block ? THREAD_ELEMENTS : THREAD_ELEMENTS / 2;
    int64_t threads = MIN(divide_up(pass->per_block * tile->length, in_thread), FFT_THREADS);
    return STATUS_OF(gpu_launch_sharing(&fft_kernels, is_binary(tile->length) ? "fft" : "fft_mixed", type,
                                        (struct extent){divide_up(pass->pieces, pass->per_block)},
                                        (struct extent){align_up(MAX(threads, pass->per_block), WARP)},
                                        pass->per_block * bytes, pass, stream));
}

static bool is_spectrum_of_halved(const struct schedule *s, struct fft_side side) {
    return s->is_halved && side.count > s->length;
}

static bool is_within_4_gib(const struct lines *lines, struct fft_side side) {
    int64_t elements = side.count * side.step;
    for (int a = 0; a < FFT_LINE_AXES; a++)
        elements += (lines->counts[a] - 1) * side.line_steps[a];
    return elements <= (1LL << 32) / facts_of(side.type).size;
}

static enum fft_access access_to(const struct lines *lines, struct fft_side side, struct fft_stage stage) {
    const struct schedule *s = lines->schedule;
    if (is_spectrum_of_halved(s, side))
        return FFT_HALVED;
    bool is_plain =
        side.type == s->type && side.count == s->padded && !side.factors && is_within_4_gib(lines, side);
    return is_plain && stage.radix && !is_large_prime(stage.radix) ? FFT_DIRECT : FFT_GENERAL;
}

// `done` is the product of the earlier passes' lengths.
static int run_pass(const struct lines *lines, const struct fft_tile *tile, int64_t done, struct fft_side in,
                    struct fft_side out) {
    const struct schedule *s = lines->schedule;
    int64_t per_line = s->padded / tile->length, later = per_line / done, size = facts_of(s->type).size;
    struct fft_pass pass = {.in = in,
                            .out = out,
                            .roots = done > 1 ? s->joining_roots : s->halving_roots,
                            .tile = *tile,
                            .pieces = 1,
                            .in_gap = per_line,
                            .out_gap = done,
                            .in_bytes = per_line * in.step * size,
                            .out_bytes = (out.reversed ? -size : size) * out.step,
                            .out_origin = out.reversed * s->padded * out.step * size,
                            .in_access = access_to(lines, in, tile->stages[0]),
                            .out_access = access_to(lines, out, tile->stages[MAX(tile->stage_count, 1) - 1])};
    int inner = interleaves(lines, in);
    add_line_axes(&pass, lines, 0, inner);
    add_axis(&pass, done, (struct fft_piece){in.step, out.step, 1, 1, later});
    int64_t grown = done * tile->length;
    add_axis(&pass, later, (struct fft_piece){done * in.step, grown * out.step, done, grown});
    add_line_axes(&pass, lines, inner, FFT_LINE_AXES);
    return launch_pass(&pass, s->type, lines->stream);
}

// With an `out` that has no base, the result stays in a buffer. Either way, *in becomes where it is.
static int run_passes(const struct lines *lines, struct fft_side *in, struct fft_side out) {
    const struct schedule *s = lines->schedule;
    for (int64_t i = 0, done = 1; i < s->passes; done *= s->tiles[i++].length) {
        bool is_last = i + 1 == s->passes;
        struct fft_side to = is_last && out.base ? out : spare_buffer(lines, *in);
        if (is_last)
            to.factors = out.factors, to.conjugate = out.conjugate;
        TRY(run_pass(lines, &s->tiles[i], done, *in, to));
        *in = to;
    }
    in->factors = NULL, in->conjugate = false;
    return SUCCESS;
}

int prepare_convolution(const struct schedule *s, CUstream stream) {
    if (!is_convolved(s))
        return SUCCESS;
    struct fft_chirp chirp = s->chirp;
    TRY(STATUS_OF(gpu_launch(&fft_kernels, "fft_chirp", s->type,
                             (struct extent){divide_up(s->padded, FFT_THREADS)}, (struct extent){FFT_THREADS},
                             &chirp, stream)));
    SCOPED_SCRATCH(work, .stream = stream);
    TRY(STATUS_OF(scratch_take(&work, s->passes > 1 ? line_work_bytes(s) : 0)));
    struct fft_side filter = {.base = chirp.filter, .step = 1, .count = s->padded, .type = s->type},
                    in = filter;
    return run_passes(&(struct lines){s, {1, 1, 1}, work.memory, stream}, &in, filter);
}

// Bluestein's algorithm: a transform of any length is a convolution with a chirp.
static int convolve(const struct lines *lines, struct fft_side in, struct fft_side out) {
    in.factors = out.factors = lines->schedule->chirp.chirp;
    TRY(run_passes(lines, &in,
                   (struct fft_side){.factors = lines->schedule->chirp.filter, .conjugate = true}));
    out.conjugate = !out.conjugate;
    return run_passes(lines, &in, out);
}

// Pairs that lie as complex numbers do are taken as those.
static struct fft_side pairs_of(const struct lines *lines, struct fft_side real) {
    int type = lines->schedule->type;
    bool is_alike =
        real.type == facts_of(type).real && real.step == 1 && (uintptr_t)real.base % facts_of(type).size == 0;
    for (int a = 0; a < FFT_LINE_AXES; a++)
        is_alike &= lines->counts[a] == 1 || real.line_steps[a] % 2 == 0;
    real.count /= 2;
    if (!is_alike) {
        real.paired = true, real.step *= 2;
        return real;
    }
    for (int a = 0; a < FFT_LINE_AXES; a++)
        real.line_steps[a] /= 2;
    real.type = type;
    return real;
}

// Between the spectrum of long real lines and a buffer with that of their pairs.
static int convert_halved(const struct lines *lines, struct fft_side in, struct fft_side out) {
    const struct schedule *s = lines->schedule;
    struct fft_pass pass = {.in = in,
                            .out = out,
                            .roots = s->halving_roots,
                            .tile.length = s->length,
                            .pieces = 1,
                            .in_access = is_spectrum_of_halved(s, in) ? FFT_HALVED : FFT_DIRECT};
    add_line_axes(&pass, lines, 0, FFT_LINE_AXES);
    return STATUS_OF(
        gpu_launch(&fft_kernels, "fft_halved", s->type,
                   (struct extent){divide_up(s->length / 2 + 1, BLOCK_ELEMENTS / 2), pass.pieces},
                   (struct extent){FFT_THREADS}, &pass, lines->stream));
}

int transform_lines(struct lines lines, struct fft_side in, struct fft_side out) {
    const struct schedule *s = lines.schedule;
    if (is_convolved(s))
        return convolve(&lines, in, out);
    bool to_real = !is_complex(out.type);
    // A halved access reverses the spectrum by itself.
    out.reversed = out.conjugate && !s->is_halved;
    in.conjugate = out.conjugate = false;
    if (s->is_halved && to_real)
        out = pairs_of(&lines, out);
    else if (s->is_halved)
        in = pairs_of(&lines, in);
    if (!s->is_halved || s->passes == 1)
        return run_passes(&lines, &in, out);
    if (!to_real)
        return run_passes(&lines, &in, (struct fft_side){}) ?: convert_halved(&lines, in, out);
    struct fft_side buffer = spare_buffer(&lines, in);
    return convert_halved(&lines, in, buffer) ?: run_passes(&lines, &buffer, out);
}
