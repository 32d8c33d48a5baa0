// The exported functions and cuGetProcAddress, both made from the table in entry_points.def.
#include "../../common/entry_point_macros.h"
#include "../core/log.h"
#include "../lifetime/call.h"
#include "entry_points.h"

// The functions that the table calls for.

#define DEFINE(symbol, per_thread, implementation, ...)                                                      \
    EXPORT CUresult symbol(PARAMETERS(__VA_ARGS__)) {                                                        \
        RETURN_AS_CALL(per_thread, implementation(ARGUMENTS(__VA_ARGS__)));                                  \
    }
// `redwarp inspect` knows a stub by its section.
#define DEFINE_STUB(symbol, name, reason)                                                                    \
    EXPORT __attribute__((section("redwarp_missing"))) CUresult symbol(void) {                               \
        return unsupported(#name, reason);                                                                   \
    }

#define DONE_SYMBOL(name, suffix, ending, per_thread, ...)                                                   \
    DEFINE(name##suffix##ending, per_thread, api_##name##suffix, __VA_ARGS__)
#define QUICK_SYMBOL(name, suffix, ending, per_thread, ...) CUresult name##suffix##ending(__VA_ARGS__);
#define MISSING_SYMBOL(name, suffix, ending, per_thread, reason)                                             \
    DEFINE_STUB(name##suffix##ending, name, reason)
#define SAME_SYMBOL(name, suffix, ending, per_thread, newer_suffix)                                          \
    EXPORT __typeof__(name##newer_suffix##ending) name##suffix##ending                                       \
        __attribute__((alias(#name #newer_suffix #ending)));

#define DONE(name, suffix, version, streams, ...) streams(DONE_SYMBOL, name, suffix, __VA_ARGS__)
#define QUICK(name, suffix, version, streams, ...) streams(QUICK_SYMBOL, name, suffix, __VA_ARGS__)
#define SAME(name, suffix, version, streams, newer_suffix) streams(SAME_SYMBOL, name, suffix, newer_suffix)
#define MISSING(name, suffix, version, streams, reason) streams(MISSING_SYMBOL, name, suffix, reason)
#define ANYTIME(name, suffix, version, ...)                                                                  \
    EXPORT CUresult name##suffix(PARAMETERS(__VA_ARGS__)) {                                                  \
        return api_##name##suffix(ARGUMENTS(__VA_ARGS__));                                                   \
    }
#include "../../common/entry_points.def"

// The directory of them, in which the rows of one name are together, newest first.

enum { FIRST_PER_THREAD_VERSION = 7000 };

static const struct entry_point {
    const char *name;
    int version;
    bool per_thread;
    void *function;
} entry_points[] = {
#define ROW(name, suffix, ending, per_thread, version)                                                       \
    {#name, per_thread ? MAX(version, FIRST_PER_THREAD_VERSION) : version, per_thread, name##suffix##ending},
#define EACH_SYMBOL ROW
#include "../../common/entry_points.def"
};

static const struct entry_point *find_entry_point(const char *name, int version, bool per_thread,
                                                  int *status) {
    const struct entry_point *best = NULL;
    *status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    for (const struct entry_point *row = entry_points; row < entry_points + COUNT(entry_points); row++) {
        if (strcmp(row->name, name))
            continue;
        *status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        bool fits = row->version <= version && (per_thread || !row->per_thread);
        if (fits &&
            (!best || row->version > best->version || (row->version == best->version && row->per_thread)))
            best = row;
    }
    if (best)
        *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return best;
}

// A version above ours is no error: some runtimes ask for all that they know of.
CUresult api_cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                                 int *status) {
    REQUIRE(name && function && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    int outcome;
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct entry_point *found = find_entry_point(name, version, per_thread, &outcome);
    *function = found ? found->function : NULL;
    SET_OPTIONAL(status, outcome);
    return CUDA_SUCCESS;
}

CUresult api_cuGetProcAddress(const char *name, void **function, int version, uint64_t flags) {
    TRY(api_cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
