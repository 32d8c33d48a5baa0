// Undoes a side effect of auditing. The loader then sizes each thread's static storage before it has seen
// the program's libraries, and gives up on those that need much: jemalloc, or the thread sanitizer.
// Such a process is started again with room for them, before any of its code has run. Giving every process
// that room would take it from the stack of every thread.
#include "static_tls.h"

#include "bare.h"

#define TUNABLE "glibc.rtld.optional_static_tls="
// An added variable. The loader skips the tunable that it does not know, which marks the variable as ours.
#define REQUEST "GLIBC_TUNABLES=redwarp.restarted=1:" TUNABLE

// The loader always leaves this much to spare.
enum { DEFAULT_ROOM = 512 };

static char **arguments, **environment;
static size_t variable_count;
// The user may have asked for room too, for libraries that the program will open later.
static size_t users_room = DEFAULT_ROOM, added_room, needed;
static bool can_restart;

// The auxiliary vector follows the environment. It names no loader when the loader was run as the program.
static bool has_loader(const ElfW(auxv_t) * entry) {
    while (entry->a_type != AT_NULL && entry->a_type != AT_BASE)
        entry++;
    return entry->a_type == AT_BASE && entry->a_un.a_val;
}

static void find_users_room(void) {
    for (char **variable = environment; *variable; variable++)
        for (const char *c = after("GLIBC_TUNABLES=", *variable); c && *c; c++)
            if (read_number(after(TUNABLE, c)) > users_room)
                users_room = read_number(after(TUNABLE, c));
}

__attribute__((constructor)) static void remember_start(int, char **given_arguments, char **variables) {
    arguments = given_arguments;
    environment = variables;
    while (environment[variable_count])
        variable_count++;
    can_restart = has_loader((const void *)&environment[variable_count + 1]);

    char **last = &environment[variable_count - 1];  // There is at least LD_AUDIT.
    const char *granted = after(REQUEST, *last);
    // Children must not inherit it, and removing it would hide the auxiliary vector.
    if (granted)
        *last = "REDWARP_RESTARTED=1";
    find_users_room();
    added_room = granted ? read_number(granted) - users_room : 0;
}

static void restart(void) {
    char program[PATH_MAX], request[sizeof REQUEST + 20];
    append_number(append(request, REQUEST), users_room + needed);
    size_t kept = variable_count - (added_room > 0);
    char *variables[kept + 2];
    for (size_t i = 0; i < kept; i++)
        variables[i] = environment[i];
    variables[kept] = request;
    variables[kept + 1] = NULL;
    if (read_link("/proc/self/exe", program))
        system_call(SYS_execve, program, arguments, (long)variables);
}

static size_t static_storage_of(const struct link_map *library) {
    bool is_static = false;
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        is_static |= entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_STATIC_TLS;
    // The program itself has no name here, and was counted by the loader.
    const ElfW(Ehdr) *header = (const void *)library->l_addr;
    if (!is_static || !*library->l_name || !header || !after(ELFMAG, (const char *)header->e_ident))
        return 0;
    const ElfW(Phdr) *segments = (const void *)(library->l_addr + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            return segments[i].p_memsz + segments[i].p_align;
    return 0;
}

void make_room_for(const struct link_map *library) {
    if (can_restart) {
        needed += static_storage_of(library);
        if (needed > added_room + DEFAULT_ROOM)
            restart();
    }
}

void forbid_restart(void) {
    can_restart = false;
}
