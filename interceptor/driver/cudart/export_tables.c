#include "export_tables.h"

#include <pthread.h>
#include <unistd.h>

#include "../context/storage.h"
#include "../core/log.h"
#include "../lifetime/call.h"
#include "../module/loading.h"
#include "md2.h"
#include "native_table.h"

// A slot that no known runtime calls names itself, which is how a newer one's needs will show.
#define UNKNOWN_SLOT(table)                                                                                  \
    static CUresult unknown_##table##_slot(void) {                                                           \
        return unsupported("a function of the private " #table " table", "its purpose is unknown");          \
    }
UNKNOWN_SLOT(runtime)
UNKNOWN_SLOT(hooks)
UNKNOWN_SLOT(thread)
UNKNOWN_SLOT(extra)
UNKNOWN_SLOT(storage)
UNKNOWN_SLOT(check)
UNKNOWN_SLOT(handshake)

#define TABLE_SIZE(slots) (void *)((slots) * sizeof(void *))

static CUresult nothing_to_do(void) {
    return CUDA_SUCCESS;
}

// The runtime table

// Unlike cuDevicePrimaryCtxRetain, this leaves the context inactive.
static CUresult peek_primary_context(CUcontext *handle, CUdevice ordinal) {
    struct device *device;
    TRY(device_find(ordinal, &device));
    *handle = device->primary->object.handle;
    return CUDA_SUCCESS;
}

static CUresult load_module(CUmodule *module, const void *wrapper) {
    RETURN_AS_CALL(false, module_load_lazily(module, wrapper));
}

static void *const runtime_table[13] = {
    TABLE_SIZE(13),
    [1] = load_module,
    [2] = peek_primary_context,
    [3 ... 5] = unknown_runtime_slot,
    [6] = load_module,
    [7] = nothing_to_do,  // CUDA 11 announces its exit.
    [8 ... 11] = unknown_runtime_slot,
    [12] = nothing_to_do,  // CUDA 13.1 and later announce their start.
};

// The hooks table: flags that a profiler would set.

static void get_runtime_hooks(void **flags, size_t *count) {
    static uint32_t all_off[1024];
    *flags = all_off;
    *count = COUNT(all_off);
}

static void get_other_hooks(void **flags, size_t *count) {
    static uint32_t all_off[14];
    *flags = all_off;
    *count = COUNT(all_off);
}

static void *const hooks_table[7] = {
    TABLE_SIZE(7),         [1] = unknown_hooks_slot, [2] = get_runtime_hooks, [3 ... 5] = unknown_hooks_slot,
    [6] = get_other_hooks,
};

// The storage table: each copy of the runtime keeps its state for a context under a key of its own.

static CUresult storage_put(CUcontext context, void *key, void *value, storage_destructor destructor) {
    RETURN_AS_CALL(false, context_store(context, key, value, destructor));
}

static CUresult storage_remove(CUcontext context, void *key) {
    RETURN_AS_CALL(false, context_unstore(context, key));
}

static CUresult storage_get(void **value, CUcontext context, void *key) {
    RETURN_AS_CALL(false, context_fetch(context, key, value));
}

static void *const storage_table[4] = {storage_put, storage_remove, storage_get, unknown_storage_slot};

// The context check table

static CUresult check_context(CUcontext context, uint32_t *is_special) {
    (void)context;
    *is_special = 0;
    return CUDA_SUCCESS;
}

static void *const check_table[4] = {TABLE_SIZE(4), unknown_check_slot, check_context, nothing_to_do};

// The handshake table

static CUresult handshake(uint32_t version, uint64_t seconds, uint8_t answer[MD2_BYTES]);
static void *const handshake_table[3] = {TABLE_SIZE(3), handshake, unknown_handshake_slot};

static CUresult handshake(uint32_t version, uint64_t seconds, uint8_t answer[MD2_BYTES]) {
    static const uint8_t fixed_answers[2][MD2_BYTES] = {
        {0x5c, 0x67, 0xcb, 0x03, 0x1c, 0x18, 0x41, 0x33, 0xe8, 0xd1, 0x4c, 0x1f, 0xaa, 0x83, 0xd3, 0x8e},
        {0x5c, 0x67, 0xcb, 0x03, 0x1c, 0x18, 0x41, 0x18, 0xe8, 0xd1, 0x4c, 0x1f, 0xaa, 0x83, 0xd3, 0x8e},
    };
    static const uint8_t key[MD2_BYTES] = {
        0x14, 0x6a, 0xdd, 0xae, 0x53, 0xa9, 0xa7, 0x52, 0xaa, 0x08, 0x41, 0x36, 0x0b, 0xf5, 0x5a, 0x9f,
    };
    if (version % 10 < COUNT(fixed_answers)) {
        memcpy(answer, fixed_answers[version % 10], MD2_BYTES);
        return CUDA_SUCCESS;
    }
    struct {
        uint32_t driver_version, version, process, thread;
        const void *runtime_table, *handshake_table, *handshake;
        uint64_t seconds;
        struct identity {
            CUuuid uuid;
            int32_t pci_domain, pci_bus, pci_device;
        } devices[MAX_DEVICES];
    } message = {
        DRIVER_VERSION, version, getpid(), pthread_self(), runtime_table, handshake_table,
        handshake,      seconds, {},
    };
    for (int i = 0; i < device_count; i++) {
        const struct device *device = &devices[i];
        message.devices[i] =
            (struct identity){device->uuid, device->pci_domain, device->pci_bus, device->pci_device};
    }
    hmac_md2(key, &message, (char *)&message.devices[device_count] - (char *)&message, answer);
    return CUDA_SUCCESS;
}

// Two tables that must exist, though no runtime has been seen to call them.
static void *const thread_table[4] = {TABLE_SIZE(4), [1 ... 3] = unknown_thread_slot};
static void *const extra_table[16] = {TABLE_SIZE(16), [1 ... 15] = unknown_extra_slot};

static const struct {
    const char *id;
    const void *table;
} tables[] = {
    {"6bd5fb6c5bf4e74a8987d93912fd9df9", runtime_table},
    {"a094798c2e742e7493f20800200c0a66", hooks_table},
    {"42d85a8123f6cb478298f6e78a3aecdc", thread_table},
    {"21318c60971432488ca641ff7324c8f2", extra_table},
    {"c693336e1121df11a8c368f355d89593", storage_table},
    {"263e88607cd2614392f6bbd5006dfa7e", check_table},
    {"d4082055bde6704b8d34ba123c66e1f2", handshake_table},
    {"72656477617270206e61746976652032", &native_table},  // Our own.
    // The runtime from 12.9 on, and NVRTC, ask for these and do without them.
    {"f8cff95121468b4eb9e2fb469e7c0dd9", NULL},
    {"da9151d33ae6cc41a5c04f26d533e328", NULL},
};

CUresult export_table_find(const CUuuid *uuid, const void **table) {
    SCOPED_BUFFER(id);
    for (size_t i = 0; i < sizeof uuid->bytes; i++)
        buffer_print(&id, "%02x", uuid->bytes[i]);
    REQUIRE_MEMORY(!id.failed);
    for (size_t i = 0; i < COUNT(tables); i++) {
        if (!strcmp(tables[i].id, id.data)) {
            *table = tables[i].table;
            return *table ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
        }
    }
    say_once("the program asked for a private table of NVIDIA's driver that is unknown here (%s)", id.data);
    *table = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}
