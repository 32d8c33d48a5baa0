// The names and descriptions of CUDA's error codes.
#include "entry_points.h"

static const struct error {
    CUresult code;
    const char *name, *description;
} errors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
#define ERROR(name, code, description) {code, "CUDA_ERROR_" #name, description},
#include "../../common/errors.def"
};

static const struct error *find_error(CUresult code) {
    static const struct error unknown;
    for (size_t i = 0; i < COUNT(errors); i++)
        if (errors[i].code == code)
            return &errors[i];
    return &unknown;
}

CUresult api_cuGetErrorName(CUresult code, const char **name) {
    REQUIRE(name);
    *name = find_error(code)->name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGetErrorString(CUresult code, const char **description) {
    REQUIRE(description);
    *description = find_error(code)->description;
    return *description ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
