#include "meeting.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORMAT "redwarp nccl 2"  // Another layout of the id or of the meeting must get another.

// Two processes that agree on this can find each other by their numbers.
struct machine {
    char boot[40];
    uint64_t process_namespace;
};

struct id {
    char format[16];
    struct machine machine;
    int process, file;
    char name[48];  // Of the file. It is random, since the two numbers may be used again.
};
static_assert(sizeof(struct id) <= sizeof(ncclUniqueId));

static void futex(atomic_uint *word, int operation, unsigned value, const struct timespec *limit) {
    syscall(SYS_futex, word, operation, value, limit, NULL, 0);
}

void doze(atomic_uint *word, unsigned value) {
    futex(word, FUTEX_WAIT, value, &(struct timespec){.tv_nsec = 100'000'000});
}

void wake_all(atomic_uint *word) {
    futex(word, FUTEX_WAKE, INT32_MAX, NULL);
}

bool is_alive(sign_of_life *life) {
    int answer = pthread_mutex_trylock(life);
    if (answer == EOWNERDEAD)
        pthread_mutex_consistent(life);
    if (answer == EOWNERDEAD || !answer)
        pthread_mutex_unlock(life);
    return answer == EBUSY;
}

static struct machine this_machine(void) {
    struct machine machine = {};
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        read(file, machine.boot, sizeof machine.boot);
        close(file);
    }
    struct stat facts;
    machine.process_namespace = stat("/proc/self/ns/pid", &facts) ? 0 : facts.st_ino;
    return machine;
}

struct meeting *meeting_map(int file, size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_DONTFORK);
    return memory;
}

void meeting_conclude(struct meeting *meeting, enum outcome outcome) {
    atomic_compare_exchange_strong(&meeting->outcome, &(unsigned){GATHERING}, outcome);
    wake_all(&meeting->outcome);
}

struct offer {
    struct meeting *meeting;
    int file;
};

static void end_offer(struct offer *offer) {
    if (offer->meeting)
        munmap(offer->meeting, sizeof *offer->meeting);
    if (offer->file >= 0)
        close(offer->file);
    free(offer);
}

static void *host(void *argument) {
    struct meeting *meeting = ((struct offer *)argument)->meeting;
    pthread_mutex_lock(&meeting->host);
    meeting->is_hosted = true;
    wake_all(&meeting->is_hosted);
    while (meeting->outcome == GATHERING)
        futex(&meeting->outcome, FUTEX_WAIT, GATHERING, NULL);
    pthread_mutex_unlock(&meeting->host);
    end_offer(argument);
    return NULL;
}

static ncclResult_t make_offer(struct offer *offer, struct id *id) {
    uint64_t token[2] = {};
    syscall(SYS_getrandom, token, sizeof token, 0);
    snprintf(id->name, sizeof id->name, "redwarp-nccl-%016lx%016lx", token[0], token[1]);
    int file = id->file = offer->file = syscall(SYS_memfd_create, id->name, MFD_CLOEXEC);
    if (file < 0 || fchmod(file, S_IRUSR | S_IWUSR) || ftruncate(file, sizeof *offer->meeting) ||
        !(offer->meeting = meeting_map(file, sizeof *offer->meeting)))
        return complain(SYSTEM_ERROR, "NCCL cannot make shared memory: %s", strerror(errno));
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&offer->meeting->host, &robust);
    for (int rank = 0; rank < MOST_RANKS; rank++)
        pthread_mutex_init(&offer->meeting->members[rank].life, &robust);
    return start_thread(host, offer);
}

ncclResult_t meeting_create(ncclUniqueId *result) {
    struct id id = {.format = FORMAT, .machine = this_machine(), .process = getpid()};
    struct offer *offer = calloc(1, sizeof *offer);
    NEED_MEMORY(offer);
    ncclResult_t status = make_offer(offer, &id);
    if (status) {
        end_offer(offer);
        return status;
    }
    while (!offer->meeting->is_hosted)
        doze(&offer->meeting->is_hosted, false);
    *result = (ncclUniqueId){};
    memcpy(result, &id, sizeof id);
    return SUCCESS;
}

static struct id read_id(const ncclUniqueId *given) {
    struct id id;
    memcpy(&id, given, sizeof id);
    id.name[sizeof id.name - 1] = '\0';
    return id;
}

static bool is_on_this_machine(const struct id *id) {
    struct machine here = this_machine();
    return !memcmp(&here, &id->machine, sizeof here);
}

// The file is held by its path alone until it is known to be the right one, since opening another could act.
static int open_offer(const struct id *id) {
    char path[64], wanted[80], found[sizeof wanted] = {};
    snprintf(path, sizeof path, "/proc/%d/fd/%d", id->process, id->file);
    int held = open(path, O_PATH | O_CLOEXEC);
    if (held < 0)
        return -1;
    snprintf(path, sizeof path, "/proc/self/fd/%d", held);
    snprintf(wanted, sizeof wanted, "/memfd:%s (deleted)", id->name);
    struct stat facts;
    bool is_offer = readlink(path, found, sizeof found - 1) > 0 && !strcmp(found, wanted) &&
                    !stat(path, &facts) && facts.st_uid == geteuid();
    errno = ENOENT;
    int file = is_offer ? open(path, O_RDWR | O_CLOEXEC) : -1;
    close(held);
    return file;
}

ncclResult_t meeting_check_id(const ncclUniqueId *given) {
    struct id id = read_id(given);
    if (memcmp(id.format, FORMAT, sizeof FORMAT))
        return complain(INVALID_VALUE,
                        "NCCL expects a unique id from ncclGetUniqueId, of this release of redwarp");
    if (!is_on_this_machine(&id))
        return complain(INVALID_USAGE,
                        "NCCL does not support ranks on several machines or in several "
                        "containers, and this unique id was made in another");
    return SUCCESS;
}

ncclResult_t meeting_open(const ncclUniqueId *given, int *file) {
    struct id id = read_id(given);
    if ((*file = open_offer(&id)) >= 0)
        return SUCCESS;
    if (errno == ENOENT)
        return complain(REMOTE_ERROR,
                        "NCCL's unique id has been used, or the process that made it has ended");
    return complain(SYSTEM_ERROR,
                    "NCCL cannot open the shared memory of process %d, which must be this user's: %s",
                    id.process, strerror(errno));
}

void meeting_withdraw(const ncclUniqueId *given) {
    struct id id = read_id(given);
    int file = is_on_this_machine(&id) ? open_offer(&id) : -1;
    if (file < 0)
        return;
    struct meeting *meeting = meeting_map(file, sizeof *meeting);
    close(file);
    if (meeting) {
        meeting_conclude(meeting, WITHDRAWN);
        munmap(meeting, sizeof *meeting);
    }
}

EXPORT ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    ENTER();
    EXPECT_THAT(id, "a place for the id");
    return meeting_create(id);
}
