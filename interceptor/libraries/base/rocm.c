#include "rocm.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

bool rocm_describe(CUstream stream, struct native_device *device) {
    return driver_table() && !driver_table()->describe(stream, device);
}

CUresult rocm_submit(CUstream stream, const struct native_work *work) {
    return driver_table()->submit(stream, work);
}

// Only beside HIP, since a library of another ROCm would bring a second HIP.
static char *find_file(const char *name, int oldest_major, const struct native_device *device) {
    // The second is where pip puts AMD's `rocm` package.
    static const char *const places[] = {".", "../../_rocm_sdk_libraries*/lib"};
    const char *chosen = getenv("REDWARP_ROCM_LIBRARIES");
    SCOPED char *hip = realpath(device->hip_library, NULL);
    if (!hip || (chosen && !strcmp(chosen, "0")))
        return NULL;
    const char *folder = chosen && *chosen ? chosen : dirname(hip);
    char pattern[PATH_MAX], *file = NULL;
    for (size_t i = 0; i < COUNT(places) && !file; i++) {
        glob_t found;
        snprintf(pattern, sizeof pattern, "%s/%s/lib%s.so.[%d-9]", folder, places[i], name, oldest_major);
        if (!glob(pattern, 0, NULL, &found))
            file = strdup(found.gl_pathv[found.gl_pathc - 1]);
        globfree(&found);
    }
    return file;
}

// Returns its file. Null if it is not installed, or after saying why it cannot be used.
static char *open_library(const struct rocm_library *wanted, const struct native_device *device) {
    SCOPED char *file = find_file(wanted->stem, wanted->oldest_major, device);
    if (!file)
        return NULL;
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; library && i < wanted->function_count; i++)
        if (!(*(void **)wanted->functions[i].address = dlsym(library, wanted->functions[i].symbol)))
            library = NULL;
    if (!library)
        say_once("AMD's %s cannot be used, so slower code takes its place: %s", wanted->name, dlerror());
    return library ? strdup(file) : NULL;
}

// Whether a library has code for a card

// Tensile's products are files, which lie beside the library unless the variable names their folder.
static bool has_products(const char *file, const char *stem, const char *variable, const char *target) {
    SCOPED char *path = strdup(file);
    const char *chosen = getenv(variable);
    char folders[PATH_MAX], pattern[2 * PATH_MAX];
    snprintf(folders, sizeof folders, "%s/{%s/,%s/*/,}library", dirname(path), stem, stem);
    snprintf(pattern, sizeof pattern, "%s/{,%s/}TensileLibrary*_%s.*", chosen ?: folders, target, target);
    glob_t found;
    bool exists = !glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    globfree(&found);
    return exists;
}

static bool read_at(int file, void *data, size_t bytes, size_t offset) {
    return pread(file, data, bytes, offset) == (ssize_t)bytes;
}

// The section's header is zero if there is none. The loader does not map the headers.
static bool find_bundles(int file, Elf64_Shdr *section) {
    static const char wanted[] = ".hip_fatbin";
    Elf64_Ehdr header;
    Elf64_Shdr names;
    if (!read_at(file, &header, sizeof header, 0) ||
        !read_at(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names))
        return false;
    for (int i = 0; i < header.e_shnum; i++) {
        char name[sizeof wanted];
        if (read_at(file, section, sizeof *section, header.e_shoff + i * sizeof *section) &&
            read_at(file, name, sizeof name, names.sh_offset + section->sh_name) &&
            !memcmp(name, wanted, sizeof name))
            return true;
    }
    *section = (Elf64_Shdr){};
    return header.e_shnum;
}

// Bundles may be compressed, and may serve a card through a generic target, so HIP is asked to load the
// first.
static bool embeds_code(const char *path, const struct native_device *device) {
    Elf64_Shdr section;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool was_read = file >= 0 && find_bundles(file, &section);
    if (file >= 0)
        close(file);
    if (!was_read || section.sh_type != SHT_PROGBITS)
        return was_read && section.sh_type == SHT_NULL;
    struct link_map *map;
    void *library = dlopen(path, RTLD_NOW | RTLD_NOLOAD), *module;
    void *hip = dlopen(device->hip_library, RTLD_NOW | RTLD_NOLOAD);
    int (*load)(void **, const void *) = hip ? dlsym(hip, "hipModuleLoadData") : NULL;
    int (*forget_error)(void) = hip ? dlsym(hip, "hipGetLastError") : NULL;
    if (!library || !load || !forget_error || dlinfo(library, RTLD_DI_LINKMAP, &map))
        return false;
    // The module stays, since unloading would wait for the GPU.
    bool loads = !load(&module, (const void *)(map->l_addr + section.sh_addr));
    forget_error();
    return loads;
}

static bool has_kernels(const struct rocm_library *library, const struct native_device *device) {
    const char *file = library->file, *target = device->target, *lacking = NULL;
    if (library->uses_rocblas && !has_products(file, "rocblas", "ROCBLAS_TENSILE_LIBPATH", target))
        lacking = "rocBLAS";
    else if (library->uses_hipblaslt && !has_products(file, "hipblaslt", "HIPBLASLT_TENSILE_LIBPATH", target))
        lacking = "hipBLASLt";
    else if (library->embeds_kernels && !embeds_code(file, device))
        lacking = library->name;
    if (lacking)
        say_once("%s has no kernels for %s, so slower code takes their place", lacking, target);
    return !lacking;
}

static struct rocm_service *find_service(struct rocm_library *library, const struct native_device *device) {
    for (struct rocm_service *known = library->services; known; known = known->next)
        if (known->target == device->target)
            return known;
    if (!library->was_sought)
        library->file = open_library(library, device);
    library->was_sought = true;
    struct rocm_service service = {.target = device->target,
                                   .is_given = library->file && has_kernels(library, device),
                                   .planner = {PTHREAD_MUTEX_INITIALIZER},
                                   .next = library->services};
    struct rocm_service *kept = duplicate(&service, sizeof service);
    library->services = kept ?: library->services;
    return kept;
}

struct rocm_service *rocm_service(struct rocm_library *library, CUstream stream) {
    struct native_device device;
    if (!rocm_describe(stream, &device))
        return NULL;
    pthread_mutex_lock(&library->lock);
    struct rocm_service *service = find_service(library, &device);
    pthread_mutex_unlock(&library->lock);
    return service && service->is_given ? service : NULL;
}
