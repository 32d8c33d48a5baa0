// An interprocess event is a page of shared memory that numbers its records. A handle names the page by
// its owner's descriptor, so only a process that may inspect the owner can open it.
#include "shared_event.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../core/lock.h"
#include "../core/log.h"
#include "hold.h"

enum { HANDLE_VERSION = 0x31657772, POLL_MICROSECONDS = 50, PATH_BYTES = 64 };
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

static CUresult attach(struct shared_event **shared, int descriptor) {
    void *page = mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    *shared =
        page == MAP_FAILED ? NULL : duplicate(&(struct shared_event){page, descriptor, 1}, sizeof **shared);
    if (*shared)
        return CUDA_SUCCESS;
    if (page != MAP_FAILED)
        munmap(page, sizeof(struct ledger));
    close(descriptor);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult shared_event_new(struct shared_event **shared) {
    int descriptor = syscall(SYS_memfd_create, "redwarp-event", CLOSE_ON_EXEC);
    REQUIRE_OR(descriptor >= 0, CUDA_ERROR_OPERATING_SYSTEM);
    if (ftruncate(descriptor, sizeof(struct ledger)) == 0)
        return attach(shared, descriptor);
    close(descriptor);
    return CUDA_ERROR_OPERATING_SYSTEM;
}

void shared_event_release(struct shared_event *shared) {
    if (--shared->users)
        return;
    munmap(shared->ledger, sizeof *shared->ledger);
    close(shared->descriptor);
    free(shared);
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
    shared_event_release(record->shared);
}

CUresult shared_event_announce(struct shared_event *shared, hipEvent_t previous, struct stream *stream) {
    if (!shared)
        return CUDA_SUCCESS;
    struct ledger *ledger = shared->ledger;
    struct record *record = malloc(sizeof *record);
    REQUIRE_MEMORY(record);
    // The records of one event end in order, so that its own HIP event covers them all.
    CUresult result = previous ? HIP(StreamWaitEvent, stream->hip, previous, 0) : CUDA_SUCCESS;
    ledger->recorder = getpid();
    shared->users++;
    *record = (struct record){shared, ++ledger->recorded};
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

CUresult shared_event_poll(struct shared_event *shared, bool wait) {
    if (!shared)
        return CUDA_SUCCESS;
    struct record record = latest_record(shared);
    return wait ? UNLOCKED(await_record(&record)) : query_record(&record);
}

static CUresult await_for_stream(void *data) {
    SCOPED struct record *record = data;
    CUresult result = await_record(record);
    if (result)
        say_once("a stream waited for an event of process %d, which ended before it", record->recorder);
    shared_event_release(record->shared);
    return result;
}

CUresult shared_event_hold(struct shared_event *shared, struct stream *stream) {
    if (!shared)
        return CUDA_SUCCESS;
    struct record latest = latest_record(shared), *record;
    CUresult result = query_record(&latest);
    if (result != CUDA_ERROR_NOT_READY)
        return result;
    REQUIRE_MEMORY(record = duplicate(&latest, sizeof latest));
    shared->users++;
    if ((result = stream_hold(stream, await_for_stream, record))) {
        shared_event_release(shared);
        free(record);
    }
    return result;
}

CUresult shared_event_export(const struct shared_event *shared, CUipcEventHandle *handle) {
    struct stat file;
    REQUIRE_OR(fstat(shared->descriptor, &file) == 0, CUDA_ERROR_INVALID_HANDLE);
    union event_handle made = {0};
    made.version = HANDLE_VERSION, made.owner = getpid(), made.descriptor = shared->descriptor;
    made.device = file.st_dev, made.inode = file.st_ino;
    *handle = made.opaque;
    return CUDA_SUCCESS;
}

static const char *path_of(union event_handle given, char path[PATH_BYTES]) {
    snprintf(path, PATH_BYTES, "/proc/%d/fd/%d", given.owner, given.descriptor);
    return path;
}

bool shared_event_exists(CUipcEventHandle handle) {
    union event_handle given = {handle};
    char path[PATH_BYTES];
    struct stat file;
    return given.version == HANDLE_VERSION && stat(path_of(given, path), &file) == 0 &&
           file.st_dev == given.device && file.st_ino == given.inode && file.st_size == sizeof(struct ledger);
}

CUresult shared_event_open(CUipcEventHandle handle, struct shared_event **shared) {
    char path[PATH_BYTES];
    int descriptor = open(path_of((union event_handle){handle}, path), O_RDWR | O_CLOEXEC);
    return descriptor < 0 ? CUDA_ERROR_OPERATING_SYSTEM : attach(shared, descriptor);
}
