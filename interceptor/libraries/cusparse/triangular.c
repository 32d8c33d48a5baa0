// Triangular solves and incomplete factorisations: SpSV, SpSM, bsrsv2, bsrsm2, csrsv2, csrilu02 and csric02.
#include "schedule.h"

enum { UPDATE_GENERAL, UPDATE_DIAGONAL };

struct solver {
    struct handle base;
    struct schedule schedule;
    struct sparse analysed;
    bool is_lower;
    CUdeviceptr own_memory;
    struct scalar tolerance, boost;
    bool boosts;
};

static void forget_analysis(struct solver *solver) {
    free(solver->schedule.level_starts);
    CUcontext current;
    if (solver->own_memory && !gpu_attach(solver->base.context, &current))
        cuMemFree_v2(solver->own_memory);
    solver->schedule = (struct schedule){}, solver->own_memory = 0;
}

#define LIFETIME(create, destroy, Solver)                                                                    \
    EXPORT cusparseStatus_t create(Solver *solver) {                                                         \
        ENTER();                                                                                             \
        return object_create(solver, SOLVER, &(struct solver){}, sizeof **solver);                           \
    }                                                                                                        \
    EXPORT cusparseStatus_t destroy(Solver solver) {                                                         \
        ENTER();                                                                                             \
        if (handle_is_live(solver, SOLVER))                                                                  \
            forget_analysis(solver);                                                                         \
        return object_destroy(solver, SOLVER);                                                               \
    }
LIFETIME(cusparseSpSV_createDescr, cusparseSpSV_destroyDescr, cusparseSpSVDescr_t)
LIFETIME(cusparseSpSM_createDescr, cusparseSpSM_destroyDescr, cusparseSpSMDescr_t)
LIFETIME(cusparseCreateBsrsv2Info, cusparseDestroyBsrsv2Info, bsrsv2Info_t)
LIFETIME(cusparseCreateBsrsm2Info, cusparseDestroyBsrsm2Info, bsrsm2Info_t)
LIFETIME(cusparseCreateCsrsv2Info, cusparseDestroyCsrsv2Info, csrsv2Info_t)
LIFETIME(cusparseCreateCsrilu02Info, cusparseDestroyCsrilu02Info, csrilu02Info_t)
LIFETIME(cusparseCreateCsric02Info, cusparseDestroyCsric02Info, csric02Info_t)

// op(A), and which of its triangles counts.
struct system {
    struct sparse a;
    bool is_lower, has_unit_diagonal;
};

static int check_solver(cusparseHandle_t handle, struct solver *info) {
    TRY(handle_use(handle));
    EXPECT_LIVE(info, SOLVER);
    return SUCCESS;
}

static int check_analysed(cusparseHandle_t handle, struct solver *solver) {
    TRY(check_solver(handle, solver));
    return solver->schedule.level_starts ? SUCCESS : INVALID("the analysis to have been done");
}

static int make_system(struct sparse a, struct triangle triangle, int operation, struct system *system) {
    TRY(operate_sparse(&a, operation));
    TRY(check_shape("A", rows_of(a), columns_of(a), rows_of(a), rows_of(a)));
    if (facts_of(a.type).real != R_32F && facts_of(a.type).real != R_64F)
        return UNSUPPORTED("the data type %d", a.type);
    *system = (struct system){.a = a,
                              .is_lower = (triangle.fill == FILL_MODE_LOWER) == (operation == NON_TRANSPOSE),
                              .has_unit_diagonal = triangle.diagonal == DIAG_TYPE_UNIT};
    return SUCCESS;
}

static int analyse(cusparseHandle_t handle, struct solver *solver, struct system system,
                   struct schedule schedule) {
    solver->schedule = schedule, solver->analysed = system.a, solver->is_lower = system.is_lower;
    return schedule_analyse(handle, &solver->schedule, system.a, system.is_lower, system.has_unit_diagonal);
}

static int check_same_system(cusparseHandle_t handle, struct solver *solver, struct system system) {
    TRY(check_analysed(handle, solver));
    struct sparse a = system.a, old = solver->analysed;
    if (rows_of(a) != rows_of(old) || values_of(a) != values_of(old) || a.type != old.type ||
        a.is_transposed != old.is_transposed || system.is_lower != solver->is_lower)
        return INVALID("the matrix, operation and fill mode of the analysis");
    return SUCCESS;
}

// Copies the matrix's values into the schedule's order, or else replaces only its diagonal.
static int take_values(cusparseHandle_t handle, struct solver *solver, const void *values, int part) {
    const struct schedule *s = &solver->schedule;
    bool is_general = part == UPDATE_GENERAL;
    EXPECT(part == UPDATE_GENERAL || part == UPDATE_DIAGONAL);
    EXPECT(values || !(is_general ? solver->analysed.entries : s->m));
    return move(handle, (struct move){.to = s->values,
                                      .from = values,
                                      .from_places = wide(is_general ? s->sources : NULL),
                                      .count = s->m + (is_general ? s->entries : 0),
                                      .size = facts_of(solver->analysed.type).size});
}

static int check_sides(struct system system, struct dense b, struct dense x, int compute) {
    if (b.type != compute || x.type != compute || system.a.type != compute)
        return UNSUPPORTED("a mixture of data types");
    if (system.a.batches > 1 || b.batches > 1 || x.batches > 1)
        return UNSUPPORTED("batches");
    TRY(check_shape("the right-hand side", b.m, b.n, rows_of(system.a), x.n));
    return check_shape("the solution", x.m, x.n, b.m, b.n);
}

static int substitute(cusparseHandle_t handle, struct solver *solver, struct system system, const void *alpha,
                      struct dense b, struct dense x) {
    const struct schedule *schedule = &solver->schedule;
    EXPECT(alpha);
    TRY(check_dense_array(b));
    TRY(check_dense_array(x));
    bool is_same_layout =
        (b.row_step == x.row_step || x.m == 1) && (b.column_step == x.column_step || x.n == 1);
    if (x.m && x.n && b.values == x.values && !is_same_layout)
        return UNSUPPORTED("a solution in place whose layout is not that of the right-hand side");
    struct substitution s = {
        .tiling = tile(0, x.n, 1, lanes_for(x), schedule->entries / MAX(schedule->m, 1)),
        .levels = schedule->levels,
        .a = {.offsets = wide(schedule->offsets),
              .columns = wide(schedule->columns),
              .values = schedule->values + schedule->m * facts_of(x.type).size,
              .conjugate = system.a.conjugate},
        .diagonal = system.has_unit_diagonal ? NULL : schedule->values,
        .b = b,
        .x = x,
        .alpha = scalar_of(handle, alpha, x.type),
    };
    return schedule_run(handle, schedule, "sparse_substitute", x.type, &s.levels, s.tiling, &s);
}

// The generic API. Without a workspace, it solves.

static int generic_step(cusparseHandle_t handle, struct solver *solver, cusparseConstSpMatDescr_t matA,
                        int opA, const void *alpha, struct dense b, struct dense x, int compute,
                        struct workspace *workspace) {
    TRY(check_solver(handle, solver));
    EXPECT_LIVE(matA, SPARSE_MATRIX);
    struct system system;
    TRY(make_system(matA->view, matA->triangle, opA, &system));
    TRY(check_sides(system, b, x, compute));
    if (!workspace) {
        TRY(check_same_system(handle, solver, system));
        return substitute(handle, solver, system, alpha, b, x);
    }
    struct schedule schedule = take_schedule(workspace, system.a);
    SETTLE(workspace);
    TRY(check_sparse_arrays(system.a));
    forget_analysis(solver);
    TRY(analyse(handle, solver, system, schedule));
    return take_values(handle, solver, system.a.values, UPDATE_GENERAL);
}

#define SPSV(name, workspace, ...)                                                                           \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, cusparseOperation_t opA, const void *alpha,        \
                                 cusparseConstSpMatDescr_t matA, cusparseConstDnVecDescr_t vecX,             \
                                 cusparseDnVecDescr_t vecY, cudaDataType compute, cusparseSpSVAlg_t,         \
                                 cusparseSpSVDescr_t solver __VA_OPT__(, ) __VA_ARGS__) {                    \
        ENTER();                                                                                             \
        return spsv(handle, solver, matA, opA, alpha, vecX, vecY, compute, workspace);                       \
    }

// The vectors may be null until the solve.
static int spsv(cusparseHandle_t handle, struct solver *solver, cusparseConstSpMatDescr_t matA, int opA,
                const void *alpha, cusparseConstDnVecDescr_t vecX, cusparseDnVecDescr_t vecY, int compute,
                struct workspace *workspace) {
    EXPECT_LIVE(matA, SPARSE_MATRIX);
    if (vecX || !workspace)
        EXPECT_LIVE(vecX, DENSE_VECTOR);
    if (vecY || !workspace)
        EXPECT_LIVE(vecY, DENSE_VECTOR);
    struct dense absent = dense_vector(rows_of(matA->view), NULL, compute);
    return generic_step(handle, solver, matA, opA, alpha, vecX ? vecX->view : absent,
                        vecY ? vecY->view : absent, compute, workspace);
}

SPSV(cusparseSpSV_bufferSize, QUERY(size), size_t *size)
SPSV(cusparseSpSV_analysis, BUFFER(buffer), void *buffer)
SPSV(cusparseSpSV_solve, NULL)

#define SPSM(name, workspace, ...)                                                                           \
    EXPORT cusparseStatus_t name(                                                                            \
        cusparseHandle_t handle, cusparseOperation_t opA, cusparseOperation_t opB, const void *alpha,        \
        cusparseConstSpMatDescr_t matA, cusparseConstDnMatDescr_t matB, cusparseDnMatDescr_t matC,           \
        cudaDataType compute, cusparseSpSMAlg_t, cusparseSpSMDescr_t solver __VA_OPT__(, ) __VA_ARGS__) {    \
        ENTER();                                                                                             \
        EXPECT_LIVE(matB, DENSE_MATRIX);                                                                     \
        EXPECT_LIVE(matC, DENSE_MATRIX);                                                                     \
        struct dense b = matB->view;                                                                         \
        TRY(operate_dense(&b, opB));                                                                         \
        return generic_step(handle, solver, matA, opA, alpha, b, matC->view, compute, workspace);            \
    }
SPSM(cusparseSpSM_bufferSize, QUERY(size), size_t *size)
SPSM(cusparseSpSM_analysis, BUFFER(buffer), void *buffer)
SPSM(cusparseSpSM_solve, NULL)

#define UPDATE_MATRIX(name, Solver, Part)                                                                    \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, Solver solver, void *values, Part part) {          \
        ENTER();                                                                                             \
        TRY(check_analysed(handle, solver));                                                                 \
        return take_values(handle, solver, values, part);                                                    \
    }
UPDATE_MATRIX(cusparseSpSV_updateMatrix, cusparseSpSVDescr_t, cusparseSpSVUpdate_t)
UPDATE_MATRIX(cusparseSpSM_updateMatrix, cusparseSpSMDescr_t, cusparseSpSMUpdate_t)

// The older solvers

// A factorisation's rows depend on each other as those of its lower triangle do.
static int described_system(enum solver_task task, struct described described, int operation,
                            struct system *system) {
    struct sparse a;
    TRY(view_of_described(described, &a));
    TRY(check_sparse_arrays(a));
    struct triangle lower = {.fill = FILL_MODE_LOWER, .diagonal = DIAG_TYPE_NON_UNIT};
    return make_system(a, task == SUBSTITUTION ? described.descriptor->triangle : lower, operation, system);
}

int solver_buffer_size(cusparseHandle_t handle, struct solver *info, int *size) {
    TRY(check_solver(handle, info));
    EXPECT(size);
    *size = WORKSPACE_ALIGNMENT;
    return SUCCESS;
}

int solver_analyse(cusparseHandle_t handle, struct solver *info, enum solver_task task, struct described a,
                   int operation) {
    TRY(check_solver(handle, info));
    struct system system;
    TRY(described_system(task, a, operation, &system));
    // Work that is under way may still use the last analysis.
    TRY(read_back(handle, NULL, NULL, 0));
    forget_analysis(info);
    struct workspace measure = {};
    take_schedule(&measure, system.a);
    info->base.context = handle->base.context;
    TRY(STATUS_OF(cuMemAlloc_v2(&info->own_memory, measure.used)));
    return analyse(handle, info, system, take_schedule(BUFFER((void *)info->own_memory), system.a));
}

static int forget_zero_pivot(cusparseHandle_t handle, struct solver *info) {
    CUdeviceptr pivot = (CUdeviceptr)info->schedule.levels.zero_pivot;
    return STATUS_OF(cuMemsetD8Async(pivot, 0xff, sizeof(uint64_t), handle->base.stream));
}

// The values may have changed since the analysis, as when a factorisation came between.
int solver_substitute(cusparseHandle_t handle, struct solver *info, struct described a, int operation,
                      const void *alpha, struct dense b, struct dense x, int operation_bx) {
    struct system system;
    TRY(described_system(SUBSTITUTION, a, operation, &system));
    TRY(check_same_system(handle, info, system));
    TRY(check_dense(b));
    TRY(check_dense(x));
    if (operation_bx == CONJUGATE_TRANSPOSE)
        return UNSUPPORTED("a conjugated right-hand side");
    TRY(operate_dense(&b, operation_bx));
    TRY(operate_dense(&x, operation_bx));
    TRY(take_values(handle, info, system.a.values, UPDATE_GENERAL));
    TRY(forget_zero_pivot(handle, info));
    return substitute(handle, info, system, alpha, b, x);
}

int solver_factor(cusparseHandle_t handle, struct solver *info, enum solver_task task, struct described a) {
    struct system system;
    TRY(described_system(task, a, NON_TRANSPOSE, &system));
    TRY(check_same_system(handle, info, system));
    TRY(forget_zero_pivot(handle, info));
    if (!system.a.offsets.data)
        return system.a.m ? INVALID("the offsets of the rows") : SUCCESS;
    struct factorisation f = {.tiling = tile(0, 1, 1, 1, 0),
                              .levels = info->schedule.levels,
                              .a = system.a,
                              .diagonal = wide(info->schedule.sources),
                              .tolerance = info->tolerance,
                              .boost = info->boost,
                              .is_cholesky = task == INCOMPLETE_CHOLESKY,
                              .boosts = info->boosts};
    return schedule_run(handle, &info->schedule, "sparse_factor", f.a.type, &f.levels, f.tiling, &f);
}

int solver_boost(cusparseHandle_t handle, struct solver *info, bool boosts, const double *tolerance,
                 const void *boost, int type) {
    TRY(check_solver(handle, info));
    EXPECT(!boosts || (tolerance && boost));
    if ((info->boosts = boosts))
        info->tolerance = scalar_of(handle, tolerance, R_64F), info->boost = scalar_of(handle, boost, type);
    return SUCCESS;
}

static int find_zero_pivot(cusparseHandle_t handle, struct solver *info, int *position) {
    TRY(check_solver(handle, info));
    EXPECT(position);
    int64_t row = -1;
    if (info->schedule.level_starts)
        TRY(read_back(handle, &row, info->schedule.levels.zero_pivot, sizeof row));
    int found = row < 0 ? -1 : row / info->analysed.block_height + info->analysed.columns.base;
    if (handle->pointer_mode == POINTER_MODE_HOST) {
        *position = found;
    } else {
        TRY(STATUS_OF(cuMemsetD32Async((CUdeviceptr)position, found, 1, handle->base.stream)));
        TRY(read_back(handle, NULL, NULL, 0));
    }
    return row < 0 ? SUCCESS : ZERO_PIVOT;
}

#define FIND_ZERO_PIVOT(name, Info)                                                                          \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, Info info, int *position) {                        \
        ENTER();                                                                                             \
        return find_zero_pivot(handle, info, position);                                                      \
    }
FIND_ZERO_PIVOT(cusparseXbsrsv2_zeroPivot, bsrsv2Info_t)
FIND_ZERO_PIVOT(cusparseXbsrsm2_zeroPivot, bsrsm2Info_t)
FIND_ZERO_PIVOT(cusparseXcsrsv2_zeroPivot, csrsv2Info_t)
FIND_ZERO_PIVOT(cusparseXcsrilu02_zeroPivot, csrilu02Info_t)
FIND_ZERO_PIVOT(cusparseXcsric02_zeroPivot, csric02Info_t)
