// AQL queues. A doorbell is a plain store that nothing can catch, so each queue has a thread that polls.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kfd.h"
#include "wave/address_map.h"

#define MAX_QUEUES 1024
#define DOORBELL_BYTES 8
#define LONGEST_NAP_MICROSECONDS 1000

enum { QUEUE_AQL = 2 };
enum { PACKET_VENDOR, PACKET_INVALID, PACKET_DISPATCH, PACKET_BARRIER_AND, PACKET_BARRIER_OR = 5 };
enum { VENDOR_COMMANDS = 1, VENDOR_BARRIER_ON_VALUE = 2 };
enum { EQUAL, UNEQUAL, LESS, AT_LEAST };

// Places in ROCm's amd_queue_t, and what its error signal may say.
enum { WRITE_INDEX_OFFSET = 56, ERROR_SIGNAL_OFFSET = 192 };
enum : u32 { ERROR_BAD_PACKET = 0x20, ERROR_INSTRUCTION = 0x40000000, ERROR_TRAP = 0x80000000 };

union packet {
    struct {
        _Atomic u16 header;
        u16 vendor_format;
        u64 dependencies[6]; // a barrier has five
        u64 completion_signal;
    };
    struct {
        u64 start, signal;
        i64 value, mask;
        u32 condition;
    } on_value;
    struct dispatch_packet dispatch;
};

struct signal {
    u64 kind;
    _Atomic i64 value;
    u64 mailbox;
    u32 event_id;
    u64 start_ticks, end_ticks;
};

struct queue {
    int device;
    u64 address, ring_address, slots;
    union packet *ring;
    _Atomic u64 *write_index, *read_index;
    atomic_bool stopping, stopped;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue *queues[MAX_QUEUES];
static struct code_cache *code_caches[MAX_DEVICES];
static u64 doorbell_pages[MAX_DEVICES];

// Sleeps a little longer each time. False once the queue is being destroyed.
static bool nap(const struct queue *queue, unsigned *naps) {
    ++*naps;
    usleep(MIN(*naps * 4, LONGEST_NAP_MICROSECONDS));
    return !queue->stopping;
}

static struct signal *signal_at(u64 handle) {
    return handle ? host_pointer(handle, sizeof(struct signal)) : NULL;
}

// As soon as its value changes, the signal may be destroyed, so the event is read first.
static void add_to_signal(struct signal *signal, i64 amount) {
    u32 event_id = signal->mailbox ? signal->event_id : 0;
    signal->value += amount;
    if (event_id)
        signal_event(event_id);
}

static bool report_error(const struct queue *queue, u32 error) {
    u64 *handle = host_pointer(queue->address + ERROR_SIGNAL_OFFSET, sizeof *handle);
    struct signal *signal = handle ? signal_at(*handle) : NULL;
    if (signal)
        add_to_signal(signal, error - signal->value);
    return false;
}

static struct code_cache *current_code(int device) {
    pthread_mutex_lock(&lock);
    code_caches[device] = code_caches[device] ?: new_code_cache(settings.devices[device]);
    struct code_cache *code = retain_code_cache(code_caches[device]);
    pthread_mutex_unlock(&lock);
    return code;
}

// ROCm sends commands only to flush the caches after it has loaded code.
static bool forget_code(int device) {
    pthread_mutex_lock(&lock);
    if (code_caches[device])
        release_code_cache(code_caches[device]);
    code_caches[device] = NULL;
    pthread_mutex_unlock(&lock);
    return true;
}

static bool run_dispatch(struct queue *queue, const union packet *packet, u64 index) {
    char name[40];
    snprintf(name, sizeof name, "at %#lx", packet->dispatch.descriptor);
    struct launch launch = {
        .target = settings.devices[queue->device],
        .code = current_code(queue->device),
        .kernel_name = name,
        .packet = packet->dispatch,
        .packet_address = queue->ring_address + index % queue->slots * sizeof *packet,
        .queue_address = queue->address,
        .id = index,
        .cancelled = &queue->stopping,
    };
    struct fault fault = run_kernel(&launch);
    release_code_cache(launch.code);
    if (fault.kind == FAULT_ADDRESS)
        signal_memory_fault(FIRST_GPU_ID + queue->device, fault.address);
    else if (fault.kind)
        report_error(queue, fault.kind == FAULT_INSTRUCTION ? ERROR_INSTRUCTION : ERROR_TRAP);
    return !fault.kind && !queue->stopping;
}

static bool pass_barrier(const struct queue *queue, const union packet *packet, bool wants_all) {
    for (unsigned naps = 0;;) {
        unsigned reached = 0, pending = 0;
        for (int i = 0; i < 5; i++) {
            const struct signal *signal = signal_at(packet->dependencies[i]);
            if (signal)
                signal->value ? pending++ : reached++;
        }
        if (!pending || (reached && !wants_all))
            return true;
        if (!nap(queue, &naps))
            return false;
    }
}

// HIP uses it on CDNA.
static bool pass_barrier_on_value(const struct queue *queue, const union packet *packet) {
    const struct signal *signal = signal_at(packet->on_value.signal);
    for (unsigned naps = 0; signal;) {
        i64 seen = signal->value & packet->on_value.mask, value = packet->on_value.value;
        const bool holds[] = {[EQUAL] = seen == value,
                              [UNEQUAL] = seen != value,
                              [LESS] = seen < value,
                              [AT_LEAST] = seen >= value};
        if (holds[packet->on_value.condition % COUNT(holds)])
            break;
        if (!nap(queue, &naps))
            return false;
    }
    return true;
}

// On gfx8, ROCm writes its commands into the slot itself. They start with a PM4 header of type 3.
static bool holds_bare_commands(const struct queue *queue, const union packet *packet) {
    return settings.devices[queue->device]->major == 8 && (u8)packet->header == PACKET_VENDOR &&
           field(packet->vendor_format, 14, 2) == 3;
}

// False when the queue must halt.
static bool run_packet(struct queue *queue, const union packet *packet, u64 index) {
    switch ((u8)packet->header) {
    case PACKET_DISPATCH: return run_dispatch(queue, packet, index);
    case PACKET_BARRIER_AND: return pass_barrier(queue, packet, true);
    case PACKET_BARRIER_OR: return pass_barrier(queue, packet, false);
    case PACKET_VENDOR:
        if (packet->vendor_format == VENDOR_COMMANDS || holds_bare_commands(queue, packet))
            return forget_code(queue->device);
        if (packet->vendor_format == VENDOR_BARRIER_ON_VALUE)
            return pass_barrier_on_value(queue, packet);
        [[fallthrough]];
    default:
        report("the software GPU does not know AQL packets of type %u", (u8)packet->header);
        return report_error(queue, ERROR_BAD_PACKET);
    }
}

static bool serve_packet(struct queue *queue) {
    u64 index = *queue->read_index;
    union packet *packet = &queue->ring[index % queue->slots];
    // The write index moves before the packet is complete. Its header is written last.
    for (unsigned naps = 0; *queue->write_index <= index || (u8)packet->header == PACKET_INVALID;)
        if (!nap(queue, &naps))
            return false;
    u64 started = nanoseconds_now();
    if (!run_packet(queue, packet, index))
        return false;
    struct signal *done = holds_bare_commands(queue, packet) ? NULL : signal_at(packet->completion_signal);
    packet->header = PACKET_INVALID;
    *queue->read_index = index + 1;
    if (done) {
        done->start_ticks = started / NANOSECONDS_PER_TICK;
        done->end_ticks = nanoseconds_now() / NANOSECONDS_PER_TICK;
        add_to_signal(done, -1);
    }
    return true;
}

static void *serve_queue(void *argument) {
    struct queue *queue = argument;
    while (!queue->stopping && serve_packet(queue)) {
    }
    queue->stopped = true;
    return NULL;
}

int create_queue(void *arguments) {
    struct {
        u64 ring, write_index, read_index, doorbell_offset;
        u32 ring_bytes, gpu_id, type, percentage, priority, id;
    } *request = arguments;
    struct queue draft = {
        .device = device_with_id(request->gpu_id),
        .address = request->write_index - WRITE_INDEX_OFFSET,
        .ring_address = request->ring,
        .slots = request->ring_bytes / sizeof(union packet),
        .ring = host_pointer(request->ring, request->ring_bytes),
        .write_index = host_pointer(request->write_index, sizeof(u64)),
        .read_index = host_pointer(request->read_index, sizeof(u64)),
    };
    // Refused a DMA engine, ROCm copies with a kernel.
    if (request->type != QUEUE_AQL || draft.device < 0 || !draft.slots)
        return EINVAL;
    if (!draft.ring || !draft.write_index || !draft.read_index)
        return EFAULT;
    if (settings.devices[draft.device]->major == 8) // its ring is mapped twice, end to end
        draft.slots = MAX(1, draft.slots / 2);
    struct queue *queue = memcpy(allocate(sizeof draft), &draft, sizeof draft);
    pthread_mutex_lock(&lock);
    u32 id = 0;
    while (id < MAX_QUEUES && queues[id])
        id++;
    bool started = id < MAX_QUEUES && start_thread(serve_queue, queue);
    if (started) {
        u64 *doorbells = &doorbell_pages[queue->device];
        *doorbells = *doorbells ?: take_file_range(MAX_QUEUES * DOORBELL_BYTES);
        queues[id] = queue;
        request->id = id;
        request->doorbell_offset = *doorbells + id * DOORBELL_BYTES;
    }
    pthread_mutex_unlock(&lock);
    if (!started)
        free(queue);
    return started ? 0 : ENOMEM;
}

int destroy_queue(void *arguments) {
    u32 id = *(u32 *)arguments;
    pthread_mutex_lock(&lock);
    struct queue *queue = id < MAX_QUEUES ? queues[id] : NULL;
    if (queue)
        queues[id] = NULL;
    pthread_mutex_unlock(&lock);
    if (!queue)
        return EINVAL;
    queue->stopping = true;
    while (!queue->stopped)
        usleep(100);
    free(queue);
    return 0;
}
