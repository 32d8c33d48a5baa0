// Device code. A library and its kernels belong to the process; a module and its functions are the same
// inside one context. Each step is put off until it is needed: indexing a library, giving a module its
// variables, translating a kernel.
#pragma once

#include "../backend/daemon.h"
#include "../core/handle.h"

enum { VARIABLE_CONSTANT = 1, VARIABLE_MANAGED = 2, VARIABLE_TEXTURE = 4, VARIABLE_SURFACE = 8 };

struct variable {
    char *name;
    uint32_t flags, alignment;
    uint64_t size;
    const void *initial;  // In the library's `index`.
    uint32_t initial_size, relocation_count;
    struct relocation {
        uint64_t offset;
        uint32_t target;
        int64_t addend;
    } *relocations;
};

// Where variables are: a block of memory, and the address of each variable in it.
struct placement {
    CUdeviceptr block;
    CUdeviceptr *addresses;
};

struct library {
    struct object object;
    const void *preserved_image;  // Not read yet, and promised to stay.
    struct buffer images;
    bool is_private;     // It exists for one module, and goes with it.
    bool is_registered;  // By the CUDA runtime, and not loaded by the program itself.
    bool busy, unloading;
    CUresult failure;
    char *complaint;

    bool indexed;
    struct buffer index;
    uint8_t id[32];
    struct kernel *kernels;
    struct variable *variables;
    uint32_t kernel_count, variable_count;

    struct placement managed;
    bool managed_relocated;
    LIST_HEAD(, module) modules;
};

CUresult library_new(struct library **library);
CUresult library_pin(struct library *library);
CUresult library_find(CUlibrary handle, struct library **library);

// Whether the user wants machine code translated where there is PTX too.
bool prefers_machine_code(void);
// Completes the request in `images` with its flags.
void library_end_images(struct library *library, uint32_t flags);
// Sends that request. It blocks, so call it without the driver lock.
enum reply_status library_send(const struct library *library, struct buffer *reply);
