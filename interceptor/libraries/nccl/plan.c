#include "plan.h"

#include "rccl/forwarding.h"

// A collective passes through this much pinned memory, piece by piece.
enum { COLLECTIVE_STAGING = 16 << 20, ALIGNMENT = 256 };

const struct pattern patterns[] = {
    [BROADCAST] = {.only_root_sends = true},
    [REDUCE] = {.only_root_receives = true, .reduces = true},
    [ALL_GATHER] = {.receives_blocks = true},
    [REDUCE_SCATTER] = {.sends_blocks = true, .reduces = true},
    [ALL_TO_ALL] = {.sends_blocks = true, .receives_blocks = true},
    [GATHER] = {.only_root_receives = true, .receives_blocks = true},
    [SCATTER] = {.only_root_sends = true, .sends_blocks = true},
    [ALL_REDUCE] = {.reduces = true},
    [SEND] = {},
    [RECEIVE] = {},
};

static size_t bytes_of(const struct call *call) {
    return call->count * element_size(call->element);
}

static bool is_collective(const struct call *call) {
    return call->kind != SEND && call->kind != RECEIVE;
}

static ncclResult_t add(struct steps *steps, const struct call *call, struct step step) {
    step.communicator = call->communicator;
    step.stream = call->stream;
    return steps_add(steps, step);
}

static ncclResult_t add_copy(struct steps *steps, const struct call *call, void *to, const void *from,
                             size_t bytes) {
    return bytes && to != from ? add(steps, call, (struct step){COPY, .copy = {to, from, bytes}}) : SUCCESS;
}

// `work` has the inputs and the output.
static ncclResult_t add_combination(struct steps *steps, const struct call *call, struct combination work,
                                    size_t bytes) {
    work.element = call->element;
    work.reduction = call->reduction;
    work.size = element_size(call->element);
    work.count = bytes / work.size;
    return bytes ? add(steps, call, (struct step){COMBINE, .combination = work}) : SUCCESS;
}

// Copies what this rank contributes, which PreMulSum scales on the way.
static ncclResult_t add_contribution(struct steps *steps, const struct call *call, char *to, const char *from,
                                     size_t bytes) {
    if (!call->factor.is_given)
        return add_copy(steps, call, to, from, bytes);
    return add_combination(
        steps, call, (struct combination){.in = from, .out = to, .parts = 1, .factor = call->factor}, bytes);
}

// Every rank gets the same answer. RCCL's floats of 8 bits are not NVIDIA's on every card.
static bool rccl_takes(const struct call *call) {
    bool is_ours = call->factor.is_given || (patterns[call->kind].reduces && call->element >= E4M3);
    return call->communicator->rccl_number && !is_ours;
}

// In the stream of the first. What is only moved goes as bytes, which every release of RCCL knows.
static ncclResult_t add_forwarded(struct steps *steps, const struct call *const *calls, size_t count) {
    struct rccl_work *work = malloc(sizeof *work + count * sizeof *work->calls);
    NEED_MEMORY(work);
    *work = (struct rccl_work){.number = calls[0]->communicator->rccl_number, .count = count};
    for (size_t i = 0; i < count; i++) {
        const struct call *c = calls[i];
        bool reduces = patterns[c->kind].reduces;
        work->calls[i] = (struct rccl_call){
            c->kind,      c->send, c->receive, reduces ? c->count : bytes_of(c), reduces ? c->element : U8,
            c->reduction, c->root};
    }
    return add(steps, calls[0], (struct step){FORWARD, .forwarded = work});
}

// A collective, or one half of an AllReduce, in bytes.
struct phase {
    const struct call *call;
    struct pattern pattern;
    const char *send;
    char *receive;
    size_t block;
    size_t all_blocks;  // It cuts the last blocks short if an AllReduce does not divide among the ranks.
    size_t slot;        // The staging memory has two for each rank: all outgoing ones, then all incoming.
    size_t start;       // Of the present piece, in each block.
};

static bool is_sent(const struct phase *phase, int from, int to) {
    int root = phase->call->root;
    return (!phase->pattern.only_root_sends || from == root) &&
           (!phase->pattern.only_root_receives || to == root);
}

static size_t piece_bytes(const struct phase *phase, int from, int to) {
    size_t before = phase->block * (phase->pattern.sends_blocks ? to : from);
    size_t end = MIN(phase->block, phase->all_blocks - MIN(before, phase->all_blocks));
    return MIN(end - MIN(phase->start, end), phase->slot);
}

static char *incoming_slot(const struct phase *phase, int from) {
    const struct communicator *communicator = phase->call->communicator;
    return communicator->staging->memory + (communicator->clique.size + from) * phase->slot;
}

// One copy serves all ranks when they get the same.
static char *outgoing_slot(const struct phase *phase, int to) {
    return phase->call->communicator->staging->memory + (phase->pattern.sends_blocks ? to * phase->slot : 0);
}

static const char *source(const struct phase *phase, int to) {
    return phase->send + (phase->pattern.sends_blocks ? to * phase->block : 0) + phase->start;
}

static char *destination(const struct phase *phase, int from) {
    return phase->receive + (phase->pattern.receives_blocks ? from * phase->block : 0) + phase->start;
}

static ncclResult_t stage_piece(struct steps *steps, const struct phase *phase) {
    const struct clique *clique = &phase->call->communicator->clique;
    int self = clique->rank;
    bool has_staged = false;
    for (int to = 0; to < clique->size; to++) {
        if (to == self || !is_sent(phase, self, to) || (has_staged && !phase->pattern.sends_blocks))
            continue;
        TRY(add_contribution(steps, phase->call, outgoing_slot(phase, to), source(phase, to),
                             piece_bytes(phase, self, to)));
        has_staged = true;
    }
    if (!is_sent(phase, self, self))
        return SUCCESS;
    char *own = phase->pattern.reduces ? incoming_slot(phase, self) : destination(phase, self);
    return add_contribution(steps, phase->call, own, source(phase, self), piece_bytes(phase, self, self));
}

static ncclResult_t exchange_piece(struct steps *steps, const struct phase *phase) {
    const struct call *call = phase->call;
    const struct clique *clique = &call->communicator->clique;
    struct parcel *parcel = parcel_new(call->communicator, COLLECTIVES, 2 * clique->size);
    NEED_MEMORY(parcel);
    for (int peer = 0; peer < clique->size; peer++) {
        for (int is_outgoing = 0; is_outgoing < 2 && peer != clique->rank; is_outgoing++) {
            int from = is_outgoing ? clique->rank : peer, to = is_outgoing ? peer : clique->rank;
            if (is_sent(phase, from, to))
                parcel->messages[parcel->count++] = (struct message){
                    peer, is_outgoing, is_outgoing ? outgoing_slot(phase, peer) : incoming_slot(phase, peer),
                    .envelope = {piece_bytes(phase, from, to), bytes_of(call), call->kind, call->root}};
        }
    }
    return add(steps, call, (struct step){EXCHANGE, .parcel = parcel});
}

static ncclResult_t take_in_piece(struct steps *steps, const struct phase *phase) {
    const struct clique *clique = &phase->call->communicator->clique;
    int self = clique->rank;
    if (phase->pattern.reduces && is_sent(phase, self, self)) {
        struct combination work = {.in = incoming_slot(phase, 0),
                                   .out = destination(phase, self),
                                   .stride = phase->slot,
                                   .parts = clique->size};
        return add_combination(steps, phase->call, work, piece_bytes(phase, self, self));
    }
    for (int from = 0; from < clique->size; from++)
        if (from != self && is_sent(phase, from, self))
            TRY(add_copy(steps, phase->call, destination(phase, from), incoming_slot(phase, from),
                         piece_bytes(phase, from, self)));
    return SUCCESS;
}

static ncclResult_t plan_phase(struct steps *steps, struct phase phase) {
    size_t slots = 2 * phase.call->communicator->clique.size;
    phase.slot = MIN(align_up(phase.block, ALIGNMENT), COLLECTIVE_STAGING / slots / ALIGNMENT * ALIGNMENT);
    TRY(communicator_reserve_staging(phase.call->communicator, slots * phase.slot));
    for (; phase.start < phase.block; phase.start += phase.slot) {
        TRY(stage_piece(steps, &phase));
        TRY(exchange_piece(steps, &phase));
        TRY(take_in_piece(steps, &phase));
    }
    return SUCCESS;
}

static ncclResult_t plan_collective(struct steps *steps, const struct call *call) {
    const struct clique *clique = &call->communicator->clique;
    size_t bytes = bytes_of(call);
    if (clique->size == 1)
        return add_contribution(steps, call, call->receive, call->send, bytes);
    if (rccl_takes(call))
        return add_forwarded(steps, &call, 1);
    if (call->kind != ALL_REDUCE)
        return plan_phase(steps, (struct phase){call, patterns[call->kind], call->send, call->receive, bytes,
                                                bytes * clique->size});
    // Each rank reduces one block and hands it to the others, so all get the same bits.
    size_t block = divide_up(call->count, clique->size) * element_size(call->element);
    char *own = call->receive + clique->rank * block;
    struct call unscaled = *call;
    unscaled.factor.is_given = false;
    TRY(plan_phase(steps, (struct phase){call, patterns[REDUCE_SCATTER], call->send, own, block, bytes}));
    return plan_phase(steps,
                      (struct phase){&unscaled, patterns[ALL_GATHER], own, call->receive, block, bytes});
}

// The sends and receives of one communicator in one group. They run in the stream of the first.
struct batch {
    const struct call **calls;
    size_t count;
};

static bool is_to_self(const struct call *call) {
    return call->root == call->communicator->clique.rank;
}

// Moves `index` to the next call of that kind that stays within the rank, and past it. Null at the end.
static const struct call *next_to_self(struct batch batch, enum call_kind kind, size_t *index) {
    while (*index < batch.count) {
        const struct call *call = batch.calls[(*index)++];
        if (call->kind == kind && is_to_self(call))
            return call;
    }
    return NULL;
}

static ncclResult_t plan_own_messages(struct steps *steps, struct batch batch) {
    for (size_t sent = 0, received = 0;;) {
        const struct call *send = next_to_self(batch, SEND, &sent),
                          *receive = next_to_self(batch, RECEIVE, &received);
        if (!send && !receive)
            return SUCCESS;
        if (!send || !receive || bytes_of(send) != bytes_of(receive))
            return complain(
                INVALID_USAGE,
                "NCCL expects a rank's send to itself and a receive of the same size in one group");
        TRY(add_copy(steps, batch.calls[0], receive->receive, send->send, bytes_of(send)));
    }
}

// Messages are staged whole. In pieces, one that has to wait would hold up the others, which its peer may
// need first.
static ncclResult_t plan_messages(struct steps *steps, struct batch batch) {
    const struct call *first = batch.calls[0];
    SCOPED struct message *messages = calloc(batch.count, sizeof *messages);
    NEED_MEMORY(messages);
    size_t total = 0;
    for (size_t i = 0; i < batch.count; i++)
        total += is_to_self(batch.calls[i]) ? 0 : align_up(bytes_of(batch.calls[i]), ALIGNMENT);
    if (!total)
        return SUCCESS;
    TRY(communicator_reserve_staging(first->communicator, total));
    char *slot = first->communicator->staging->memory;
    for (size_t i = 0; i < batch.count; i++) {
        const struct call *call = batch.calls[i];
        size_t bytes = bytes_of(call);
        if (is_to_self(call))
            continue;
        messages[i] = (struct message){call->root, call->kind == SEND, slot, .envelope = {bytes, bytes}};
        if (call->kind == SEND)
            TRY(add_copy(steps, first, slot, call->send, bytes));
        slot += align_up(bytes, ALIGNMENT);
    }
    struct parcel *parcel = parcel_new(first->communicator, POINT_TO_POINT, batch.count);
    NEED_MEMORY(parcel);
    for (size_t i = 0; i < batch.count; i++)
        if (messages[i].data)
            parcel->messages[parcel->count++] = messages[i];
    TRY(add(steps, first, (struct step){EXCHANGE, .parcel = parcel}));
    for (size_t i = 0; i < batch.count; i++)
        if (messages[i].data && !messages[i].is_outgoing)
            TRY(add_copy(steps, first, batch.calls[i]->receive, messages[i].data,
                         messages[i].envelope.bytes));
    return SUCCESS;
}

// Passes the communicator's order through the batch's other streams.
static ncclResult_t visit_other_streams(struct steps *steps, struct batch batch, bool marks_end) {
    for (size_t i = 1; i < batch.count; i++) {
        const struct call *call = batch.calls[i];
        if (call->stream == batch.calls[0]->stream || call->stream == batch.calls[i - 1]->stream)
            continue;
        TRY(add(steps, call, (struct step){AWAIT_LAST}));
        if (marks_end)
            TRY(add(steps, call, (struct step){MARK_END}));
    }
    return SUCCESS;
}

static ncclResult_t plan_batch(struct steps *steps, struct batch batch) {
    TRY(visit_other_streams(steps, batch, true));
    TRY(add(steps, batch.calls[0], (struct step){AWAIT_LAST}));
    TRY(rccl_takes(batch.calls[0]) ? add_forwarded(steps, batch.calls, batch.count)
        : plan_own_messages(steps, batch) ?: plan_messages(steps, batch));
    TRY(add(steps, batch.calls[0], (struct step){MARK_END}));
    return visit_other_streams(steps, batch, false);
}

ncclResult_t plan_calls(struct steps *steps, struct communicator *communicator, const struct call *calls,
                        size_t count) {
    SCOPED const struct call **messages = calloc(count, sizeof *messages);
    NEED_MEMORY(messages);
    struct batch batch = {.calls = messages};
    for (const struct call *call = calls; call < calls + count; call++) {
        if (call->communicator != communicator)
            continue;
        if (!is_collective(call)) {
            batch.calls[batch.count++] = call;
            continue;
        }
        TRY(add(steps, call, (struct step){AWAIT_LAST}));
        TRY(plan_collective(steps, call));
        TRY(add(steps, call, (struct step){MARK_END}));
    }
    return batch.count ? plan_batch(steps, batch) : SUCCESS;
}
