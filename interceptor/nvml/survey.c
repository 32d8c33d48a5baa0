#include "survey.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/environment.h"

#define HELPER "redwarp-survey"

static int spawn_helper(pid_t *child, int output, bool with_memory) {
    Dl_info self;
    char path[PATH_MAX + sizeof HELPER];
    if (!dladdr(run_survey, &self) || !realpath(self.dli_fname, path))
        return ENOENT;
    strcpy(strrchr(path, '/') + 1, HELPER);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, SURVEY_DESCRIPTOR);
    char *arguments[] = {path, with_memory ? "--memory" : NULL, NULL};
    int error = posix_spawn(child, path, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool read_whole(int input, void *data, size_t size) {
    for (ssize_t part; size; data = (char *)data + part, size -= part)
        if ((part = TEMP_FAILURE_RETRY(read(input, data, size))) <= 0)
            return false;
    return true;
}

bool run_survey(struct survey *survey, bool with_memory) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    pid_t child;
    int error = spawn_helper(&child, ends[1], with_memory);
    close(ends[1]);
    bool answered = !error && read_whole(ends[0], survey, sizeof *survey);
    close(ends[0]);
    if (error)
        fprintf(stderr, "redwarp: NVML cannot start " HELPER ": %s\n", strerror(error));
    else
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));  // The program may have taken the status already.
    return answered;
}

bool read_sysfs(const struct card *card, const char *name, unsigned long long *value) {
    const char *gpu = environment_get(ENV_GPU);
    if (gpu && !strncmp(gpu, "soft", 4))
        return false;  // Something else may sit at the software GPU's address.
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "/sys/bus/pci/devices/%04x:%02x:%02x.0/%s", card->pci_domain,
             card->pci_bus, card->pci_device, name);
    glob_t found;
    if (glob(pattern, 0, NULL, &found))
        return false;
    FILE *file = fopen(found.gl_pathv[0], "re");
    globfree(&found);
    if (!file)
        return false;
    char text[32], *end = text;
    if (fgets(text, sizeof text, file))
        *value = strtoull(text, &end, 0);
    fclose(file);
    return end != text;
}
