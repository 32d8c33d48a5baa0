// Waiting for a value in memory and writing one, in a stream's order.
#include <unistd.h>

#include "allocation.h"
#include "stream.h"

#define LONGEST_NAP_MICROSECONDS 1000

enum { AT_LEAST = 0 };

struct value_command {
    struct command command;
    void *word;
    u64 value, mask;
};

static hipError_t run_wait_for_value(struct command *command, struct stream *) {
    const struct value_command *wait = (struct value_command *)command;
    const u64 *word = wait->word;
    for (unsigned naps = 0; (__atomic_load_n(word, __ATOMIC_ACQUIRE) & wait->mask) < wait->value; naps++)
        usleep(MIN(naps, LONGEST_NAP_MICROSECONDS));
    return hipSuccess;
}

// Of HIP's conditions it has only the first.
HIP_FUNCTION(hipStreamWaitValue64,
             (struct stream * stream, void *pointer, u64 value, unsigned flags, u64 mask),
             (stream, pointer, value, flags, mask)) {
    TRY(find_stream(&stream));
    void *word = host_pointer((u64)pointer, sizeof value);
    REQUIRE(word && flags == AT_LEAST, hipErrorInvalidValue);
    struct value_command *wait = allocate(sizeof *wait);
    *wait = (struct value_command){{run_wait_for_value, .survives = true}, word, value, mask};
    submit(stream, &wait->command);
    return hipSuccess;
}

static hipError_t run_write_value(struct command *command, struct stream *) {
    const struct value_command *write = (struct value_command *)command;
    __atomic_store_n((u32 *)write->word, write->value, __ATOMIC_RELEASE);
    return hipSuccess;
}

HIP_FUNCTION(hipStreamWriteValue32, (struct stream * stream, void *pointer, u32 value, unsigned flags),
             (stream, pointer, value, flags)) {
    TRY(find_stream(&stream));
    void *word = host_pointer((u64)pointer, sizeof value);
    REQUIRE(word && !flags, hipErrorInvalidValue);
    struct value_command *write = allocate(sizeof *write);
    *write = (struct value_command){{run_write_value}, word, value};
    submit(stream, &write->command);
    return hipSuccess;
}
