// Finds and opens HIP: AMD's, or the software GPU's.
#include "hip.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

#include "../../common/environment.h"
#include "../core/buffer.h"
#include "../core/errors.h"
#include "../core/log.h"
#include "../core/report.h"

// HIP's version number.
enum { HIP_MAJOR = 10000000, HIP_MINOR = 100000 };
enum { OLDEST_HIP = 5 * HIP_MAJOR + 7 * HIP_MINOR, NEWEST_HIP_MAJOR = 7 };
// Those that are known come first.
static const int sought_majors[] = {7, 6, 5, 8, 9, 10};

struct hip_functions hip;
bool hip_is_software, hip_has_fast_graphs;
static int (*start_hsa)(void);

static void *open_software_gpu(void) {
    Dl_info self;
    SCOPED char *here = dladdr(&hip, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (!here) {
        say_once("cannot find the software GPU, because the driver's own file has gone");
        return NULL;
    }
    *strrchr(here, '/') = '\0';
    SCOPED_BUFFER(path);
    buffer_print(&path, "%s/../../softgpu/lib/libredwarp-softgpu.so", here);
    void *library = path.failed ? NULL : dlopen(path.data, RTLD_NOW);
    if (!library)
        say_once("cannot open the software GPU: %s", dlerror());
    return library;
}

// Tries each soname in a folder, or on the loader's own path. Keeps the first real failure in *broken.
static void *open_rocm_in(const char *root, char **broken) {
    for (size_t i = 0; i < COUNT(sought_majors); i++) {
        SCOPED_BUFFER(path);
        buffer_print(&path, "%s%slibamdhip64.so.%d", root, *root ? "/lib/" : "", sought_majors[i]);
        void *library = path.failed ? NULL : dlopen(path.data, RTLD_NOW);
        if (library)
            return library;
        const char *error = dlerror();
        bool absent = !error || (!strncmp(error, path.data, path.size) && strstr(error, "cannot open"));
        if (!absent && !*broken)
            *broken = strdup(error);
    }
    return NULL;
}

// `redwarp run` searches more widely, and passes on what it found.
static void *open_rocm(void) {
    const char *chosen = environment_get(ENV_HIP);
    SCOPED char *broken = NULL;
    void *library = NULL;
    if (chosen && *chosen) {
        library = dlopen(chosen, RTLD_NOW);
        broken = library ? NULL : strdup(dlerror());
    } else {
        const char *roots[] = {environment_get(ENV_ROCM_PATH), "", "/opt/rocm"};
        for (size_t i = 0; i < COUNT(roots) && !library; i++)
            library = roots[i] ? open_rocm_in(roots[i], &broken) : NULL;
    }
    if (!library && broken)
        say_once("ROCm cannot be loaded: %s", broken);
    else if (!library)
        say_once("ROCm's libamdhip64 was not found: set ROCM_PATH, or REDWARP_GPU=soft for the software GPU");
    return library;
}

static bool is_new_enough(void *library) {
    int (*get_version)(int *) = dlsym(library, "hipRuntimeGetVersion"), version;
    if (!get_version || get_version(&version))
        return true;
    int major = version / HIP_MAJOR, minor = version % HIP_MAJOR / HIP_MINOR;
    hip_has_fast_graphs = major >= 7;
    if (version < OLDEST_HIP)
        say_once("HIP %d.%d is too old: install ROCm 5.7 or later", major, minor);
    else if (major > NEWEST_HIP_MAJOR)
        say_once("HIP %d.%d is newer than any that this redwarp knows: check it with `redwarp selftest`",
                 major, minor);
    return version >= OLDEST_HIP;
}

CUresult hip_load(void) {
    const char *choice = environment_get(ENV_GPU);
    hip_is_software = choice && (!strcmp(choice, "soft") || !strncmp(choice, "soft:", 5));
    void *library = hip_is_software ? open_software_gpu() : open_rocm();
    REQUIRE_OR(library && is_new_enough(library), CUDA_ERROR_NO_DEVICE);

#define LOOK_UP(name, parameters) hip.name = dlsym(library, "hip" #name);
    HIP_REQUIRED_FUNCTIONS(LOOK_UP)
    HIP_OPTIONAL_FUNCTIONS(LOOK_UP)
#define INSIST(name, parameters)                                                                             \
    if (!hip.name) {                                                                                         \
        say_once("this HIP cannot be used: it lacks hip" #name);                                             \
        return CUDA_ERROR_NO_DEVICE;                                                                         \
    }
    HIP_REQUIRED_FUNCTIONS(INSIST)

    start_hsa = dlsym(library, "hsa_init");
    int error = hip.Init(0);
    if (error)
        say_once("HIP found no usable GPU (error %d): `redwarp doctor` says more", error);
    return error ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

// ROCr counts its users, and stays while one is left.
void hip_outlast_exit(void) {
    if (start_hsa)
        start_hsa();
}

CUresult hip_target(int device, char *target, size_t size) {
    _Alignas(8) char properties[HIP_PROPERTIES_BYTES] = {0};
    const char *name =
        properties + (hip.GetDevicePropertiesR0600 ? HIP_TARGET_OFFSET_IN_6 : HIP_TARGET_OFFSET_IN_5);
    TRY(hip.GetDevicePropertiesR0600 ? HIP(GetDevicePropertiesR0600, properties, device)
                                     : HIP(GetDeviceProperties, properties, device));
    snprintf(target, size, "%.*s", (int)strcspn(name, ":"), name);  // Features follow a colon.
    return CUDA_SUCCESS;
}

bool is_fault(CUresult error) {
    return error == CUDA_ERROR_ILLEGAL_ADDRESS || error == CUDA_ERROR_LAUNCH_TIMEOUT ||
           error == CUDA_ERROR_ASSERT ||
           (error >= CUDA_ERROR_HARDWARE_STACK_ERROR && error <= CUDA_ERROR_LAUNCH_FAILED);
}

// HIP 7 returns a fault from whatever is called next.
static void report_fault(CUresult error) {
    static atomic_flag reported;
    const char *name = error_name(error);
    if (!atomic_flag_test_and_set(&reported) && name)
        report_trouble("fault", "", name);
}

// Most of HIP's codes are CUDA's own.
CUresult error_of_hip(int error) {
    if (error <= CUDA_ERROR_DEINITIALIZED)
        return error;
    if (is_fault(error))
        report_fault(error);
    if (error < CUDA_ERROR_NO_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;  // HIP's finer kinds of bad argument.
    return error <= CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE ? error : CUDA_ERROR_UNKNOWN;
}

CUresult hip_lacks(const char *function) {
    return unsupported(function, "the installed HIP lacks it");
}
