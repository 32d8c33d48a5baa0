#include "exemption.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "../../common/environment.h"
#include "../core/log.h"

#define EXEMPTIONS "/etc/redwarp/exempt"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// Each line is a shell pattern: for the executable's path if it has a slash, else for its name.
static bool is_listed(void) {
    FILE *list = fopen(EXEMPTIONS, "re");
    if (!list)
        return false;
    SCOPED char *path = realpath("/proc/self/exe", NULL);
    SCOPED char *line = NULL;
    bool found = false;
    for (size_t room = 0; !found && getline(&line, &room, list) > 0;) {
        line[strcspn(line, "\r\n")] = '\0';
        if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
            memmove(line, line + strlen(BYTE_ORDER_MARK), strlen(line) - strlen(BYTE_ORDER_MARK) + 1);
        if (!*line || *line == '#')
            continue;
        if (strchr(line, '/'))
            found = path && !fnmatch(line, path, 0);
        else
            found = !fnmatch(line, program_invocation_short_name, 0) ||
                    (path && !fnmatch(line, strrchr(path, '/') + 1, 0));
    }
    fclose(list);
    return found;
}

bool is_exempt(void) {
    // Variables choose the libraries that the driver opens and the commands that it starts.
    if (getauxval(AT_SECURE)) {
        say_once("a set-user-ID program, or one with file capabilities, gets no CUDA device");
        return true;
    }
    const char *disabled = environment_get(ENV_DISABLE);
    if (disabled && *disabled && strcmp(disabled, "0"))
        return true;
    bool was_asked_for = environment_get(ENV_PYTHON);  // by `redwarp run`
    return !was_asked_for && is_listed();
}
