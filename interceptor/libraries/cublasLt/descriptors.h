// What cuBLASLt's opaque descriptors hold. A program may keep them on its stack, which bounds their sizes.
#pragma once

#include "../blas/product.h"

enum { ORDER_COLUMNS, ORDER_ROWS };
enum { BATCH_STRIDED, BATCH_POINTER_ARRAY };
enum { FILL_FULL = 2 };
enum { POINTER_MODE_VECTORS = 2, POINTER_MODE_ALPHA_VECTOR, POINTER_MODE_ALPHA_VECTOR_HOST_BETA };
enum {
    EPILOGUE_DEFAULT = 1,
    EPILOGUE_RELU = 2,
    EPILOGUE_BIAS = 4,
    EPILOGUE_SUM_OF_D = 16,
    EPILOGUE_GELU = 32,
    EPILOGUE_AUXILIARY = 128,
    EPILOGUE_GELU_GRADIENT = 64 | EPILOGUE_AUXILIARY,
    EPILOGUE_SUM_OF_A = 256,
    EPILOGUE_SUM_OF_B = 512,
    // These write the bias's gradient to where the bias would be.
    EPILOGUE_SUMS = EPILOGUE_SUM_OF_A | EPILOGUE_SUM_OF_B | EPILOGUE_SUM_OF_D,
};

struct layout {
    int type, order;
    int64_t rows, columns, leading, batch_step, plane_offset;
    int batches, batch_mode;
};

struct matmul {
    int compute_type, scale_type, pointer_mode, a_operation, b_operation, c_operation, fill, epilogue;
    void *bias, *auxiliary;
    int64_t bias_batch_step, auxiliary_leading, auxiliary_batch_step;
    int bias_type, auxiliary_type;  // -1 means the result's.
    int multiprocessor_target;
    int8_t fast_accumulation;
};

struct transform {
    int scale_type, pointer_mode, a_operation, b_operation;
};

// Our one algorithm meets any preference, so these are only kept for the program to read back.
struct preference {
    uint64_t workspace_bytes, implementation_mask;
    uint32_t search_mode, reduction_mask, alignments[4], masks_of_cuda_11[5];
    float waves;
};

struct algorithm {
    uint32_t settings[7];  // The first is its number.
    uint16_t shapes[2];
    uint64_t unused[4];
};
