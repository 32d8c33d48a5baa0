#include "code.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "decode.h"
#include "settings.h"
#include "wave/wave.h"

#define MAX_BLOCK_INSTRUCTIONS 128

struct code_cache {
    const struct target *target;
    atomic_uint references;
    pthread_mutex_t lock;
    void *blocks;
};

struct code_cache *new_code_cache(const struct target *target) {
    struct code_cache *cache = allocate(sizeof *cache);
    *cache = (struct code_cache){.target = target, .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

struct code_cache *retain_code_cache(struct code_cache *cache) {
    cache->references++;
    return cache;
}

static void free_block(void *node) {
    struct block *block = node;
    for (unsigned i = 0; i < block->count; i++)
        free_instruction(&block->instructions[i]);
    free(block);
}

void release_code_cache(struct code_cache *cache) {
    if (--cache->references == 0) {
        tdestroy(cache->blocks, free_block);
        free(cache);
    }
}

static void fault_on_fetch(struct wave *wave, const struct instruction *in) {
    wave_fault(wave, NULL, FAULT_ADDRESS, in->address, "jump to %#lx, where there is no code", in->address);
}

static void fault_on_decoding(struct wave *wave, const struct instruction *in) {
    wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "unknown instruction %08x %08x", in->immediate,
               in->second_offset);
}

static const struct operation unreadable = {"unreadable", fault_on_fetch, .flags = ENDS_BLOCK};
static const struct operation unknown = {"unknown", fault_on_decoding, .flags = ENDS_BLOCK};

static struct instruction decode_at(const struct target *target, const struct region *code, u64 address,
                                    unsigned wave_size) {
    u32 words[MAX_INSTRUCTION_WORDS] = {};
    u64 offset = address - code->start;
    const struct operation *failure = &unreadable;
    if (offset < code->size) {
        memcpy(words, code->bytes + offset, MIN(sizeof words, code->size - offset));
        struct instruction in = {.address = address};
        if (decode(target, words, wave_size, &in))
            return in;
        free_instruction(&in);
        failure = &unknown;
    }
    return (struct instruction){
        .run = failure->run,
        .operation = failure,
        .address = address,
        .immediate = words[0],
        .second_offset = words[1],
    };
}

// Raises the count of vector registers, or of accumulation registers, to cover the operand.
static void note_operand(const struct operand *operand, unsigned named[2]) {
    if (operand->kind != VGPR || operand->index >= VGPR_SPARE)
        return;
    unsigned *count = &named[operand->index / VGPR_COUNT];
    *count = MAX(*count, operand->index % VGPR_COUNT + register_count(operand->type, 0));
}

static void note_registers(const struct instruction *in, unsigned named[2]) {
    note_operand(&in->result, named);
    for (size_t i = 0; i < COUNT(in->sources); i++)
        note_operand(&in->sources[i], named);
    for (unsigned i = 0; i < in->part_count; i++)
        note_registers(&in->parts[i], named);
}

// The scheduler may stop a wave between these, and it stops waves only between blocks.
static bool starts_new_phase(u8 so_far, u8 next) {
    bool turns_in_lds = so_far & TOUCHES_LDS && next & TOUCHES_LDS & ~so_far;
    return turns_in_lds || (next & WRITES_GLOBAL && so_far && !(so_far & WRITES_GLOBAL));
}

static struct block *decode_block(const struct target *target, u64 address, unsigned wave_size) {
    struct region code = {};
    find_region(address, &code);
    struct instruction decoded[MAX_BLOCK_INSTRUCTIONS], *in;
    unsigned count = 0, named[2] = {};
    u64 end = address;
    u8 touched = 0;
    do {
        in = &decoded[count];
        *in = decode_at(target, &code, end, wave_size);
        if (starts_new_phase(touched, in->touched)) {
            free_instruction(in);
            break;
        }
        touched |= in->touched;
        count++;
        end += in->size;
        note_registers(in, named);
    } while (count < MIN(COUNT(decoded), settings.turn) && !(in->operation->flags & ENDS_BLOCK));

    struct block *block = allocate(sizeof *block + count * sizeof *in);
    *block = (struct block){address, end, wave_size, named[0], named[1], count, touched};
    memcpy(block->instructions, decoded, count * sizeof *in);
    return block;
}

static int compare_blocks(const void *left, const void *right) {
    const struct block *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (int)a->wave_size - (int)b->wave_size;
}

struct block *find_block(struct code_cache *cache, u64 address, unsigned wave_size) {
    pthread_mutex_lock(&cache->lock);
    struct block key = {.address = address, .wave_size = wave_size};
    struct block **node = tfind(&key, &cache->blocks, compare_blocks);
    struct block *block = node ? *node : decode_block(cache->target, address, wave_size);
    if (!node)
        tsearch(block, &cache->blocks, compare_blocks);
    pthread_mutex_unlock(&cache->lock);
    return block;
}
