#include "errors.h"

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

const char *error_name(CUresult code) {
    return find_error(code)->name;
}

const char *error_description(CUresult code) {
    return find_error(code)->description;
}
