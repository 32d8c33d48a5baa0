#include "descriptors.h"

enum { SPMAT_FILL_MODE, SPMAT_DIAG_TYPE };

int object_create(void *result, uint32_t mark, const void *contents, size_t size) {
    EXPECT(result);
    struct handle *object = duplicate(contents, size);
    REQUIRE_OR(object, ALLOC_FAILED);
    object->mark = mark;
    memcpy(result, &object, sizeof object);
    return SUCCESS;
}

int object_destroy(const void *object, uint32_t mark) {
    if (object && !handle_is_live(object, mark))
        return INVALID("a live object of its own kind");
    if (object)
        handle_destroy((struct handle *)object);
    return SUCCESS;
}

// Checks

static bool is_index_base(int base) {
    return base == 0 || base == 1;
}

static int check_value_type(int type) {
    return facts_of(type).name ? SUCCESS : UNSUPPORTED("the data type %d", type);
}

int check_sparse(struct sparse a) {
    if (a.m < 0 || a.n < 0 || a.entries < 0)
        return INVALID("sizes that are not negative");
    if (a.block_height < 1 || a.block_width < 1 || (int64_t)a.block_height * a.block_width > INT32_MAX)
        return INVALID("blocks of 1 to 2^31 - 1 values");
    if (!is_index_base(a.columns.base))
        return INVALID("an index base of 0 or 1");
    return check_value_type(a.type);
}

int check_dense(struct dense a) {
    if (a.m < 0 || a.n < 0)
        return INVALID("sizes that are not negative");
    bool fits_by_columns = a.row_step == 1 && (a.column_step >= a.m || a.n <= 1);
    bool fits_by_rows = a.column_step == 1 && (a.row_step >= a.n || a.m <= 1);
    if (a.m && a.n && !fits_by_columns && !fits_by_rows)
        return INVALID("a leading dimension that spans the matrix of %ld by %ld", a.m, a.n);
    return check_value_type(a.type);
}

int check_sparse_arrays(struct sparse a) {
    bool has_rows = a.offsets.data || a.rows.data || a.row_length;
    return !a.entries || (has_rows && a.columns.data && a.values)
               ? SUCCESS
               : INVALID("the indices and values of a sparse operand that has entries");
}

int check_dense_array(struct dense a) {
    return !a.m || !a.n || a.values ? SUCCESS : INVALID("the values of a dense operand that is not empty");
}

int check_shape(const char *name, int64_t rows, int64_t columns, int64_t wanted_rows,
                int64_t wanted_columns) {
    if (rows == wanted_rows && columns == wanted_columns)
        return SUCCESS;
    return INVALID("%s to be %ld by %ld, not %ld by %ld", name, wanted_rows, wanted_columns, rows, columns);
}

int operate_sparse(struct sparse *a, int operation) {
    EXPECT(operation >= NON_TRANSPOSE && operation <= CONJUGATE_TRANSPOSE);
    a->is_transposed ^= operation != NON_TRANSPOSE, a->conjugate = operation == CONJUGATE_TRANSPOSE;
    return SUCCESS;
}

int operate_dense(struct dense *a, int operation) {
    EXPECT(operation >= NON_TRANSPOSE && operation <= CONJUGATE_TRANSPOSE);
    *a = operation == NON_TRANSPOSE ? *a : transposed(*a);
    a->conjugate = operation == CONJUGATE_TRANSPOSE;
    return SUCCESS;
}

// The older functions' descriptor

int view_of_described(struct described matrix, struct sparse *view) {
    cusparseMatDescr_t descr = matrix.descriptor;
    int direction = matrix.direction;
    EXPECT_LIVE(descr, MATRIX_DESCRIPTOR);
    EXPECT(direction == DIRECTION_ROW || direction == DIRECTION_COLUMN);
    if (descr->kind != MATRIX_TYPE_GENERAL) {
        say_once("%s takes only CUSPARSE_MATRIX_TYPE_GENERAL", called_function);
        return MATRIX_TYPE_NOT_SUPPORTED;
    }
    *view = matrix.view;
    view->offsets.base = view->columns.base = descr->index_base;
    view->blocks_by_columns = direction == DIRECTION_COLUMN;
    return check_sparse(*view);
}

EXPORT cusparseStatus_t cusparseCreateMatDescr(cusparseMatDescr_t *descr) {
    ENTER();
    return object_create(descr, MATRIX_DESCRIPTOR, &(struct cusparseMatDescr){}, sizeof **descr);
}

EXPORT cusparseStatus_t cusparseCopyMatDescr(cusparseMatDescr_t to, const cusparseMatDescr_t from) {
    ENTER();
    EXPECT_LIVE(to, MATRIX_DESCRIPTOR);
    EXPECT_LIVE(from, MATRIX_DESCRIPTOR);
    *to = *from;
    return SUCCESS;
}

#define PROPERTY(getter, setter, Type, field, most)                                                          \
    EXPORT Type getter(const cusparseMatDescr_t descr) {                                                     \
        return handle_is_live(descr, MATRIX_DESCRIPTOR) ? descr->field : 0;                                  \
    }                                                                                                        \
    EXPORT cusparseStatus_t setter(cusparseMatDescr_t descr, Type value) {                                   \
        ENTER();                                                                                             \
        EXPECT_LIVE(descr, MATRIX_DESCRIPTOR);                                                               \
        EXPECT(value >= 0 && value <= most);                                                                 \
        descr->field = value;                                                                                \
        return SUCCESS;                                                                                      \
    }
PROPERTY(cusparseGetMatType, cusparseSetMatType, cusparseMatrixType_t, kind, MATRIX_TYPE_TRIANGULAR)
PROPERTY(cusparseGetMatFillMode, cusparseSetMatFillMode, cusparseFillMode_t, triangle.fill, FILL_MODE_UPPER)
PROPERTY(cusparseGetMatDiagType, cusparseSetMatDiagType, cusparseDiagType_t, triangle.diagonal,
         DIAG_TYPE_UNIT)
PROPERTY(cusparseGetMatIndexBase, cusparseSetMatIndexBase, cusparseIndexBase_t, index_base, 1)

// The generic API's descriptors

static int make_indices(struct indices *array, const void *data, int type, int base, int64_t most) {
    if (type == INDEX_16U)
        return UNSUPPORTED("16-bit indices");
    EXPECT(type == INDEX_32I || type == INDEX_64I);
    if (type == INDEX_32I && most > INT32_MAX)
        return INVALID("64-bit indices for a size of %ld", most);
    *array = (struct indices){.data = (void *)data, .base = base, .is_wide = type == INDEX_64I};
    return SUCCESS;
}

static int index_type_of(struct indices array) {
    return array.is_wide ? INDEX_64I : INDEX_32I;
}

static int create_sparse(void *result, uint32_t mark, int format, struct sparse view) {
    TRY(check_sparse(view));
    struct sparse_descriptor made = {.view = view, .format = format};
    return object_create(result, mark, &made, sizeof made);
}

// `outer` is the offsets, or COO's rows.
static int create_matrix(void *result, int format, struct sparse view, const void *outer, int outer_type,
                         const void *inner, int inner_type, int base) {
    bool is_coo = format == FORMAT_COO;
    TRY(make_indices(is_coo ? &view.rows : &view.offsets, outer, outer_type, base,
                     is_coo ? view.m : view.entries));
    TRY(make_indices(&view.columns, inner, inner_type, base, view.n));
    view.is_transposed = format == FORMAT_CSC;
    return create_sparse(result, SPARSE_MATRIX, format, view);
}

static int create_dense(void *result, uint32_t mark, int64_t m, int64_t n, int64_t leading,
                        const void *values, int type, int order) {
    EXPECT(order == ORDER_COL || order == ORDER_ROW);
    struct dense view = order == ORDER_COL ? by_columns(m, n, leading, values, type)
                                           : transposed(by_columns(n, m, leading, values, type));
    TRY(check_dense(view));
    struct dense_descriptor made = {.view = view, .leading = leading, .order = order};
    return object_create(result, mark, &made, sizeof made);
}

// Each form serves a function and its `Const` twin, for which `Data` is const void.

#define CREATE_SPARSE_VECTOR(name, Descriptor, Data)                                                         \
    EXPORT cusparseStatus_t name(Descriptor *descr, int64_t size, int64_t nnz, Data *indices, Data *values,  \
                                 cusparseIndexType_t index_type, cusparseIndexBase_t base,                   \
                                 cudaDataType type) {                                                        \
        ENTER();                                                                                             \
        EXPECT(nnz <= size);                                                                                 \
        struct indices places;                                                                               \
        TRY(make_indices(&places, indices, index_type, base, size));                                         \
        return create_sparse(descr, SPARSE_VECTOR, 0, sparse_vector(size, nnz, places, values, type));       \
    }
CREATE_SPARSE_VECTOR(cusparseCreateSpVec, cusparseSpVecDescr_t, void)
CREATE_SPARSE_VECTOR(cusparseCreateConstSpVec, cusparseConstSpVecDescr_t, const void)

#define CREATE_COMPRESSED(name, Descriptor, Data, format)                                                    \
    EXPORT cusparseStatus_t name(Descriptor *descr, int64_t rows, int64_t columns, int64_t nnz,              \
                                 Data *offsets, Data *indices, Data *values,                                 \
                                 cusparseIndexType_t offset_type, cusparseIndexType_t index_type,            \
                                 cusparseIndexBase_t base, cudaDataType type) {                              \
        ENTER();                                                                                             \
        struct sparse view = format == FORMAT_CSR ? sparse_matrix(rows, columns, nnz, values, type)          \
                                                  : sparse_matrix(columns, rows, nnz, values, type);         \
        return create_matrix(descr, format, view, offsets, offset_type, indices, index_type, base);          \
    }
CREATE_COMPRESSED(cusparseCreateCsr, cusparseSpMatDescr_t, void, FORMAT_CSR)
CREATE_COMPRESSED(cusparseCreateConstCsr, cusparseConstSpMatDescr_t, const void, FORMAT_CSR)
CREATE_COMPRESSED(cusparseCreateCsc, cusparseSpMatDescr_t, void, FORMAT_CSC)
CREATE_COMPRESSED(cusparseCreateConstCsc, cusparseConstSpMatDescr_t, const void, FORMAT_CSC)

#define CREATE_COO(name, Descriptor, Data)                                                                   \
    EXPORT cusparseStatus_t name(Descriptor *descr, int64_t m, int64_t n, int64_t nnz, Data *rows,           \
                                 Data *columns, Data *values, cusparseIndexType_t index_type,                \
                                 cusparseIndexBase_t base, cudaDataType type) {                              \
        ENTER();                                                                                             \
        return create_matrix(descr, FORMAT_COO, sparse_matrix(m, n, nnz, values, type), rows, index_type,    \
                             columns, index_type, base);                                                     \
    }
CREATE_COO(cusparseCreateCoo, cusparseSpMatDescr_t, void)
CREATE_COO(cusparseCreateConstCoo, cusparseConstSpMatDescr_t, const void)

#define CREATE_BSR(name, Descriptor, Data)                                                                   \
    EXPORT cusparseStatus_t name(Descriptor *descr, int64_t m, int64_t n, int64_t nnz, int64_t height,       \
                                 int64_t width, Data *offsets, Data *columns, Data *values,                  \
                                 cusparseIndexType_t offset_type, cusparseIndexType_t index_type,            \
                                 cusparseIndexBase_t base, cudaDataType type, cusparseOrder_t order) {       \
        ENTER();                                                                                             \
        EXPECT(order == ORDER_COL || order == ORDER_ROW);                                                    \
        EXPECT(height > 0 && height <= INT32_MAX && width > 0 && width <= INT32_MAX);                        \
        struct sparse view = in_blocks(sparse_matrix(m, n, nnz, values, type), height, width);               \
        view.blocks_by_columns = order == ORDER_COL;                                                         \
        return create_matrix(descr, FORMAT_BSR, view, offsets, offset_type, columns, index_type, base);      \
    }
CREATE_BSR(cusparseCreateBsr, cusparseSpMatDescr_t, void)
CREATE_BSR(cusparseCreateConstBsr, cusparseConstSpMatDescr_t, const void)

#define CREATE_DENSE_VECTOR(name, Descriptor, Data)                                                          \
    EXPORT cusparseStatus_t name(Descriptor *descr, int64_t size, Data *values, cudaDataType type) {         \
        ENTER();                                                                                             \
        return create_dense(descr, DENSE_VECTOR, size, 1, size, values, type, ORDER_COL);                    \
    }
CREATE_DENSE_VECTOR(cusparseCreateDnVec, cusparseDnVecDescr_t, void)
CREATE_DENSE_VECTOR(cusparseCreateConstDnVec, cusparseConstDnVecDescr_t, const void)

#define CREATE_DENSE_MATRIX(name, Descriptor, Data)                                                          \
    EXPORT cusparseStatus_t name(Descriptor *descr, int64_t m, int64_t n, int64_t leading, Data *values,     \
                                 cudaDataType type, cusparseOrder_t order) {                                 \
        ENTER();                                                                                             \
        return create_dense(descr, DENSE_MATRIX, m, n, leading, values, type, order);                        \
    }
CREATE_DENSE_MATRIX(cusparseCreateDnMat, cusparseDnMatDescr_t, void)
CREATE_DENSE_MATRIX(cusparseCreateConstDnMat, cusparseConstDnMatDescr_t, const void)

#define DESTROY(name, Descriptor, mark)                                                                      \
    EXPORT cusparseStatus_t name(Descriptor descr) {                                                         \
        ENTER();                                                                                             \
        return object_destroy(descr, mark);                                                                  \
    }
DESTROY(cusparseDestroyMatDescr, cusparseMatDescr_t, MATRIX_DESCRIPTOR)
DESTROY(cusparseDestroySpVec, cusparseConstSpVecDescr_t, SPARSE_VECTOR)
DESTROY(cusparseDestroySpMat, cusparseConstSpMatDescr_t, SPARSE_MATRIX)
DESTROY(cusparseDestroyDnVec, cusparseConstDnVecDescr_t, DENSE_VECTOR)
DESTROY(cusparseDestroyDnMat, cusparseConstDnMatDescr_t, DENSE_MATRIX)
DESTROY(cusparseSpGEMM_destroyDescr, cusparseSpGEMMDescr_t, SPGEMM_DESCRIPTOR)

#define GET(name, Descriptor, mark, Type, field)                                                             \
    EXPORT cusparseStatus_t name(Descriptor descr, Type *value) {                                            \
        ENTER();                                                                                             \
        EXPECT_LIVE(descr, mark);                                                                            \
        EXPECT(value);                                                                                       \
        *value = descr->field;                                                                               \
        return SUCCESS;                                                                                      \
    }
GET(cusparseSpVecGetIndexBase, cusparseConstSpVecDescr_t, SPARSE_VECTOR, cusparseIndexBase_t,
    view.columns.base)
GET(cusparseSpMatGetIndexBase, cusparseConstSpMatDescr_t, SPARSE_MATRIX, cusparseIndexBase_t,
    view.columns.base)
GET(cusparseSpMatGetFormat, cusparseConstSpMatDescr_t, SPARSE_MATRIX, cusparseFormat_t, format)
GET(cusparseSpMatGetStridedBatch, cusparseConstSpMatDescr_t, SPARSE_MATRIX, int, view.batches)

#define VALUES(getter, const_getter, setter, Descriptor, ConstDescriptor, mark)                              \
    GET(getter, Descriptor, mark, void *, view.values)                                                       \
    GET(const_getter, ConstDescriptor, mark, const void *, view.values)                                      \
    EXPORT cusparseStatus_t setter(Descriptor descr, void *values) {                                         \
        ENTER();                                                                                             \
        EXPECT_LIVE(descr, mark);                                                                            \
        descr->view.values = values;                                                                         \
        return SUCCESS;                                                                                      \
    }
VALUES(cusparseSpVecGetValues, cusparseConstSpVecGetValues, cusparseSpVecSetValues, cusparseSpVecDescr_t,
       cusparseConstSpVecDescr_t, SPARSE_VECTOR)
VALUES(cusparseSpMatGetValues, cusparseConstSpMatGetValues, cusparseSpMatSetValues, cusparseSpMatDescr_t,
       cusparseConstSpMatDescr_t, SPARSE_MATRIX)
VALUES(cusparseDnVecGetValues, cusparseConstDnVecGetValues, cusparseDnVecSetValues, cusparseDnVecDescr_t,
       cusparseConstDnVecDescr_t, DENSE_VECTOR)
VALUES(cusparseDnMatGetValues, cusparseConstDnMatGetValues, cusparseDnMatSetValues, cusparseDnMatDescr_t,
       cusparseConstDnMatDescr_t, DENSE_MATRIX)

#define GET_SPARSE_VECTOR(name, Descriptor, Data)                                                            \
    EXPORT cusparseStatus_t name(Descriptor descr, int64_t *size, int64_t *nnz, Data **indices,              \
                                 Data **values, cusparseIndexType_t *index_type, cusparseIndexBase_t *base,  \
                                 cudaDataType *type) {                                                       \
        ENTER();                                                                                             \
        EXPECT_LIVE(descr, SPARSE_VECTOR);                                                                   \
        EXPECT(size && nnz && indices && values && index_type && base && type);                              \
        struct sparse x = descr->view;                                                                       \
        *size = x.n, *nnz = x.entries, *indices = x.columns.data, *values = x.values;                        \
        *index_type = index_type_of(x.columns), *base = x.columns.base, *type = x.type;                      \
        return SUCCESS;                                                                                      \
    }
GET_SPARSE_VECTOR(cusparseSpVecGet, cusparseSpVecDescr_t, void)
GET_SPARSE_VECTOR(cusparseConstSpVecGet, cusparseConstSpVecDescr_t, const void)

#define GET_DENSE_VECTOR(name, Descriptor, Data)                                                             \
    EXPORT cusparseStatus_t name(Descriptor descr, int64_t *size, Data **values, cudaDataType *type) {       \
        ENTER();                                                                                             \
        EXPECT_LIVE(descr, DENSE_VECTOR);                                                                    \
        EXPECT(size && values && type);                                                                      \
        *size = descr->view.m, *values = descr->view.values, *type = descr->view.type;                       \
        return SUCCESS;                                                                                      \
    }
GET_DENSE_VECTOR(cusparseDnVecGet, cusparseDnVecDescr_t, void)
GET_DENSE_VECTOR(cusparseConstDnVecGet, cusparseConstDnVecDescr_t, const void)

#define GET_DENSE_MATRIX(name, Descriptor, Data)                                                             \
    EXPORT cusparseStatus_t name(Descriptor descr, int64_t *m, int64_t *n, int64_t *leading, Data **values,  \
                                 cudaDataType *type, cusparseOrder_t *order) {                               \
        ENTER();                                                                                             \
        EXPECT_LIVE(descr, DENSE_MATRIX);                                                                    \
        EXPECT(m && n && leading && values && type && order);                                                \
        *m = descr->view.m, *n = descr->view.n, *leading = descr->leading;                                   \
        *values = descr->view.values, *type = descr->view.type, *order = descr->order;                       \
        return SUCCESS;                                                                                      \
    }
GET_DENSE_MATRIX(cusparseDnMatGet, cusparseDnMatDescr_t, void)
GET_DENSE_MATRIX(cusparseConstDnMatGet, cusparseConstDnMatDescr_t, const void)

static int check_format(cusparseConstSpMatDescr_t descr, int format) {
    static const char *const names[] = {
        [FORMAT_CSR] = "CSR", [FORMAT_CSC] = "CSC", [FORMAT_COO] = "COO", [FORMAT_BSR] = "BSR"};
    EXPECT_LIVE(descr, SPARSE_MATRIX);
    return descr->format == format
               ? SUCCESS
               : INVALID("a matrix in %s, not in %s", names[format], names[descr->format]);
}

static int get_size(struct sparse a, int64_t *rows, int64_t *columns, int64_t *nnz) {
    EXPECT(rows && columns && nnz);
    *rows = a.is_transposed ? a.n : a.m, *columns = a.is_transposed ? a.m : a.n, *nnz = a.entries;
    return SUCCESS;
}

EXPORT cusparseStatus_t cusparseSpMatGetSize(cusparseConstSpMatDescr_t descr, int64_t *rows, int64_t *columns,
                                             int64_t *nnz) {
    ENTER();
    EXPECT_LIVE(descr, SPARSE_MATRIX);
    return get_size(descr->view, rows, columns, nnz);
}

#define GET_COMPRESSED(name, Descriptor, Data, format)                                                       \
    EXPORT cusparseStatus_t name(Descriptor descr, int64_t *rows, int64_t *columns, int64_t *nnz,            \
                                 Data **offsets, Data **indices, Data **values,                              \
                                 cusparseIndexType_t *offset_type, cusparseIndexType_t *index_type,          \
                                 cusparseIndexBase_t *base, cudaDataType *type) {                            \
        ENTER();                                                                                             \
        TRY(check_format(descr, format));                                                                    \
        EXPECT(offsets && indices && values && offset_type && index_type && base && type);                   \
        struct sparse a = descr->view;                                                                       \
        *offsets = a.offsets.data, *indices = a.columns.data, *values = a.values, *type = a.type;            \
        *offset_type = index_type_of(a.offsets), *index_type = index_type_of(a.columns),                     \
        *base = a.columns.base;                                                                              \
        return get_size(a, rows, columns, nnz);                                                              \
    }
GET_COMPRESSED(cusparseCsrGet, cusparseSpMatDescr_t, void, FORMAT_CSR)
GET_COMPRESSED(cusparseConstCsrGet, cusparseConstSpMatDescr_t, const void, FORMAT_CSR)
GET_COMPRESSED(cusparseCscGet, cusparseSpMatDescr_t, void, FORMAT_CSC)
GET_COMPRESSED(cusparseConstCscGet, cusparseConstSpMatDescr_t, const void, FORMAT_CSC)

#define GET_COO(name, Descriptor, Data)                                                                      \
    EXPORT cusparseStatus_t name(Descriptor descr, int64_t *m, int64_t *n, int64_t *nnz, Data **rows,        \
                                 Data **columns, Data **values, cusparseIndexType_t *index_type,             \
                                 cusparseIndexBase_t *base, cudaDataType *type) {                            \
        ENTER();                                                                                             \
        TRY(check_format(descr, FORMAT_COO));                                                                \
        EXPECT(rows && columns && values && index_type && base && type);                                     \
        struct sparse a = descr->view;                                                                       \
        *rows = a.rows.data, *columns = a.columns.data, *values = a.values, *type = a.type;                  \
        *index_type = index_type_of(a.columns), *base = a.columns.base;                                      \
        return get_size(a, m, n, nnz);                                                                       \
    }
GET_COO(cusparseCooGet, cusparseSpMatDescr_t, void)
GET_COO(cusparseConstCooGet, cusparseConstSpMatDescr_t, const void)

#define SET_POINTERS(name, format, outer_field)                                                              \
    EXPORT cusparseStatus_t name(cusparseSpMatDescr_t descr, void *outer, void *inner, void *values) {       \
        ENTER();                                                                                             \
        TRY(check_format(descr, format));                                                                    \
        descr->view.outer_field.data = outer, descr->view.columns.data = inner, descr->view.values = values; \
        return SUCCESS;                                                                                      \
    }
SET_POINTERS(cusparseCsrSetPointers, FORMAT_CSR, offsets)
SET_POINTERS(cusparseCscSetPointers, FORMAT_CSC, offsets)
SET_POINTERS(cusparseCooSetPointers, FORMAT_COO, rows)

// A batch of one has no steps, so that it can stand beside a longer one.
static int set_batch(cusparseSpMatDescr_t descr, int format, int count, int64_t outer, int64_t inner,
                     int64_t values) {
    TRY(check_format(descr, format));
    if (count < 1 || outer < 0 || inner < 0 || values < 0)
        return INVALID("a positive count, and strides that are not negative");
    struct sparse *a = &descr->view;
    a->offsets.batch_step = a->rows.batch_step = count > 1 ? outer : 0;
    a->columns.batch_step = count > 1 ? inner : 0, a->batch_step = count > 1 ? values : 0;
    a->batches = count;
    return SUCCESS;
}

EXPORT cusparseStatus_t cusparseCooSetStridedBatch(cusparseSpMatDescr_t descr, int count, int64_t stride) {
    ENTER();
    return set_batch(descr, FORMAT_COO, count, stride, stride, stride);
}

EXPORT cusparseStatus_t cusparseCsrSetStridedBatch(cusparseSpMatDescr_t descr, int count,
                                                   int64_t offsets_stride, int64_t stride) {
    ENTER();
    return set_batch(descr, FORMAT_CSR, count, offsets_stride, stride, stride);
}

EXPORT cusparseStatus_t cusparseBsrSetStridedBatch(cusparseSpMatDescr_t descr, int count,
                                                   int64_t offsets_stride, int64_t columns_stride,
                                                   int64_t values_stride) {
    ENTER();
    return set_batch(descr, FORMAT_BSR, count, offsets_stride, columns_stride, values_stride);
}

EXPORT cusparseStatus_t cusparseDnMatSetStridedBatch(cusparseDnMatDescr_t descr, int count, int64_t stride) {
    ENTER();
    EXPECT_LIVE(descr, DENSE_MATRIX);
    EXPECT(count > 0 && stride >= 0);
    descr->view.batches = count, descr->view.batch_step = count > 1 ? stride : 0,
    descr->batch_stride = stride;
    return SUCCESS;
}

EXPORT cusparseStatus_t cusparseDnMatGetStridedBatch(cusparseConstDnMatDescr_t descr, int *count,
                                                     int64_t *stride) {
    ENTER();
    EXPECT_LIVE(descr, DENSE_MATRIX);
    EXPECT(count && stride);
    *count = descr->view.batches, *stride = descr->batch_stride;
    return SUCCESS;
}

static int check_attribute(cusparseConstSpMatDescr_t descr, int attribute, const void *data, size_t size) {
    EXPECT_LIVE(descr, SPARSE_MATRIX);
    EXPECT(attribute == SPMAT_FILL_MODE || attribute == SPMAT_DIAG_TYPE);
    EXPECT(data && size == sizeof(int));
    return SUCCESS;
}

EXPORT cusparseStatus_t cusparseSpMatGetAttribute(cusparseConstSpMatDescr_t descr,
                                                  cusparseSpMatAttribute_t attribute, void *data,
                                                  size_t size) {
    ENTER();
    TRY(check_attribute(descr, attribute, data, size));
    *(int *)data = attribute == SPMAT_FILL_MODE ? descr->triangle.fill : descr->triangle.diagonal;
    return SUCCESS;
}

EXPORT cusparseStatus_t cusparseSpMatSetAttribute(cusparseSpMatDescr_t descr,
                                                  cusparseSpMatAttribute_t attribute, void *data,
                                                  size_t size) {
    ENTER();
    TRY(check_attribute(descr, attribute, data, size));
    int value = *(int *)data;
    EXPECT(value == 0 || value == 1);
    *(attribute == SPMAT_FILL_MODE ? &descr->triangle.fill : &descr->triangle.diagonal) = value;
    return SUCCESS;
}
