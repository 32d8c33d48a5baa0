// Starting and stopping NVML, its versions and its errors.
#include "system.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "../common/driver_release.h"
#include "../common/environment.h"
#include "survey.h"

_Static_assert(DRIVER_VERSION == 13000, "DRIVER_RELEASE must follow");

enum { NVML_INIT_FLAG_NO_GPUS = 1 };

struct survey machine;
static atomic_uint users;

static void find_cards(void) {
    if (!run_survey(&machine, false))
        machine.count = 0;
}

EXPORT nvmlReturn_t nvmlInitWithFlags(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_cards);
    REQUIRE_OR(machine.count || flags & NVML_INIT_FLAG_NO_GPUS, NVML_ERROR_DRIVER_NOT_LOADED);
    users++;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlInit_v2(void) {
    return nvmlInitWithFlags(0);
}
ALIAS(nvmlInit, nvmlInit_v2);

EXPORT nvmlReturn_t nvmlShutdown(void) {
    for (unsigned count = users; count;)
        if (atomic_compare_exchange_weak(&users, &count, count - 1))
            return NVML_SUCCESS;
    return NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t check_initialized(void) {
    return users ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t check_query(const struct card *card, const void *result) {
    TRY(check_initialized());
    for (unsigned i = 0; result && i < machine.count; i++)
        if (card == &machine.cards[i])
            return NVML_SUCCESS;
    return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t give_text(char *buffer, unsigned size, const char *text) {
    TRY(check_initialized());
    REQUIRE_ARGUMENT(buffer);
    REQUIRE_OR(strlen(text) < size, NVML_ERROR_INSUFFICIENT_SIZE);
    strcpy(buffer, text);
    return NVML_SUCCESS;
}

nvmlReturn_t not_supported(const char *function, _Atomic bool *said) {
    if (atomic_exchange(said, true))
        return NVML_ERROR_NOT_SUPPORTED;
    fprintf(stderr, "redwarp: %s is not supported\n", function);
    const char *path = environment_get(ENV_EVENTS);
    FILE *events = path ? fopen(path, "ae") : NULL;
    if (events) {
        fprintf(events, "{\"event\":\"unsupported\",\"function\":\"%s\"}\n", function);
        fclose(events);
    }
    return NVML_ERROR_NOT_SUPPORTED;
}

EXPORT const char *nvmlErrorString(int error) {
    switch (error) {
#define X(name, value, description)                                                                          \
    case name: return description;
        NVML_ERRORS(X)
    default: return "Unknown Error";
    }
}

EXPORT nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size) {
    return give_text(version, size, DRIVER_RELEASE);
}

EXPORT nvmlReturn_t nvmlSystemGetNVMLVersion(char *version, unsigned size) {
    return give_text(version, size, "13." DRIVER_RELEASE);
}

EXPORT nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version) {
    REQUIRE_ARGUMENT(version);
    *version = DRIVER_VERSION;
    return NVML_SUCCESS;
}
ALIAS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2);
