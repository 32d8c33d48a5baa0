#include "stream.h"

#include <stdlib.h>

#include "allocation.h"

#define PER_THREAD_HANDLE ((struct stream *)2)
#define LEGACY_HANDLE ((struct stream *)1)

enum { NON_BLOCKING = 1 };
enum { LOWEST_PRIORITY = 1, HIGHEST_PRIORITY = -1 };

enum { PRIORITIES = 3, DEFAULT_QUEUES = 4, MOST_QUEUES = 64 };

// As in AMD's HIP, the streams of a priority share a few hardware queues, each of which works in order.
struct queue {
    unsigned streams;
    struct marker last;
};

// A destroyed stream is kept, with its thread, for the next one. So markers never dangle.
struct stream {
    struct device *device;
    struct queue *queue;
    bool in_use, blocking, has_thread;
    u64 submitted, completed;
    u64 first_awaited; // so that waiting threads are not woken after every command
    struct command *first, **last;
    hipError_t fault;
    u64 faulted_command;
    pthread_cond_t has_work;
    struct allocation *launch_memory;
    struct stream **implied_by; // for a null or per-thread stream, where it is remembered
    struct stream *next;
};

static struct stream *streams;
static struct queue queues[MAX_DEVICES][PRIORITIES][MOST_QUEUES];
static int queue_count;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static bool is_idle(const struct stream *stream) { return stream->completed == stream->submitted; }

static struct marker end_of(struct stream *stream) { return (struct marker){stream, stream->submitted}; }

static void *serve_stream(void *argument) {
    struct stream *stream = argument;
    pthread_mutex_lock(&hip_lock);
    for (;;) {
        while (!stream->first)
            pthread_cond_wait(&stream->has_work, &hip_lock);
        struct command *command = stream->first;
        if (!(stream->first = command->next))
            stream->last = &stream->first;
        bool runs = !stream->fault || command->survives;
        pthread_mutex_unlock(&hip_lock);
        hipError_t fault = runs ? command->run(command, stream) : hipSuccess;
        free(command);
        pthread_mutex_lock(&hip_lock);
        stream->completed++;
        if (fault && !stream->fault) {
            stream->fault = fault;
            stream->faulted_command = stream->completed;
        }
        if (stream->completed >= stream->first_awaited) {
            stream->first_awaited = UINT64_MAX;
            pthread_cond_broadcast(&progress);
        }
    }
    return NULL;
}

void count_queues(void) {
    const char *setting = getenv("GPU_MAX_HW_QUEUES");
    queue_count = MAX(1, MIN(setting ? atoi(setting) : DEFAULT_QUEUES, MOST_QUEUES));
}

static struct queue *least_used_queue(int priority) {
    int level = MAX(HIGHEST_PRIORITY, MIN(priority, LOWEST_PRIORITY)) - HIGHEST_PRIORITY;
    struct queue *all = queues[current_device()->number][level], *best = all;
    for (struct queue *queue = all; queue < all + queue_count; queue++)
        best = queue->streams < best->streams ? queue : best;
    return best;
}

static struct stream *create_stream(bool blocking, int priority) {
    struct stream *stream = streams;
    while (stream && (stream->in_use || !is_idle(stream)))
        stream = stream->next;
    if (!stream) {
        stream = allocate(sizeof *stream);
        *stream =
            (struct stream){.last = &stream->first, .has_work = PTHREAD_COND_INITIALIZER, .next = streams};
        streams = stream;
    }
    stream->device = current_device();
    stream->queue = least_used_queue(priority);
    stream->queue->streams++;
    stream->in_use = true;
    stream->blocking = blocking;
    stream->fault = hipSuccess;
    add_handle(HANDLE_STREAM, stream);
    return stream;
}

static void destroy_stream(struct stream *stream) {
    remove_handle(HANDLE_STREAM, stream);
    stream->queue->streams -= stream->in_use;
    stream->in_use = false;
    stream->implied_by = NULL;
}

hipError_t find_stream(struct stream **stream) {
    static _Thread_local struct stream *own_streams[MAX_DEVICES];
    struct device *device = current_device();
    if (!*stream || *stream == LEGACY_HANDLE || *stream == PER_THREAD_HANDLE) {
        struct stream **implied =
            *stream == PER_THREAD_HANDLE ? &own_streams[device->number] : &device->null_stream;
        if (!*implied || (*implied)->implied_by != implied) {
            *implied = create_stream(true, 0);
            (*implied)->implied_by = implied;
        }
        *stream = *implied;
    }
    return is_handle(HANDLE_STREAM, *stream) ? hipSuccess : hipErrorContextIsDestroyed;
}

struct device *stream_device(const struct stream *stream) { return stream->device; }

struct allocation *launch_memory(struct stream *stream, u64 size) {
    if (!stream->launch_memory || stream->launch_memory->size < size) {
        pthread_mutex_lock(&hip_lock);
        if (stream->launch_memory)
            free_allocation(stream->launch_memory);
        stream->launch_memory =
            allocate_on_device(stream->device, RUNTIME_MEMORY, round_up(size, PAGE_BYTES));
        pthread_mutex_unlock(&hip_lock);
    }
    return stream->launch_memory;
}

hipError_t query_marker(struct marker marker) {
    REQUIRE(marker.stream, hipSuccess);
    REQUIRE(marker.stream->completed >= marker.commands, hipErrorNotReady);
    return marker.stream->faulted_command <= marker.commands ? marker.stream->fault : hipSuccess;
}

hipError_t wait_for_marker(struct marker marker) {
    while (query_marker(marker) == hipErrorNotReady) {
        marker.stream->first_awaited = MIN(marker.stream->first_awaited, marker.commands);
        pthread_cond_wait(&progress, &hip_lock);
    }
    return query_marker(marker);
}

static struct marker append(struct stream *stream, struct command *command) {
    if (!stream->has_thread && !(stream->has_thread = start_thread(serve_stream, stream))) {
        report("the software GPU cannot start a thread for a stream");
        abort();
    }
    command->next = NULL;
    *stream->last = command;
    stream->last = &command->next;
    stream->submitted++;
    pthread_cond_signal(&stream->has_work);
    return stream->queue->last = end_of(stream);
}

struct wait_command {
    struct command command;
    struct marker awaited;
    bool is_dependent; // A fault spreads to the work that depends on it.
};

static hipError_t run_wait(struct command *command, struct stream *) {
    const struct wait_command *wait = (struct wait_command *)command;
    pthread_mutex_lock(&hip_lock);
    hipError_t fault = wait_for_marker(wait->awaited);
    pthread_mutex_unlock(&hip_lock);
    return wait->is_dependent ? fault : hipSuccess;
}

static void append_wait(struct stream *stream, struct marker awaited, bool is_dependent) {
    struct wait_command *wait = allocate(sizeof *wait);
    *wait = (struct wait_command){{run_wait, .survives = true}, awaited, is_dependent};
    append(stream, &wait->command);
}

static void order_within_queue(struct stream *stream) {
    struct marker last = stream->queue->last;
    if (last.stream != stream && query_marker(last) == hipErrorNotReady)
        append_wait(stream, last, false);
}

void submit_wait(struct stream *stream, struct marker awaited) {
    if (awaited.stream == stream || query_marker(awaited) == hipSuccess)
        return;
    order_within_queue(stream);
    append_wait(stream, awaited, true);
}

static bool holds_back(const struct stream *other, const struct stream *stream) {
    return stream == stream->device->null_stream && other->device == stream->device && other->blocking &&
           (other->in_use || !is_idle(other));
}

// The null stream and the blocking streams of its device wait for each other.
static void order_with_null_stream(struct stream *stream) {
    struct stream *null_stream = stream->device->null_stream;
    if (stream == null_stream) {
        for (struct stream *other = streams; other; other = other->next)
            if (holds_back(other, stream))
                submit_wait(stream, end_of(other));
    } else if (stream->blocking && null_stream) {
        submit_wait(stream, end_of(null_stream));
    }
}

struct marker submit(struct stream *stream, struct command *command) {
    order_with_null_stream(stream);
    order_within_queue(stream);
    return append(stream, command);
}

hipError_t submit_and_wait(struct stream *stream, struct command *command) {
    order_with_null_stream(stream);
    order_within_queue(stream);
    if (!is_idle(stream) || stream->fault)
        return wait_for_marker(append(stream, command));
    pthread_mutex_unlock(&hip_lock);
    hipError_t result = command->run(command, stream);
    free(command);
    pthread_mutex_lock(&hip_lock);
    return result;
}

// Waits for the streams of one device, or of all. Returns the first fault of a stream that still exists.
static hipError_t wait_for_streams(const struct device *device) {
    hipError_t result = hipSuccess;
    for (struct stream *stream = streams; stream; stream = stream->next) {
        if (device && stream->device != device)
            continue;
        hipError_t fault = wait_for_marker(end_of(stream));
        result = result ?: stream->in_use ? fault : hipSuccess;
    }
    return result;
}

void wait_for_all_streams(void) { wait_for_streams(NULL); }

void reset_streams(struct device *device) {
    wait_for_all_streams();
    for (struct stream *stream = streams; stream; stream = stream->next)
        if (stream->device == device)
            destroy_stream(stream);
    device->null_stream = NULL;
}

// Reports a fault for the last time, so that a caller can recover without losing the device's memory.
HIP_FUNCTION(hipDeviceSynchronize, (void), ()) {
    hipError_t fault = wait_for_streams(current_device());
    for (struct stream *stream = streams; fault && stream; stream = stream->next)
        if (stream->device == current_device() && is_idle(stream))
            stream->fault = hipSuccess;
    return fault;
}

HIP_FUNCTION(hipDeviceGetStreamPriorityRange, (int *least, int *greatest), (least, greatest)) {
    if (least)
        *least = LOWEST_PRIORITY;
    if (greatest)
        *greatest = HIGHEST_PRIORITY;
    return hipSuccess;
}

HIP_FUNCTION(hipStreamCreateWithPriority, (struct stream * *stream, unsigned flags, int priority),
             (stream, flags, priority)) {
    REQUIRE(stream && flags <= NON_BLOCKING, hipErrorInvalidValue);
    *stream = create_stream(flags != NON_BLOCKING, priority);
    return hipSuccess;
}

HIP_FUNCTION(hipStreamDestroy, (struct stream * stream), (stream)) {
    REQUIRE(stream > PER_THREAD_HANDLE, hipErrorInvalidHandle);
    TRY(find_stream(&stream));
    destroy_stream(stream);
    return hipSuccess;
}

HIP_FUNCTION(hipStreamQuery, (struct stream * stream), (stream)) {
    TRY(find_stream(&stream));
    for (struct stream *other = streams; other; other = other->next)
        if (holds_back(other, stream))
            TRY(query_marker(end_of(other)));
    return query_marker(end_of(stream));
}

HIP_FUNCTION(hipStreamSynchronize, (struct stream * stream), (stream)) {
    TRY(find_stream(&stream));
    if (stream == stream->device->null_stream)
        order_with_null_stream(stream);
    return wait_for_marker(end_of(stream));
}

typedef void host_function(void *data);
typedef void stream_callback(struct stream *stream, hipError_t status, void *data);

struct host_command {
    struct command command;
    host_function *function;
    stream_callback *callback;
    struct stream *handle;
    void *data;
};

static hipError_t run_on_host(struct command *command, struct stream *stream) {
    struct host_command *call = (struct host_command *)command;
    if (call->function)
        call->function(call->data);
    else
        call->callback(call->handle, stream->fault, call->data);
    return hipSuccess;
}

static hipError_t submit_to_host(struct host_command call) {
    struct stream *stream = call.handle;
    REQUIRE(call.function || call.callback, hipErrorInvalidValue);
    TRY(find_stream(&stream));
    call.command = (struct command){run_on_host, .survives = true};
    submit(stream, memcpy(allocate(sizeof call), &call, sizeof call));
    return hipSuccess;
}

HIP_FUNCTION(hipLaunchHostFunc, (struct stream * stream, host_function *function, void *data),
             (stream, function, data)) {
    return submit_to_host((struct host_command){.function = function, .handle = stream, .data = data});
}

HIP_FUNCTION(hipStreamAddCallback,
             (struct stream * stream, stream_callback *callback, void *data, unsigned flags),
             (stream, callback, data, flags)) {
    REQUIRE(!flags, hipErrorInvalidValue);
    return submit_to_host((struct host_command){.callback = callback, .handle = stream, .data = data});
}
