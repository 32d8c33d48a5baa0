// Attributes of kernels and functions. The CUDA runtime passes either kind of handle to either call.
#include "../../module/function_settings.h"
#include "../entry_points.h"

enum { MAX_REGISTERS = 255 };

static CUresult complete_subject(struct subject *subject, struct device *device) {
    TRY(kernel_code(subject->kernel, device, 0, &subject->code));
    subject->kernel_settings = &subject->kernel->on_device[device->ordinal].settings;
    return CUDA_SUCCESS;
}

static CUresult find_function(const void *handle, struct subject *subject) {
    TRY(function_find(handle, NULL, &subject->function));
    subject->kernel = subject->function->kernel;
    return complete_subject(subject, subject->function->module->context->device);
}

static CUresult find_kernel(CUkernel handle, CUdevice ordinal, struct subject *subject) {
    if (handle_find(handle, KIND_FUNCTION))
        return find_function(handle, subject);
    subject->function = NULL;
    TRY(kernel_find(handle, &subject->kernel));
    struct device *device;
    TRY(device_find(ordinal, &device));
    return complete_subject(subject, device);
}

static int constant_bytes(const struct library *library) {
    int total = 0;
    for (uint32_t i = 0; i < library->variable_count; i++)
        if (library->variables[i].flags & VARIABLE_CONSTANT)
            total += library->variables[i].size;
    return total;
}

static CUresult get_attribute(int *value, int attribute, const struct subject *subject) {
    // Runtimes newer than our header ask for a few more, all about features that sm_86 lacks.
    REQUIRE(value && attribute >= 0 && attribute < 2 * CU_FUNC_ATTRIBUTE_MAX);
    const struct code *code = subject->code;
    const int values[2 * CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = code->max_threads,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = code->static_shared,
        [CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = constant_bytes(subject->kernel->library),
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = code->local_bytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = MIN(code->registers, MAX_REGISTERS),
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = code->ptx_target,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = CAPABILITY,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = max_dynamic_shared(subject),
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = setting_of(subject, SETTING_CARVEOUT, -1),
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}

static CUresult set_attribute(int attribute, int value, const struct subject *subject) {
    enum setting setting;
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        REQUIRE(value >= 0 && (int64_t)value + subject->code->static_shared <= MAX_SHARED_BYTES);
        setting = SETTING_MAX_DYNAMIC_SHARED;
        break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        REQUIRE(value >= -1 && value <= 100);
        setting = SETTING_CARVEOUT;
        break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    setting_change(subject, setting, value);
    return CUDA_SUCCESS;
}

CUresult api_cuFuncGetAttribute(int *value, int attribute, CUfunction handle) {
    struct subject subject;
    TRY(find_function(handle, &subject));
    return get_attribute(value, attribute, &subject);
}

CUresult api_cuKernelGetAttribute(int *value, int attribute, CUkernel handle, CUdevice ordinal) {
    struct subject subject;
    TRY(find_kernel(handle, ordinal, &subject));
    return get_attribute(value, attribute, &subject);
}

CUresult api_cuFuncSetAttribute(CUfunction handle, int attribute, int value) {
    struct subject subject;
    TRY(find_function(handle, &subject));
    return set_attribute(attribute, value, &subject);
}

CUresult api_cuKernelSetAttribute(int attribute, int value, CUkernel handle, CUdevice ordinal) {
    struct subject subject;
    TRY(find_kernel(handle, ordinal, &subject));
    return set_attribute(attribute, value, &subject);
}

// CUDA defines the next three to do nothing where the caches and the banks have fixed sizes.

CUresult api_cuFuncSetCacheConfig(CUfunction handle, int config) {
    REQUIRE(config >= 0 && config <= CU_FUNC_CACHE_PREFER_EQUAL);
    struct function *function;
    return function_find(handle, NULL, &function);
}

CUresult api_cuKernelSetCacheConfig(CUkernel handle, int config, CUdevice ordinal) {
    REQUIRE(config >= 0 && config <= CU_FUNC_CACHE_PREFER_EQUAL);
    struct subject subject;
    return find_kernel(handle, ordinal, &subject);
}

CUresult api_cuFuncSetSharedMemConfig(CUfunction handle, int config) {
    REQUIRE(config >= 0 && config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    struct function *function;
    return function_find(handle, NULL, &function);
}
