// Each request has a connection of its own. Threads then compile side by side, and there is no descriptor
// for a fork to share or for the program to close.
#include "daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../common/environment.h"
#include "../core/log.h"

enum { PROTOCOL_VERSION = 2, MAX_REPLY_BYTES = 1 << 30 };
// A daemon that is being replaced hangs up, and may then be away for a while.
enum { ATTEMPTS = 20, PAUSE_MICROSECONDS = 10000, MAX_ABSENCE_MICROSECONDS = 30000000 };
// After a second the daemon is asked for signs of life, which it then gives every second.
enum { SECONDS_BEFORE_HELP = 4, SECONDS_AFTER_HELP = 3, SECONDS_WITHOUT_HELP = 45 };
enum { REQUEST_PING = 7, REPLY_ALIVE = 8 };

#define SERVICE_SOCKET "redwarp/daemon.sock"

struct frame_header {
    char magic[4];
    uint16_t version, kind_or_status;
    uint64_t length;
};

struct link {
    int socket;
    bool has_pinged;
    enum { LINK_SOUND, LINK_PASSED_OVER, LINK_SILENT } state;
};

static pthread_mutex_t address_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_un address = {.sun_family = AF_UNIX};

static void set_address(const char *path) {
    if (path && strlen(path) < sizeof address.sun_path)
        strcpy(address.sun_path, path);
}

// The program's environment, less what could break the daemon's Python.
static char **clean_environment(void) {
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept), **next = kept;
    for (size_t i = 0; kept && i < count; i++)
        if (strncmp(environ[i], "LD_", 3) && strncmp(environ[i], "PYTHON", 6))
            *next++ = environ[i];
    return kept;
}

static int spawn_starter(pid_t *child, int output) {
    char *python = environment_get(ENV_PYTHON);
    char *by_python[] = {python, "-E", "-P", "-m", "redwarp.daemon.start", NULL};
    char *by_command[] = {"redwarp", "daemon", "start", "--print-socket", NULL};
    char **command = python && *python ? by_python : by_command;
    SCOPED char **environment = clean_environment();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int error = posix_spawnp(child, command[0], &actions, &attributes, command, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

// Runs the command that makes sure of a daemon, and takes the socket's path from its output.
static bool start_daemon(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    pid_t child;
    int error = spawn_starter(&child, ends[1]);
    close(ends[1]);
    SCOPED_BUFFER(path);
    char c;
    while (!error && TEMP_FAILURE_RETRY(read(ends[0], &c, 1)) == 1 && c != '\n')
        buffer_add(&path, &c, 1);
    close(ends[0]);
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    set_address(path.data);
    return path.size;
}

static int try_to_connect(const struct sockaddr_un *to) {
    int connection = to->sun_path[0] ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    // Connecting waits only while the queue is full, as it becomes when nobody accepts.
    struct timeval patience = {.tv_sec = 10};
    if (connection >= 0)
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connection >= 0 && TEMP_FAILURE_RETRY(connect(connection, (void *)to, sizeof *to))) {
        close(connection);
        return -1;
    }
    return connection;
}

// The system's, then the user's. Under `redwarp run` the starter makes that choice.
static int connect_to_service(void) {
    const char *folders[] = {"/run", environment_get(ENV_XDG_RUNTIME_DIR)};
    if (environment_has(ENV_PYTHON) || environment_has(ENV_CACHE_DIR))
        return -1;
    int connection = -1;
    for (size_t i = 0; i < COUNT(folders) && connection < 0; i++) {
        struct sockaddr_un service = {.sun_family = AF_UNIX};
        size_t room = sizeof service.sun_path;
        if (folders[i] && *folders[i] == '/' &&
            (size_t)snprintf(service.sun_path, room, "%s/" SERVICE_SOCKET, folders[i]) < room)
            connection = try_to_connect(&service);
    }
    return connection;
}

static int connect_to_daemon(void) {
    static bool has_had_daemon;
    pthread_mutex_lock(&address_lock);
    if (!address.sun_path[0])
        set_address(environment_get(ENV_SOCKET));
    int connection;
    for (useconds_t waited = 0, pause = PAUSE_MICROSECONDS;; waited += pause, pause += pause / 2) {
        if ((connection = try_to_connect(&address)) >= 0 || (connection = connect_to_service()) >= 0)
            break;
        has_had_daemon |= start_daemon();
        if ((connection = try_to_connect(&address)) >= 0 || !has_had_daemon ||
            waited > MAX_ABSENCE_MICROSECONDS)
            break;
        usleep(pause);
    }
    has_had_daemon = connection >= 0;
    pthread_mutex_unlock(&address_lock);
    return connection;
}

static struct frame_header header_of(int kind, size_t length) {
    return (struct frame_header){{'R', 'W', 'R', 'P'}, PROTOCOL_VERSION, kind, length};
}

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000ll + now.tv_nsec / 1000000;
}

// The program's signals, such as a profiler's, neither shorten the wait nor start it again.
static bool is_ready_within(struct link *link, short event, int seconds) {
    struct pollfd waited = {link->socket, event, 0};
    for (; seconds > 0; seconds--) {
        int64_t end = milliseconds() + 1000;
        for (int64_t left; (left = end - milliseconds()) > 0;)
            if (poll(&waited, 1, left) > 0)
                return true;
        struct frame_header ping = header_of(REQUEST_PING, 0);
        if (event == POLLIN && !link->has_pinged)
            link->has_pinged = send(link->socket, &ping, sizeof ping, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
    }
    return false;
}

// False when the daemon is suspended or stuck. The starter resumes it, or else provides another.
static bool wait_for(struct link *link, short event) {
    if (is_ready_within(link, event, SECONDS_BEFORE_HELP))
        return true;
    pthread_mutex_lock(&address_lock);
    bool has_help = start_daemon();
    pthread_mutex_unlock(&address_lock);
    if (!has_help)
        say_once("the daemon does not answer, so this waits up to %d s for it", SECONDS_WITHOUT_HELP);
    if (is_ready_within(link, event, has_help ? SECONDS_AFTER_HELP : SECONDS_WITHOUT_HELP))
        return true;
    link->state = has_help ? LINK_PASSED_OVER : LINK_SILENT;
    return false;
}

static bool send_all(struct link *link, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(link->socket, (char *)data + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent > 0)
            done += sent;
        else if (errno != EAGAIN || !wait_for(link, POLLOUT))
            return false;
    }
    return true;
}

static bool receive_all(struct link *link, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(link->socket, (char *)data + done, size - done, MSG_DONTWAIT);
        if (received > 0)
            done += received;
        else if (!received || errno != EAGAIN || !wait_for(link, POLLIN))
            return false;
    }
    return true;
}

// Gives the reply's status, or -1 when no whole reply came.
static int exchange(struct link *link, int kind, const struct buffer *request, struct buffer *reply) {
    struct frame_header header = header_of(kind, request->size);
    // A daemon that refuses a request may answer and hang up before it has read it all.
    if (!send_all(link, &header, sizeof header) || !send_all(link, request->data, request->size))
        shutdown(link->socket, SHUT_WR);
    do {
        if (link->state || !receive_all(link, &header, sizeof header) || memcmp(header.magic, "RWRP", 4))
            return -1;
    } while (header.kind_or_status == REPLY_ALIVE);
    buffer_free(reply);
    char *body = header.length <= MAX_REPLY_BYTES ? buffer_extend(reply, header.length) : NULL;
    return body && receive_all(link, body, header.length) ? header.kind_or_status : -1;
}

static enum reply_status complain(struct buffer *reply, enum reply_status status, const char *text) {
    buffer_free(reply);
    buffer_print(reply, "%s", text);
    return status;
}

enum reply_status daemon_ask(enum request_kind kind, const struct buffer *request, struct buffer *reply) {
    if (request->failed)
        return complain(reply, REPLY_FAILURE, "out of memory");
    int status = -1;
    for (int attempt = 0; attempt < ATTEMPTS && status < 0; attempt++) {
        if (attempt > 1)
            usleep(attempt * PAUSE_MICROSECONDS);
        struct link link = {.socket = connect_to_daemon()};
        if (link.socket < 0)
            return complain(reply, REPLY_FAILURE,
                            "the daemon could not be started: try `redwarp daemon start`");
        status = exchange(&link, kind, request, reply);
        close(link.socket);
        if (link.state == LINK_SILENT)
            return complain(reply, REPLY_FAILURE,
                            "the daemon does not answer: `redwarp daemon stop` ends it");
    }
    if (status < 0)
        return complain(reply, REPLY_FAILURE, "the daemon keeps hanging up without an answer");
    if (status == REPLY_DONE)
        return REPLY_DONE;
    struct reader body = {reply->data, reply->size, false};
    SCOPED char *text = read_text(&body);
    return complain(reply, MIN(status, REPLY_FAILURE), text ? text : "the daemon's answer is malformed");
}

CUresult error_of_reply(enum reply_status status) {
    static const CUresult errors[] = {
        [REPLY_DONE] = CUDA_SUCCESS,
        [REPLY_UNKNOWN_MODULE] = CUDA_ERROR_UNKNOWN,
        [REPLY_DAMAGED_IMAGE] = CUDA_ERROR_INVALID_IMAGE,
        [REPLY_NOTHING_TRANSLATABLE] = CUDA_ERROR_NO_BINARY_FOR_GPU,
        [REPLY_INVALID_PTX] = CUDA_ERROR_INVALID_PTX,
        [REPLY_REFUSED] = CUDA_ERROR_NO_BINARY_FOR_GPU,
        [REPLY_FAILURE] = CUDA_ERROR_UNKNOWN,
    };
    return errors[status];
}
