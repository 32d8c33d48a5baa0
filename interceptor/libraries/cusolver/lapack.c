#include "lapack.h"

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#define PACKAGE_FILE "scipy_openblas64/lib/libscipy_openblas64_.so"

enum { MOST_ARGUMENTS = 20, WORKSPACES = 3 };
#define FIVE(T) T, T, T, T, T
typedef void (*fortran_routine)(FIVE(const void *), FIVE(const void *), FIVE(const void *),
                                FIVE(const void *));
typedef void (*error_handler)(const char *routine, const int64_t *info, size_t length);

static const char letters[] = {[R_32F] = 's', [R_64F] = 'd', [C_32F] = 'c', [C_64F] = 'z'};
static fortran_routine routines[ROUTINE_COUNT][COUNT(letters)];
const char lapack_markers[5];

// One call at a time

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_ending;
static __thread bool is_inside;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

void lapack_leave(void) {
    is_inside = false;
    pthread_mutex_unlock(&lock);
}

static bool refuse_at_exit(void) {
    say_once("cuSOLVER cannot compute any more, since the process is ending and LAPACK has stopped");
    return false;
}

bool lapack_enter(void) {
    take_lock();
    if (!is_ending)
        return is_inside = true;
    lapack_leave();
    return refuse_at_exit();
}

// OpenBLAS frees its buffers in a destructor, which runs after this one, since it was loaded later. Both run
// after the program's exit handlers and the destructors of its objects, which may still solve.
__attribute__((destructor)) static void stop_at_exit(void) {
    take_lock();
    is_ending = true;
    lapack_leave();
}

// Loading

static error_handler earlier_handler;

// Our calls learn of an error from `info`. The program may use the same file, and keeps its messages.
static void on_error(const char *routine, const int64_t *info, size_t length) {
    if (!is_inside && earlier_handler)
        earlier_handler(routine, info, length);
}

// Without `redwarp run`: beside the installed package, or where `make setup` puts it in a clone.
static char *find_file(void) {
    static const char *const places[] = {"../../..", "../../.venv/lib/python3*/site-packages"};
    const char *chosen = secure_getenv("REDWARP_LAPACK");
    if (chosen && *chosen)
        return strdup(chosen);
    Dl_info self;
    SCOPED char *path = dladdr(letters, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (!path)
        return NULL;
    char folder[2 * PATH_MAX] = "", pattern[3 * PATH_MAX], *end = folder, *file = NULL;
    for (const char *next = dirname(path); *next; *end++ = *next++)
        if (strchr("*?[\\", *next))
            *end++ = '\\';
    for (size_t i = 0; i < COUNT(places) && !file; i++) {
        glob_t found;
        snprintf(pattern, sizeof pattern, "%s/%s/" PACKAGE_FILE, folder, places[i]);
        if (!glob(pattern, 0, NULL, &found))
            file = strdup(found.gl_pathv[0]);
        globfree(&found);
    }
    return file;
}

// Its calls of itself must not reach a BLAS of the program's. A sanitizer aborts at that request.
static void *open_privately(const char *file) {
    int binding = dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") ? 0 : RTLD_DEEPBIND;
    // It starts threads, which must not take the program's signals.
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | binding);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return library;
}

static bool find_routines(void *library) {
#define AS_NAMES(routine, for_real, for_complex) [routine] = {#for_real, #for_complex},
    static const char *const names[][2] = {LAPACK_ROUTINES(AS_NAMES)};
    for (size_t routine = 0; routine < COUNT(names); routine++) {
        for (size_t type = 0; type < COUNT(letters); type++) {
            char symbol[32];
            snprintf(symbol, sizeof symbol, "scipy_%c%s_64_", letters[type],
                     names[routine][is_complex(type)]);
            if (letters[type] && !(routines[routine][type] = dlsym(library, symbol)))
                return false;
        }
    }
    error_handler (*set_handler)(error_handler) = dlsym(library, "scipy_openblas_set_xerbla64_");
    if (set_handler)
        earlier_handler = set_handler(on_error);
    return set_handler;
}

static bool is_loaded;

static void load(void) {
    SCOPED char *file = find_file();
    void *library = file ? open_privately(file) : NULL;
    if (!library || !find_routines(library)) {
        say_once(
            "cuSOLVER needs LAPACK from the Python package scipy-openblas64. Install it beside redwarp, or "
            "name its library in REDWARP_LAPACK (%s)",
            file ? dlerror() : "it was not found");
        return;
    }
    // OpenBLAS stops its threads at a fork. This comes first, and waits for a call.
    pthread_atfork(take_lock, lapack_leave, lapack_leave);
    is_loaded = true;
}

bool lapack_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_ending)
        return refuse_at_exit();
    pthread_once(&once, load);
    return is_loaded;
}

// Calling

static int64_t invoke(fortran_routine routine, const void *const *arguments, struct matrix *workspaces) {
    const void *a[MOST_ARGUMENTS], **next = a;
    for (; *arguments != LAST_ARGUMENT; arguments++) {
        uintptr_t marker = (uintptr_t)*arguments - (uintptr_t)WORK;
        if (marker < WORKSPACES)
            *next++ = workspaces[marker].data, *next++ = &workspaces[marker].rows;
        else if (*arguments != NO_ARGUMENT)
            *next++ = *arguments;
    }
    int64_t info = 0;
    *next++ = &info;
    // Fortran takes the length of each text after the other arguments. On x86-64, more do no harm.
    while (next < a + MOST_ARGUMENTS)
        *next++ = (const void *)1;
    routine(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14],
            a[15], a[16], a[17], a[18], a[19]);
    return info;
}

int64_t lapack_call(enum routine routine, int type, const void *const *arguments) {
    const void *const *work = arguments;
    while (*work != WORK && *work != LAST_ARGUMENT)
        work++;
    if (*work == LAST_ARGUMENT)
        return invoke(routines[routine][type], arguments, NULL);

    const int types[WORKSPACES] = {type, facts_of(type).real, R_64I};
    double complex lengths[WORKSPACES] = {};
    struct matrix workspaces[WORKSPACES];
    for (int i = 0; i < WORKSPACES; i++)
        workspaces[i] = (struct matrix){.data = &lengths[i], .type = types[i], .rows = -1};
    int64_t info = invoke(routines[routine][type], arguments, workspaces);
    for (int i = 0; i < WORKSPACES; i++) {
        // A length may have been rounded down to a float.
        workspaces[i] = new_matrix(types[i], creal(element(workspaces[i], 0, 0)) * (1 + FLT_EPSILON) + 1, 1);
        info = workspaces[i].data ? info : NO_MEMORY;
    }
    info = info ?: invoke(routines[routine][type], arguments, workspaces);
    for (int i = 0; i < WORKSPACES; i++)
        free(workspaces[i].data);
    return info;
}

void multiply(double alpha, struct matrix a, struct matrix b, double beta, struct matrix c) {
    double complex factors[2];
    for (int i = 0; i < 2; i++)
        set_element((struct matrix){.data = &factors[i], .type = c.type}, 0, 0, i ? beta : alpha);
    LAPACK(GEMM, c.type, "N", "N", &c.rows, &c.columns, &a.columns, &factors[0], AND_LEADING(a),
           AND_LEADING(b), &factors[1], AND_LEADING(c));
}

void substitute(char uplo, struct matrix a, struct matrix b) {
    double complex one;
    set_element((struct matrix){.data = &one, .type = a.type}, 0, 0, 1);
    LAPACK(TRSM, a.type, "L", &uplo, "N", uplo == 'L' ? "U" : "N", &b.rows, &b.columns, &one, AND_LEADING(a),
           AND_LEADING(b));
}
