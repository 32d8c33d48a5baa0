#include "settings.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGE_CARD_MULTIPROCESSORS 128 // about the warps that the largest cards hold

struct settings settings;

static const struct {
    const char *name;
    u64 *value;
    u64 least, most; // both 0 for a switch that takes no number
} switches[] = {
    {"strict", &settings.strict, 0, 0},
    {"races", &settings.races, 0, 0},
    {"trace", &settings.trace, 0, 0},
    {"count", &settings.count, 0, 0},
    {"seed", &settings.seed, 0, NOT_SEEDED - 1},
    {"steps", &settings.steps, 1, UINT64_MAX},
    {"turn", &settings.turn, 1, UINT32_MAX},
    {"patience", &settings.patience, 1, UINT32_MAX},
    {"threads", &settings.threads, 1, 1024},
    {"multiprocessors", &settings.multiprocessors, 1, 1024},
    {"memory", &settings.memory, 1, 1 << 20},
    {"vector_bits", &settings.vector_bits, 128, 512},
};

static bool parse_number(const char *text, u64 *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((u8)*text) && !*end && !errno;
}

static bool add_device(char *name) {
    if (settings.device_count == MAX_DEVICES) {
        report("REDWARP_GPU: there can be at most %d software GPUs", MAX_DEVICES);
        return false;
    }
    char known[512] = "";
    for (const struct target *target = targets; target->name; target++) {
        if (!strcmp(name, target->name)) {
            settings.devices[settings.device_count++] = target;
            return true;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", target->name);
    }
    report("the software GPU cannot be '%s'; it knows %s", name, known);
    return false;
}

// False only for an unknown target. Any other mistake gets a warning.
static bool apply_switch(char *word) {
    if (!strncmp(word, "gfx", 3))
        return add_device(word);
    const char *name = strsep(&word, "=");
    for (size_t i = 0; i < COUNT(switches); i++) {
        if (strcmp(name, switches[i].name))
            continue;
        u64 least = switches[i].least, most = switches[i].most, number = 1;
        if (!most && word)
            report("REDWARP_SOFTGPU: ignoring %s, which takes no value", name);
        else if (most && !(word && parse_number(word, &number) && number >= least && number <= most))
            report("REDWARP_SOFTGPU: ignoring %s, which takes a number from %lu to %lu", name, least, most);
        else
            *switches[i].value = number;
        return true;
    }
    report("REDWARP_SOFTGPU: ignoring the unknown switch '%s'", name);
    return true;
}

static bool for_each_word(const char *list, bool (*use)(char *word)) {
    char *copy = strdup(list), *rest = copy;
    bool good = true;
    while (good && rest) {
        char *word = strsep(&rest, ",");
        good = !*word || use(word);
    }
    free(copy);
    return good;
}

static unsigned usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

bool read_settings(void) {
    u64 host_mebibytes = (u64)sysconf(_SC_PHYS_PAGES) * PAGE_BYTES >> 20;
    settings = (struct settings){
        .xnack = !strcmp(getenv("HSA_XNACK") ?: "", "1"),
        .seed = NOT_SEEDED,
        .steps = UINT64_MAX,
        .turn = 4096,
        .patience = 10000,
        .threads = usable_cores(),
        .memory = MAX(1024, host_mebibytes / 2 / 1024 * 1024),
        .vector_bits = 512,
    };
    if (!for_each_word(getenv("REDWARP_SOFTGPU") ?: "", apply_switch))
        return false;
    settings.card_multiprocessors =
        settings.multiprocessors ?: MAX(LARGE_CARD_MULTIPROCESSORS, usable_cores());
    settings.multiprocessors = settings.multiprocessors ?: MAX(4, usable_cores());
    if (settings.seed != NOT_SEEDED)
        settings.threads = 1; // so that a seed repeats its run

    const char *gpu = getenv("REDWARP_GPU") ?: "";
    if (!strncmp(gpu, "soft:", 5)) {
        settings.device_count = 0;
        if (!for_each_word(gpu + 5, add_device))
            return false;
    }
    if (!settings.device_count)
        settings.devices[settings.device_count++] = &targets[0];
    return true;
}
