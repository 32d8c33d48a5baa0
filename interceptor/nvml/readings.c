// What changes while a GPU works: its memory, load, temperature and power.
#include <dlfcn.h>

#include "survey.h"
#include "system.h"

enum { NVML_TEMPERATURE_GPU = 0 };

struct memory {
    unsigned long long total, free, used;
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct utilization {
    unsigned gpu, memory;
};

#define CALL(driver, name, ...) ((CUresult (*)())dlsym(driver, #name))(__VA_ARGS__)

// Fails unless the program has started the driver, and can see the card there.
static CUresult ask_driver(void *driver, const struct card *card, size_t *free_bytes) {
    int count;
    TRY(CALL(driver, cuDeviceGetCount, &count));
    for (CUdevice device = 0; device < count; device++) {
        CUuuid uuid;
        TRY(CALL(driver, cuDeviceGetUuid_v2, &uuid, device));
        if (memcmp(&uuid, &card->uuid, sizeof uuid))
            continue;
        CUcontext context;
        size_t total_bytes;
        TRY(CALL(driver, cuDevicePrimaryCtxRetain, &context, device));
        CUresult result = CALL(driver, cuCtxPushCurrent_v2, context);
        if (result == CUDA_SUCCESS) {
            result = CALL(driver, cuMemGetInfo_v2, free_bytes, &total_bytes);
            CALL(driver, cuCtxPopCurrent_v2, &context);
        }
        CALL(driver, cuDevicePrimaryCtxRelease_v2, device);
        return result;
    }
    return CUDA_ERROR_INVALID_DEVICE;
}

// From the cheapest source that knows.
static nvmlReturn_t find_free_memory(const struct card *card, size_t *free_bytes) {
    unsigned long long used;
    // An integrated GPU's total includes host memory, which sysfs does not count.
    if (!card->integrated && read_sysfs(card, "mem_info_vram_used", &used)) {
        *free_bytes = card->total_bytes - MIN(used, card->total_bytes);
        return NVML_SUCCESS;
    }
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (driver) {
        CUresult result = ask_driver(driver, card, free_bytes);
        dlclose(driver);
        if (result == CUDA_SUCCESS)
            return NVML_SUCCESS;
    }
    struct survey now;
    REQUIRE_OR(run_survey(&now, true) && now.count == machine.count, NVML_ERROR_GPU_IS_LOST);
    *free_bytes = now.cards[card - machine.cards].free_bytes;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetMemoryInfo(const struct card *card, struct memory *memory) {
    TRY(check_query(card, memory));
    size_t free_bytes;
    TRY(find_free_memory(card, &free_bytes));
    *memory = (struct memory){card->total_bytes, free_bytes, card->total_bytes - free_bytes};
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(const struct card *card, struct memory_v2 *memory) {
    TRY(check_query(card, memory));
    REQUIRE_OR(memory->version == (sizeof *memory | 2 << 24), NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    struct memory plain;
    TRY(nvmlDeviceGetMemoryInfo(card, &plain));
    *memory = (struct memory_v2){memory->version, plain.total, 0, plain.free, plain.used};
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetUtilizationRates(const struct card *card, struct utilization *percent) {
    TRY(check_query(card, percent));
    unsigned long long gpu, memory;
    if (!read_sysfs(card, "gpu_busy_percent", &gpu) || !read_sysfs(card, "mem_busy_percent", &memory))
        return NOT_SUPPORTED();
    *percent = (struct utilization){gpu, memory};
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetTemperature(const struct card *card, int sensor, unsigned *celsius) {
    TRY(check_query(card, celsius));
    REQUIRE_ARGUMENT(sensor == NVML_TEMPERATURE_GPU);
    unsigned long long millidegrees;
    if (!read_sysfs(card, "hwmon/hwmon*/temp1_input", &millidegrees))
        return NOT_SUPPORTED();
    *celsius = millidegrees / 1000;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetPowerUsage(const struct card *card, unsigned *milliwatts) {
    TRY(check_query(card, milliwatts));
    unsigned long long microwatts;
    if (!read_sysfs(card, "hwmon/hwmon*/power1_average", &microwatts) &&
        !read_sysfs(card, "hwmon/hwmon*/power1_input", &microwatts))
        return NOT_SUPPORTED();
    *milliwatts = microwatts / 1000;
    return NVML_SUCCESS;
}
