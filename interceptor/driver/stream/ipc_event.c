// An interprocess event is a page of shared memory that numbers its records. A handle names the page by
// its owner's descriptor, so only a process that may inspect the owner can open it.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../api/entry_points.h"
#include "hold.h"
#include "../memory/ipc.h"
#include "../core/log.h"

enum { HANDLE_VERSION = 0x31657772, POLL_MICROSECONDS = 50 };
enum { CLOSE_ON_EXEC = 1 };  // MFD_CLOEXEC, which the oldest C library lacks.

struct ledger {
    _Atomic uint64_t recorded, ended;
    _Atomic pid_t recorder;
};

struct shared_event {
    struct ledger *ledger;
    int descriptor;
    atomic_uint users;  // The event, and the records and waits that streams have yet to reach.
};

union event_handle {
    CUipcEventHandle opaque;
    struct {
        uint32_t version;
        pid_t owner;
        int descriptor;
        uint64_t device, inode;  // The descriptor may since have been closed and used again.
    };
};

static CUresult attach(struct event *event, int descriptor) {
    void *page = mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (page != MAP_FAILED)
        event->shared = duplicate(&(struct shared_event){page, descriptor, 1}, sizeof *event->shared);
    if (event->shared)
        return CUDA_SUCCESS;
    if (page != MAP_FAILED)
        munmap(page, sizeof(struct ledger));
    close(descriptor);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult event_share(struct event *event) {
    int descriptor = syscall(SYS_memfd_create, "redwarp-event", CLOSE_ON_EXEC);
    REQUIRE_OR(descriptor >= 0, CUDA_ERROR_OPERATING_SYSTEM);
    if (ftruncate(descriptor, sizeof(struct ledger)) == 0)
        return attach(event, descriptor);
    close(descriptor);
    return CUDA_ERROR_OPERATING_SYSTEM;
}

static void let_go(struct shared_event *shared) {
    if (--shared->users)
        return;
    munmap(shared->ledger, sizeof *shared->ledger);
    close(shared->descriptor);
    free(shared);
}

void event_unshare(struct event *event) {
    if (event->shared)
        let_go(event->shared);
}

struct record {
    struct shared_event *shared;
    uint64_t number;
    pid_t recorder;
};

static void note_end(void *data) {
    SCOPED struct record *record = data;
    struct ledger *ledger = record->shared->ledger;
    uint64_t ended = ledger->ended;
    while (ended < record->number && !atomic_compare_exchange_weak(&ledger->ended, &ended, record->number))
        continue;
    let_go(record->shared);
}

CUresult event_announce(struct event *event, struct stream *stream) {
    if (!event->shared)
        return CUDA_SUCCESS;
    struct ledger *ledger = event->shared->ledger;
    struct record *record = malloc(sizeof *record);
    REQUIRE_MEMORY(record);
    // The records of one event end in order, so that its own HIP event covers them all.
    CUresult result = event->recorded ? HIP(StreamWaitEvent, stream->hip, event->hip, 0) : CUDA_SUCCESS;
    ledger->recorder = getpid();
    event->shared->users++;
    *record = (struct record){event->shared, ++ledger->recorded};
    if (!result)
        result = HIP(LaunchHostFunc, stream->hip, note_end, record);
    if (result)
        note_end(record);
    return result;
}

static struct record latest_record(struct shared_event *shared) {
    uint64_t number = shared->ledger->recorded;
    return (struct record){shared, number, shared->ledger->recorder};
}

// kill(2) would take a process that has ended for running, until its parent reaps it.
static bool is_running(pid_t process) {
    char path[32], status[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno != ENOENT;
    const char *after_name = read(file, status, sizeof status - 1) > 0 ? strrchr(status, ')') : NULL;
    close(file);
    return after_name && strncmp(after_name, ") Z", 3);
}

static CUresult query_record(const struct record *record) {
    const struct ledger *ledger = record->shared->ledger;
    if (record->recorder == getpid() || ledger->ended >= record->number)
        return CUDA_SUCCESS;
    if (is_running(record->recorder))
        return CUDA_ERROR_NOT_READY;
    return ledger->ended >= record->number ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult await_record(const struct record *record) {
    CUresult state;
    while ((state = query_record(record)) == CUDA_ERROR_NOT_READY)
        usleep(POLL_MICROSECONDS);
    return state;
}

CUresult event_poll_others(struct event *event, bool wait) {
    if (!event->shared)
        return CUDA_SUCCESS;
    struct record record = latest_record(event->shared);
    return wait ? UNLOCKED(await_record(&record)) : query_record(&record);
}

static CUresult await_for_stream(void *data) {
    SCOPED struct record *record = data;
    CUresult result = await_record(record);
    if (result)
        say_once("a stream waited for an event of process %d, which ended before it", record->recorder);
    let_go(record->shared);
    return result;
}

CUresult event_hold_for_others(struct event *event, struct stream *stream) {
    if (!event->shared)
        return CUDA_SUCCESS;
    struct record latest = latest_record(event->shared), *record;
    CUresult result = query_record(&latest);
    if (result != CUDA_ERROR_NOT_READY)
        return result;
    REQUIRE_MEMORY(record = duplicate(&latest, sizeof latest));
    event->shared->users++;
    if ((result = stream_hold(stream, await_for_stream, record))) {
        let_go(event->shared);
        free(record);
    }
    return result;
}

CUresult api_cuIpcGetEventHandle(CUipcEventHandle *result, CUevent handle) {
    const struct event *event = handle_find(handle, KIND_EVENT);
    REQUIRE(result);
    struct stat file;
    REQUIRE_OR(event && event->shared && fstat(event->shared->descriptor, &file) == 0,
               CUDA_ERROR_INVALID_HANDLE);
    union event_handle made = {0};
    made.version = HANDLE_VERSION, made.owner = getpid(), made.descriptor = event->shared->descriptor;
    made.device = file.st_dev, made.inode = file.st_ino;
    *result = made.opaque;
    return CUDA_SUCCESS;
}

CUresult api_cuIpcOpenEventHandle(CUevent *result, CUipcEventHandle opaque) {
    union event_handle given = {opaque};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", given.owner, given.descriptor);
    struct stat file;
    REQUIRE_OR(given.version == HANDLE_VERSION && stat(path, &file) == 0 && file.st_dev == given.device &&
                   file.st_ino == given.inode && file.st_size == sizeof(struct ledger),
               CUDA_ERROR_INVALID_HANDLE);
    TRY(api_cuEventCreate(result, CU_EVENT_DISABLE_TIMING));
    struct event *event = handle_find(*result, KIND_EVENT);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    CUresult error = descriptor < 0 ? CUDA_ERROR_OPERATING_SYSTEM : attach(event, descriptor);
    if (error)
        event_destroy(event);
    return error;
}
