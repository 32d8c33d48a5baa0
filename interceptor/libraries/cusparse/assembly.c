// Sums and products whose result is sparse: csrgeam2 and SpGEMM. Each lists the result's terms, sorts them by
// their place, and sums those of one place.
#include "sparse.h"

static int sort_terms(cusparseHandle_t handle, struct sorter *terms) {
    TRY(sorter_sort(handle, terms));
    return sorter_number_keys(handle, terms);
}

static int64_t *positions_of(const struct sorter *terms) {
    return (int64_t *)terms->spare;
}

static int write_pattern(cusparseHandle_t handle, const struct sorter *terms, struct sparse c) {
    return sorter_unpack(handle, terms,
                         (struct unpacking){.positions = wide(positions_of(terms)), .result = c});
}

static int write_values(cusparseHandle_t handle, const struct sorter *terms, struct summation s,
                        const void *alpha, const void *beta) {
    EXPECT(alpha && beta);
    TRY(check_sparse_arrays(s.a));
    TRY(check_sparse_arrays(s.b));
    s.records = terms->records, s.positions = wide(positions_of(terms)), s.count = terms->count;
    s.alpha = scalar_of(handle, alpha, s.c.type), s.beta = scalar_of(handle, beta, s.c.type);
    return launch_over(handle, &entry_kernels, "sparse_sum", s.c.type, s.count, &s);
}

// csrgeam2. Both steps sort the terms, since a program need not keep its buffer between them.

static int list_entries(cusparseHandle_t handle, struct sorter *terms, int64_t first, struct sparse a) {
    if (a.entries && !(a.offsets.data && a.columns.data))
        return INVALID("the offsets and columns of both operands");
    return sorter_list(handle, terms, first, (struct listing){.a = a, .count = a.entries});
}

static int prepare_sum(cusparseHandle_t handle, struct described a, struct described b, struct described c,
                       struct summation *s, struct sorter *terms, struct workspace *workspace) {
    TRY(handle_use(handle));
    TRY(view_of_described(a, &s->a));
    TRY(view_of_described(b, &s->b));
    TRY(view_of_described(c, &s->c));
    if (s->a.entries + s->b.entries >= INT32_MAX)
        return UNSUPPORTED("2^31 entries or more in its two operands");
    *terms = take_sorter(workspace, s->a.entries + s->b.entries);
    SETTLE(workspace);
    TRY(list_entries(handle, terms, 0, s->a));
    TRY(list_entries(handle, terms, s->a.entries, s->b));
    return sort_terms(handle, terms);
}

int csrgeam2(cusparseHandle_t handle, const void *alpha, struct described a, const void *beta,
             struct described b, struct described c, struct workspace *workspace) {
    struct summation s = {};
    struct sorter terms;
    TRY(prepare_sum(handle, a, b, c, &s, &terms, workspace));
    if (workspace->is_query)
        return SUCCESS;
    s.c.entries = terms.count;
    TRY(check_sparse_arrays(s.c));
    TRY(write_pattern(handle, &terms, s.c));
    return write_values(handle, &terms, s, alpha, beta);
}

EXPORT cusparseStatus_t cusparseXcsrgeam2Nnz(cusparseHandle_t handle, int m, int n,
                                             const cusparseMatDescr_t descrA, int nnzA, const int *offsetsA,
                                             const int *columnsA, const cusparseMatDescr_t descrB, int nnzB,
                                             const int *offsetsB, const int *columnsB,
                                             const cusparseMatDescr_t descrC, int *offsetsC, int *nnzC,
                                             void *buffer) {
    ENTER();
    EXPECT(offsetsC || !m);
    struct described a = {.view = csr(m, n, nnzA, NULL, R_32F, offsetsA, columnsA, 0), .descriptor = descrA};
    struct described b = {.view = csr(m, n, nnzB, NULL, R_32F, offsetsB, columnsB, 0), .descriptor = descrB};
    struct described c = {.view = csr(m, n, 0, NULL, R_32F, offsetsC, NULL, 0), .descriptor = descrC};
    struct summation s = {};
    struct sorter terms;
    TRY(prepare_sum(handle, a, b, c, &s, &terms, BUFFER(buffer)));
    TRY(write_pattern(handle, &terms, s.c));
    // The low half of the count comes first.
    return nnzC ? deliver(handle, nnzC, positions_of(&terms) + terms.count, sizeof *nnzC) : SUCCESS;
}

// SpGEMM

enum stage { CREATED, COUNTED, SORTED };

struct cusparseSpGEMMDescr {
    struct handle base;
    enum stage stage;
    int64_t entries_a, entries_b, entries_c, products;
    int64_t *first_products;  // Of each entry of A, in the first buffer.
    struct sorter terms;      // In the second buffer, or the fourth of SpGEMMreuse.
    bool has_addend;          // C came with entries that count, whose places may not be the products'.
    struct sparse addend;     // A copy of their values, in the second buffer.
};

// The arguments that all the steps have.
struct spgemm {
    cusparseHandle_t handle;
    int opA, opB;
    cusparseConstSpMatDescr_t matA, matB;
    cusparseSpMatDescr_t matC;
    cusparseSpGEMMDescr_t descr;
    const cudaDataType *compute;  // Null if the step is not told.
};

// How many bits of a key the column takes.
static int column_bits(struct sparse c) {
    return 64 - __builtin_clzll(c.n | 1);
}

static int check_step(struct spgemm g, enum stage needed) {
    static const char *const steps[] = {[COUNTED] = "workEstimation", [SORTED] = "compute, or reuse's nnz,"};
    cusparseConstSpMatDescr_t matA = g.matA, matB = g.matB, matC = g.matC;
    cusparseSpGEMMDescr_t descr = g.descr;
    TRY(handle_use(g.handle));
    EXPECT_LIVE(matA, SPARSE_MATRIX);
    EXPECT_LIVE(matB, SPARSE_MATRIX);
    EXPECT_LIVE(matC, SPARSE_MATRIX);
    EXPECT_LIVE(descr, SPGEMM_DESCRIPTOR);
    struct sparse a = matA->view, b = matB->view, c = matC->view;
    if (matA->format != FORMAT_CSR || matB->format != FORMAT_CSR || matC->format != FORMAT_CSR)
        return UNSUPPORTED("formats other than CSR");
    if (g.opA != NON_TRANSPOSE || g.opB != NON_TRANSPOSE || a.batches > 1 || b.batches > 1 || c.batches > 1)
        return UNSUPPORTED("transposes or batches");
    if (a.type != c.type || b.type != c.type || (g.compute && *g.compute != c.type))
        return UNSUPPORTED("a mixture of data types");
    TRY(check_product_types(c.type, c.type, c.type, c.type));
    TRY(check_shape("B", b.m, b.n, a.n, b.n));
    TRY(check_shape("C", c.m, c.n, a.m, b.n));
    if (a.entries > INT32_MAX || b.entries > INT32_MAX || c.m >> (63 - column_bits(c)))
        return UNSUPPORTED("an operand of 2^31 entries, or a result of about 2^62 places");
    if (descr->stage < needed)
        return INVALID("%s to have been called with a buffer", steps[needed]);
    if (needed && (a.entries != descr->entries_a || b.entries != descr->entries_b))
        return INVALID("the same operands in every step");
    return SUCCESS;
}

// In these steps, a null buffer asks for the size, and any other comes with its own.
static struct workspace buffer_or_query(size_t *size, void *buffer) {
    return (struct workspace){.memory = buffer, .size = size, .is_query = !buffer};
}

static int check_size(const struct workspace *workspace) {
    size_t *bufferSize = workspace->size;
    EXPECT(bufferSize);
    if (*bufferSize >= workspace->used)
        return SUCCESS;
    say_once("%s needs a buffer of %zu bytes, not %zu", called_function, workspace->used, *bufferSize);
    return INSUFFICIENT_RESOURCES;
}

// For the buffers that our algorithm does not use.
static int unused_buffer(size_t *size, void *buffer) {
    return buffer ? SUCCESS : workspace_settle(QUERY(size));
}

static int find_addend(struct spgemm g, const void *beta, bool *has_addend) {
    struct sparse c = g.matC->view;
    cuDoubleComplex on_host;
    *has_addend = beta && c.entries && c.offsets.data && c.columns.data && c.values;
    if (*has_addend && g.handle->pointer_mode == POINTER_MODE_DEVICE) {
        TRY(read_back(g.handle, &on_host, beta, facts_of(c.type).size));
        beta = &on_host;
    }
    *has_addend = *has_addend && !is_zero(scalar_at(beta, c.type, POINTER_MODE_HOST));
    return SUCCESS;
}

static int count_products(struct spgemm g, const void *beta, struct workspace workspace) {
    TRY(check_step(g, CREATED));
    struct sparse a = g.matA->view, b = g.matB->view;
    int64_t *first = workspace_take(&workspace, a.entries + 1, sizeof *first),
            *totals = take_totals(&workspace);
    SETTLE(&workspace);
    TRY(check_size(&workspace));
    int64_t products = 0;
    bool has_addend;
    TRY(find_addend(g, beta, &has_addend));
    if (a.entries && b.entries) {
        if (!a.offsets.data || !a.columns.data || !b.offsets.data || !b.columns.data)
            return INVALID("the offsets and columns of both operands");
        TRY(derive(
            g.handle,
            (struct derivation){
                .kind = LENGTHS_OF_ROWS, .to = wide(first), .from = a.columns, .a = b, .count = a.entries}));
        TRY(scan(g.handle, wide(first), wide(first), a.entries, totals));
        TRY(read_back(g.handle, &products, first + a.entries, sizeof products));
    }
    *g.descr = (struct cusparseSpGEMMDescr){.base = g.descr->base,
                                            .stage = COUNTED,
                                            .entries_a = a.entries,
                                            .entries_b = b.entries,
                                            .products = products,
                                            .first_products = first,
                                            .has_addend = has_addend};
    return SUCCESS;
}

static int sort_products(struct spgemm g, struct workspace workspace) {
    TRY(check_step(g, COUNTED));
    struct sparse c = g.matC->view, addend = g.descr->has_addend ? c : (struct sparse){};
    int64_t products = g.descr->products;
    int size = facts_of(c.type).size;
    struct sorter terms = take_sorter(&workspace, products + addend.entries);
    void *old_values = workspace_take(&workspace, addend.entries, size);
    SETTLE(&workspace);
    TRY(check_size(&workspace));
    TRY(check_sparse_arrays(addend));
    terms.shift = column_bits(c);
    TRY(move(g.handle,
             (struct move){.to = old_values, .from = c.values, .count = addend.entries, .size = size}));
    TRY(sorter_list(g.handle, &terms, products,
                    (struct listing){.a = addend, .count = addend.entries, .first_source = -terms.count}));
    TRY(sorter_list(g.handle, &terms, 0,
                    (struct listing){.a = g.matA->view,
                                     .b = g.matB->view,
                                     .first_products = wide(g.descr->first_products),
                                     .count = products}));
    TRY(sort_terms(g.handle, &terms));
    int64_t entries;
    TRY(read_back(g.handle, &entries, positions_of(&terms) + terms.count, sizeof entries));
    if (!g.matC->view.offsets.is_wide && entries >= INT32_MAX) {
        say_once("%s needs 64-bit offsets for %ld entries", called_function, entries);
        return INSUFFICIENT_RESOURCES;
    }
    g.descr->addend = sparse_matrix(c.m, c.n, addend.entries, old_values, c.type);
    g.descr->stage = SORTED, g.descr->terms = terms, g.descr->entries_c = g.matC->view.entries = entries;
    return SUCCESS;
}

static int check_result(struct spgemm g) {
    TRY(check_step(g, SORTED));
    if (g.matC->view.entries != g.descr->entries_c)
        return INVALID("C to have %ld entries, not %ld", g.descr->entries_c, g.matC->view.entries);
    return SUCCESS;
}

static int write_product_pattern(struct spgemm g) {
    TRY(check_result(g));
    struct sparse c = g.matC->view;
    if (c.entries && !(c.offsets.data && c.columns.data))
        return INVALID("the offsets and columns of C, from cusparseCsrSetPointers");
    return write_pattern(g.handle, &g.descr->terms, c);
}

static int write_product_values(struct spgemm g, const void *alpha, const void *beta) {
    TRY(check_result(g));
    struct summation s = {.a = g.matA->view,
                          .b = g.matB->view,
                          .c = g.matC->view,
                          .addend = g.descr->addend,
                          .is_product = true};
    TRY(check_sparse_arrays(s.c));
    return write_values(g.handle, &g.descr->terms, s, alpha, beta);
}

EXPORT cusparseStatus_t cusparseSpGEMM_createDescr(cusparseSpGEMMDescr_t *descr) {
    ENTER();
    return object_create(descr, SPGEMM_DESCRIPTOR, &(struct cusparseSpGEMMDescr){}, sizeof **descr);
}

EXPORT cusparseStatus_t cusparseSpGEMM_getNumProducts(cusparseSpGEMMDescr_t descr, int64_t *products) {
    ENTER();
    EXPECT_LIVE(descr, SPGEMM_DESCRIPTOR);
    EXPECT(products && descr->stage >= COUNTED);
    *products = descr->products;
    return SUCCESS;
}

// The two lists of parameters, and the structure that they make.
#define WITH_SCALARS                                                                                         \
    cusparseHandle_t handle, cusparseOperation_t opA, cusparseOperation_t opB,                               \
        [[maybe_unused]] const void *alpha, cusparseConstSpMatDescr_t matA, cusparseConstSpMatDescr_t matB,  \
        [[maybe_unused]] const void *beta, cusparseSpMatDescr_t matC, cudaDataType compute,                  \
        cusparseSpGEMMAlg_t, cusparseSpGEMMDescr_t descr
#define WITHOUT_SCALARS                                                                                      \
    cusparseHandle_t handle, cusparseOperation_t opA, cusparseOperation_t opB,                               \
        cusparseConstSpMatDescr_t matA, cusparseConstSpMatDescr_t matB, cusparseSpMatDescr_t matC,           \
        cusparseSpGEMMAlg_t, cusparseSpGEMMDescr_t descr
#define STEP(compute) ((struct spgemm){handle, opA, opB, matA, matB, matC, descr, compute})

EXPORT cusparseStatus_t cusparseSpGEMM_workEstimation(WITH_SCALARS, size_t *size, void *buffer) {
    ENTER();
    return count_products(STEP(&compute), beta, buffer_or_query(size, buffer));
}

EXPORT cusparseStatus_t cusparseSpGEMM_estimateMemory(WITH_SCALARS, float, size_t *size3, void *buffer3,
                                                      size_t *size2) {
    ENTER();
    TRY(check_step(STEP(&compute), COUNTED));
    TRY(unused_buffer(size3, buffer3));
    return size2 ? sort_products(STEP(&compute), *QUERY(size2)) : SUCCESS;
}

EXPORT cusparseStatus_t cusparseSpGEMM_compute(WITH_SCALARS, size_t *size, void *buffer) {
    ENTER();
    return sort_products(STEP(&compute), buffer_or_query(size, buffer));
}

EXPORT cusparseStatus_t cusparseSpGEMM_copy(WITH_SCALARS) {
    ENTER();
    // The values come first, while C's offsets still tell whether it has old ones.
    TRY(write_product_values(STEP(&compute), alpha, beta));
    return write_product_pattern(STEP(&compute));
}

EXPORT cusparseStatus_t cusparseSpGEMMreuse_workEstimation(WITHOUT_SCALARS, size_t *size, void *buffer) {
    ENTER();
    return count_products(STEP(NULL), NULL, buffer_or_query(size, buffer));
}

// Of these buffers, a program keeps only the fourth.
EXPORT cusparseStatus_t cusparseSpGEMMreuse_nnz(WITHOUT_SCALARS, size_t *size2, void *buffer2, size_t *size3,
                                                void *buffer3, size_t *size4, void *buffer4) {
    ENTER();
    TRY(unused_buffer(size2, buffer2));
    TRY(unused_buffer(size3, buffer3));
    return sort_products(STEP(NULL), buffer_or_query(size4, buffer4));
}

EXPORT cusparseStatus_t cusparseSpGEMMreuse_copy(WITHOUT_SCALARS, size_t *size, void *buffer) {
    ENTER();
    TRY(check_step(STEP(NULL), SORTED));
    return buffer ? write_product_pattern(STEP(NULL)) : unused_buffer(size, buffer);
}

EXPORT cusparseStatus_t cusparseSpGEMMreuse_compute(WITH_SCALARS) {
    ENTER();
    return write_product_values(STEP(&compute), alpha, beta);
}
