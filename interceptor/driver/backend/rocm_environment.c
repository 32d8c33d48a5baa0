// Entries are swapped and the list is replaced, since setenv could free it under a thread that reads it.
#include "rocm_environment.h"

#include <stdio.h>
#include <unistd.h>

#include "../../common/environment.h"
#include "../core/log.h"

enum { DEFAULT_CONNECTIONS = 8, MOST_CONNECTIONS = 32, MOST_HIDDEN = 16 };

unsigned hardware_queues;

// HIP obeys the first too, but with its own numbering. The second, which can end in a node's number, has ROCm
// pass a card off as another, whose instructions and registers it may lack.
static const char *const hidden_prefixes[] = {"CUDA_VISIBLE_DEVICES=", "HSA_OVERRIDE_GFX_VERSION"};

static struct hidden {
    char *setting;
    char placeholder[sizeof "REDWARP_LOADING_HIP=1"];
} hidden[MOST_HIDDEN];

static bool is_to_be_hidden(const char *setting) {
    for (size_t i = 0; i < COUNT(hidden_prefixes); i++)
        if (!strncmp(setting, hidden_prefixes[i], strlen(hidden_prefixes[i])))
            return true;
    return false;
}

static void hide_settings(void) {
    struct hidden *place = hidden;
    for (char **entry = environ; *entry && place < hidden + MOST_HIDDEN; entry++) {
        if (is_to_be_hidden(*entry)) {
            *place = (struct hidden){*entry, "REDWARP_LOADING_HIP=1"};
            *entry = place++->placeholder;
        }
    }
}

static void reveal_settings(void) {
    for (char **entry = environ; entry && *entry; entry++)
        for (struct hidden *place = hidden; place < hidden + MOST_HIDDEN; place++)
            if (*entry == place->placeholder)
                *entry = place->setting;
}

static unsigned number_in(enum environment_variable variable, unsigned fallback) {
    const char *text = environment_get(variable);
    return text ? (unsigned)MAX(atoi(text), 0) : fallback;
}

CUresult with_rocm_environment(CUresult (*start)(void)) {
    // Two queues for each of CUDA's connections, and one for the legacy stream. A destroyed stream keeps its
    // queue until its work ends, and a conditional node takes a second.
    unsigned connections = MAX(number_in(ENV_CUDA_DEVICE_MAX_CONNECTIONS, 0), DEFAULT_CONNECTIONS);
    hardware_queues = number_in(ENV_GPU_MAX_HW_QUEUES, MIN(2 * connections, MOST_CONNECTIONS) + 1);
    static char queues[32];
    snprintf(queues, sizeof queues, "GPU_MAX_HW_QUEUES=%u", hardware_queues);
    // ROCm 6 shares memory by a call that only AMD's own build of the kernel driver has. That has a version.
    bool is_mainline = access("/sys/module/amdgpu/version", F_OK);
    struct {
        enum environment_variable variable;
        char *setting;
    } defaults[] = {
        {ENV_GPU_MAX_HW_QUEUES, queues},
        {ENV_HSA_ENABLE_IPC_MODE_LEGACY, is_mainline ? "HSA_ENABLE_IPC_MODE_LEGACY=0" : NULL},
        // Without it ROCm 7 overlooks WSL's GPU.
        {ENV_HSA_ENABLE_DXG_DETECTION, "HSA_ENABLE_DXG_DETECTION=1"},
    };

    size_t count = 0;
    while (environ && environ[count])
        count++;
    static char **volatile longer;  // It stays, for whoever still reads it.
    REQUIRE_MEMORY(longer = calloc(count + COUNT(defaults) + 1, sizeof *longer));
    for (size_t i = 0; i < count; i++)
        longer[i] = environ[i];
    for (size_t i = 0; i < COUNT(defaults); i++) {
        if (environment_get(defaults[i].variable))
            defaults[i].setting = NULL;
        else if (defaults[i].setting)
            longer[count++] = defaults[i].setting;
    }
    environ = longer;

    hide_settings();
    CUresult result = start();
    reveal_settings();
    for (size_t i = COUNT(defaults); i--;)
        if (defaults[i].setting)
            unsetenv(environment_name(defaults[i].variable));
    if (result && environment_get(ENV_HSA_OVERRIDE_GFX_VERSION))
        say_once("HSA_OVERRIDE_GFX_VERSION is ignored: install a ROCm that knows the card itself");
    return result;
}
