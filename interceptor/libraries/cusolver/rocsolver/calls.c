#include "calls.h"

#include "api.h"

enum { TYPES = C_64F + 1 };

static struct {
#define X(name, parameters) int(*name) parameters;
    ROCSOLVER_HANDLE_FUNCTIONS(X)
#undef X
#define X(name, complex_name, parameters) int(*name[TYPES]) parameters;
    ROCSOLVER_ROUTINES(X)
#undef X
} rocsolver;

#define OF_HANDLES(name, parameters) {"rocblas_" #name, &rocsolver.name},
#define IN_EACH_TYPE(name, complex_name, parameters)                                                         \
    {"rocsolver_s" #name, &rocsolver.name[R_32F]}, {"rocsolver_d" #name, &rocsolver.name[R_64F]},            \
        {"rocsolver_c" #complex_name, &rocsolver.name[C_32F]},                                               \
        {"rocsolver_z" #complex_name, &rocsolver.name[C_64F]},
static const struct rocm_function functions[] = {ROCSOLVER_HANDLE_FUNCTIONS(OF_HANDLES)
                                                     ROCSOLVER_ROUTINES(IN_EACH_TYPE)};

static int create_handle(void **handle, void *stream) {
    TRY(rocsolver.create_handle(handle));
    TRY(rocsolver.set_atomics_mode(*handle, ROCSOLVER_NO_ATOMICS));
    return rocsolver.set_stream(*handle, stream);
}

static int destroy_handle(void *handle) {
    return rocsolver.destroy_handle(handle);
}

static struct rocm_library library = {.name = "rocSOLVER",
                                      .stem = "rocsolver",
                                      ROCM_FUNCTIONS(functions),
                                      .embeds_kernels = true,
                                      .uses_rocblas = true,
                                      .create_handle = create_handle,
                                      .destroy_handle = destroy_handle};

// Vectors that are to overwrite the program's matrix are first found apart.
static int singular_vectors(char letter) {
    return letter == 'A'   ? ROCSOLVER_ALL_VECTORS
           : letter == 'N' ? ROCSOLVER_NO_SINGULAR_VECTORS
                           : ROCSOLVER_SINGULAR_VECTORS;
}

static int call_routine(const struct solver_call *c, void *handle) {
    int uplo = c->uplo == 'U' ? ROCSOLVER_UPPER : ROCSOLVER_LOWER;
    int trans = c->trans == 'N'   ? ROCSOLVER_NONE
                : c->trans == 'T' ? ROCSOLVER_TRANSPOSE
                                  : ROCSOLVER_CONJUGATE_TRANSPOSE;
    int side = c->side == 'L' ? ROCSOLVER_LEFT : ROCSOLVER_RIGHT;
    int diag = c->diag == 'U' ? ROCSOLVER_UNIT : ROCSOLVER_NON_UNIT;
    int eigenvectors = c->right_vectors == 'V' ? ROCSOLVER_EIGENVECTORS : ROCSOLVER_NO_EIGENVECTORS;
    int m = c->m, n = c->n, k = c->k;
#define CALL(name, ...) rocsolver.name[c->type](handle, __VA_ARGS__)
#define MATRIX(x) c->x.data, c->x.leading
#define MATRICES(x) MATRIX(x), c->x.stride
    switch (c->routine) {
    // The 32-bit form has a kernel for panels that can miss the pivot, and so calls some regular matrices
    // singular. It compares a row's value from the column before.
    case LU: return CALL(getrf_64, m, n, MATRIX(a), c->vector, c->info);
    case LU_WITHOUT_PIVOTS: return CALL(getrf_npvt, m, n, MATRIX(a), c->info);
    case LU_SOLVE: return CALL(getrs, trans, n, k, MATRIX(a), c->vector, MATRIX(b));
    case CHOLESKY:
        return c->has_pointer_arrays ? CALL(potrf_batched, uplo, n, MATRIX(a), c->info, c->batches)
                                     : CALL(potrf, uplo, n, MATRIX(a), c->info);
    case CHOLESKY_SOLVE:
        return c->has_pointer_arrays ? CALL(potrs_batched, uplo, n, k, MATRIX(a), MATRIX(b), c->batches)
                                     : CALL(potrs, uplo, n, k, MATRIX(a), MATRIX(b));
    case CHOLESKY_INVERSE: return CALL(potri, uplo, n, MATRIX(a), c->info);
    case TRIANGULAR_INVERSE: return CALL(trtri, uplo, diag, n, MATRIX(a), c->info);
    case QR: return CALL(geqrf, m, n, MATRIX(a), c->vector);
    case FORM_Q: return CALL(orgqr, m, n, k, MATRIX(a), c->vector);
    case APPLY_Q: return CALL(ormqr, side, trans, m, n, k, MATRIX(a), c->vector, MATRIX(b));
    case EIGENPROBLEM:
        return CALL(syevd_strided_batched, eigenvectors, uplo, n, MATRICES(a), c->vector, n, c->spare, n,
                    c->info, c->batches);
    // Not gesvdj or gesdd, which work on the matrix times its adjoint, and so lose the small values.
    default:
        return CALL(gesvd_strided_batched, singular_vectors(c->left_vectors),
                    singular_vectors(c->right_vectors), m, n, MATRICES(a), c->vector, k, MATRICES(u),
                    MATRICES(vt), c->spare, k, ROCSOLVER_IN_PLACE, c->info, c->batches);
    }
}

static int perform(const struct rocm_call *call, void *handle, void *) {
    int status = call_routine((const struct solver_call *)call, handle);
    return status == ROCSOLVER_PERFORMANCE_DEGRADED ? 0 : status;
}

// While a handle measures its workspace, a routine only checks its arguments.
static int rehearse(void *call, void *handle) {
    TRY(rocsolver.start_device_memory_size_query(handle));
    int status = call_routine(call, handle);
    TRY(rocsolver.stop_device_memory_size_query(handle, &(size_t){}));
    return status == ROCSOLVER_SIZE_INCREASED || status == ROCSOLVER_SIZE_UNCHANGED ? 0 : status;
}

bool rocsolver_serves(CUstream stream) {
    return rocm_service(&library, stream);
}

CUresult rocsolver_call(CUstream stream, struct solver_call call) {
    int is_capturing;
    TRY(cuStreamIsCapturing(stream, &is_capturing));
    REQUIRE_OR(!is_capturing || rocm_plan(&library, stream, rehearse, &call), CUDA_ERROR_NOT_SUPPORTED);
    call.call = (struct rocm_call){.library = &library, .subject = "a routine", .perform = perform};
    return rocm_call(stream, &call.call, sizeof call);
}
