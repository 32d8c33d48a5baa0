// Making descriptors, and setting and getting their attributes.
#include "descriptors.h"

// An attribute without an offset is for features that we lack, and only its default of zero is accepted.
struct attribute {
    int offset, size;
};
#define FIELD(type, field) {.offset = offsetof(struct type, field), .size = sizeof((struct type){}.field)}
#define ONLY_ZERO(type) {.offset = -1, .size = sizeof(type)}

static const struct attribute layout_attributes[] = {
    FIELD(layout, type),       FIELD(layout, order),        FIELD(layout, rows),
    FIELD(layout, columns),    FIELD(layout, leading),      FIELD(layout, batches),
    FIELD(layout, batch_step), FIELD(layout, plane_offset), FIELD(layout, batch_mode),
};

static const struct attribute matmul_attributes[] = {
    FIELD(matmul, compute_type),
    FIELD(matmul, scale_type),
    FIELD(matmul, pointer_mode),
    FIELD(matmul, a_operation),
    FIELD(matmul, b_operation),
    FIELD(matmul, c_operation),
    FIELD(matmul, fill),
    FIELD(matmul, epilogue),
    FIELD(matmul, bias),
    [10] = FIELD(matmul, bias_batch_step),
    FIELD(matmul, auxiliary),
    FIELD(matmul, auxiliary_leading),
    FIELD(matmul, auxiliary_batch_step),
    ONLY_ZERO(int64_t),  // The step between a batch's vectors of alpha.
    FIELD(matmul, multiprocessor_target),
    [17 ... 21] = ONLY_ZERO(void *),  // This and the rest scale 8-bit and 4-bit floats.
    FIELD(matmul, auxiliary_type),
    [23 ... 24] = ONLY_ZERO(void *),
    FIELD(matmul, fast_accumulation),
    FIELD(matmul, bias_type),
    [31 ... 35] = ONLY_ZERO(int),
    ONLY_ZERO(void *),
    ONLY_ZERO(int),
};

static const struct attribute transform_attributes[] = {
    FIELD(transform, scale_type),
    FIELD(transform, pointer_mode),
    FIELD(transform, a_operation),
    FIELD(transform, b_operation),
};

static const struct attribute preference_attributes[] = {
    FIELD(preference, search_mode),         FIELD(preference, workspace_bytes),
    FIELD(preference, masks_of_cuda_11[0]), FIELD(preference, reduction_mask),
    FIELD(preference, masks_of_cuda_11[1]), FIELD(preference, alignments[0]),
    FIELD(preference, alignments[1]),       FIELD(preference, alignments[2]),
    FIELD(preference, alignments[3]),       FIELD(preference, waves),
    FIELD(preference, masks_of_cuda_11[2]), FIELD(preference, masks_of_cuda_11[3]),
    FIELD(preference, implementation_mask), FIELD(preference, masks_of_cuda_11[4]),
};

static const struct attribute algorithm_attributes[] = {
    FIELD(algorithm, settings[0]), FIELD(algorithm, settings[1]), FIELD(algorithm, settings[2]),
    FIELD(algorithm, settings[3]), FIELD(algorithm, settings[4]), FIELD(algorithm, settings[5]),
    FIELD(algorithm, settings[6]), FIELD(algorithm, shapes[0]),   FIELD(algorithm, shapes[1]),
};

static const char zeros[sizeof(int64_t)];

static int set_attribute(char *descriptor, struct attribute attribute, int number, const void *value,
                         size_t size) {
    EXPECT(descriptor && value && attribute.size && size == (size_t)attribute.size);
    if (attribute.offset < 0)
        return memcmp(value, zeros, size) ? UNSUPPORTED("attribute %d", number) : SUCCESS;
    memcpy(descriptor + attribute.offset, value, size);
    return SUCCESS;
}

// A size of zero asks how much there is.
static int get_attribute(const char *descriptor, struct attribute attribute, void *value, size_t size,
                         size_t *written) {
    EXPECT(descriptor && attribute.size);
    EXPECT(size ? value && size >= (size_t)attribute.size : written != NULL);
    SET_OPTIONAL(written, attribute.size);
    if (size)
        memcpy(value, attribute.offset < 0 ? zeros : descriptor + attribute.offset, attribute.size);
    return SUCCESS;
}

#define LOOK_UP(table, number) ((unsigned)(number) < COUNT(table) ? table[number] : (struct attribute){})
#define ATTRIBUTES(setter, getter, table)                                                                    \
    EXPORT int setter(void *descriptor, int number, const void *value, size_t size) {                        \
        ENTER();                                                                                             \
        return set_attribute(descriptor, LOOK_UP(table, number), number, value, size);                       \
    }                                                                                                        \
    EXPORT int getter(const void *descriptor, int number, void *value, size_t size, size_t *written) {       \
        ENTER();                                                                                             \
        return get_attribute(descriptor, LOOK_UP(table, number), value, size, written);                      \
    }
ATTRIBUTES(cublasLtMatrixLayoutSetAttribute, cublasLtMatrixLayoutGetAttribute, layout_attributes)
ATTRIBUTES(cublasLtMatmulDescSetAttribute, cublasLtMatmulDescGetAttribute, matmul_attributes)
ATTRIBUTES(cublasLtMatrixTransformDescSetAttribute, cublasLtMatrixTransformDescGetAttribute,
           transform_attributes)
ATTRIBUTES(cublasLtMatmulPreferenceSetAttribute, cublasLtMatmulPreferenceGetAttribute, preference_attributes)
ATTRIBUTES(cublasLtMatmulAlgoConfigSetAttribute, cublasLtMatmulAlgoConfigGetAttribute, algorithm_attributes)

// What our one algorithm can do. It has no options, tiles or stages to choose among.
EXPORT int cublasLtMatmulAlgoCapGetAttribute(const struct algorithm *algorithm, int number, void *value,
                                             size_t size, size_t *written) {
    enum {
        STRIDED_BATCHES = 3,
        OUT_OF_PLACE = 4,
        TILES = 6,
        POINTER_MODES = 11,
        EPILOGUES = 12,
        STAGES = 13
    };
    enum { NUMERICAL_FLAGS = 15, ALIGNMENTS = 16, POINTER_ARRAYS = 21, LAST = 22 };
    static const uint64_t capabilities[LAST + 1] = {
        [STRIDED_BATCHES] = 1,
        [OUT_OF_PLACE] = 1,
        [POINTER_MODES] = 31,
        [EPILOGUES] = EPILOGUE_DEFAULT | EPILOGUE_RELU | EPILOGUE_BIAS | EPILOGUE_GELU |
                      EPILOGUE_GELU_GRADIENT | EPILOGUE_SUMS,
        [ALIGNMENTS... ALIGNMENTS + 3] = 1,
        [POINTER_ARRAYS] = 1,
    };
    ENTER();
    EXPECT(algorithm && number >= 0 && number <= LAST);
    if (number == TILES || number == STAGES) {
        SET_OPTIONAL(written, 0);
        return SUCCESS;
    }
    struct attribute attribute = {.offset = number * sizeof *capabilities,
                                  .size = number == NUMERICAL_FLAGS ? 8 : 4};
    return get_attribute((const char *)capabilities, attribute, value, size, written);
}

// Programs copy descriptors by the size that their header gives, which is at most this.
enum { OPAQUE_BYTES = 256 };

#define UNWRAP(...) __VA_ARGS__
#define DESCRIPTOR(init, create, destroy, kind, initial, ...)                                                \
    EXPORT int init(struct kind *descriptor, size_t size __VA_OPT__(, ) __VA_ARGS__) {                       \
        ENTER();                                                                                             \
        EXPECT(descriptor);                                                                                  \
        REQUIRE_OR(size >= sizeof *descriptor, ALLOC_FAILED);                                                \
        *descriptor = (struct kind){UNWRAP initial};                                                         \
        return SUCCESS;                                                                                      \
    }                                                                                                        \
    EXPORT int create(struct kind **descriptor __VA_OPT__(, ) __VA_ARGS__) {                                 \
        ENTER();                                                                                             \
        EXPECT(descriptor);                                                                                  \
        REQUIRE_OR(*descriptor = calloc(1, OPAQUE_BYTES), ALLOC_FAILED);                                     \
        **descriptor = (struct kind){UNWRAP initial};                                                        \
        return SUCCESS;                                                                                      \
    }                                                                                                        \
    EXPORT int destroy(struct kind *descriptor) {                                                            \
        free(descriptor);                                                                                    \
        return SUCCESS;                                                                                      \
    }

DESCRIPTOR(cublasLtMatrixLayoutInit_internal, cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, layout,
           (.type = type, .order = ORDER_COLUMNS, .rows = rows, .columns = columns, .leading = leading,
            .batches = 1),
           int type, uint64_t rows, uint64_t columns, int64_t leading)
DESCRIPTOR(cublasLtMatmulDescInit_internal, cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, matmul,
           (.compute_type = compute_type, .scale_type = scale_type, .fill = FILL_FULL,
            .epilogue = EPILOGUE_DEFAULT, .bias_type = -1, .auxiliary_type = -1),
           int compute_type, int scale_type)
DESCRIPTOR(cublasLtMatrixTransformDescInit_internal, cublasLtMatrixTransformDescCreate,
           cublasLtMatrixTransformDescDestroy, transform, (.scale_type = scale_type), int scale_type)
DESCRIPTOR(cublasLtMatmulPreferenceInit_internal, cublasLtMatmulPreferenceCreate,
           cublasLtMatmulPreferenceDestroy, preference,
           (.implementation_mask = -1, .reduction_mask = 7, .alignments = {256, 256, 256, 256}))
