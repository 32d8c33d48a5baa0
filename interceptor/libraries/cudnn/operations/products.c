#include "products.h"

#include "../../blas/plain_product.h"
#include "elementwise.h"

struct tensor turned_over(struct tensor tensor) {
    struct tensor result = tensor;
    for (int a = tensor.rank - 2, other = a + 1; a < tensor.rank; a++, other--)
        result.sizes[a] = tensor.sizes[other], result.steps[a] = tensor.steps[other];
    return result;
}

static struct matrix matrix_of(struct tensor tensor) {
    struct matrix matrix = dense(tensor.type, tensor.data, tensor.steps[tensor.rank - 1]);
    matrix.row_step = tensor.steps[tensor.rank - 2];
    matrix.batch_step = tensor.rank == 3 && tensor.sizes[0] > 1 ? tensor.steps[0] : 0;
    return matrix;
}

static int multiply_batches(struct job *job, struct tensor a, struct tensor b, struct tensor c) {
    if (c.rank > 3) {
        for (int64_t i = 0; i < c.sizes[0]; i++)
            TRY(multiply_batches(job, slice_of(a, i % a.sizes[0]), slice_of(b, i % b.sizes[0]),
                                 slice_of(c, i)));
        return SUCCESS;
    }
    struct product p = {.a = matrix_of(a),
                        .b = matrix_of(b),
                        .c = matrix_of(c),
                        .d = matrix_of(c),
                        .alpha = constant(arithmetic_of(c), c.factor),
                        .beta = constant(arithmetic_of(c), c.beta),
                        .m = c.sizes[c.rank - 2],
                        .n = c.sizes[c.rank - 1],
                        .k = a.sizes[c.rank - 1],
                        .batches = c.rank == 3 ? c.sizes[0] : 1};
    return multiply(job->stream, p) ? EXECUTION_FAILED : SUCCESS;
}

int multiply_tensors(struct job *job, struct tensor a, struct tensor b, struct tensor c) {
    int row = c.rank - 2, column = c.rank - 1;
    EXPECT(c.rank >= 2 && a.rank == c.rank && b.rank == c.rank);
    EXPECT(a.sizes[row] == c.sizes[row] && a.sizes[column] == b.sizes[row] &&
           b.sizes[column] == c.sizes[column]);
    for (int i = 0; i < row; i++)
        if ((a.sizes[i] != 1 && a.sizes[i] != c.sizes[i]) || (b.sizes[i] != 1 && b.sizes[i] != c.sizes[i]))
            return UNSUPPORTED("a batch of factors whose size is neither one nor the result's");
    if (a.type != b.type || a.type == R_8I || (c.type != a.type && c.type != arithmetic_of(a))) {
        TRY(convert_to(job, &a, arithmetic_of(c)));
        TRY(convert_to(job, &b, arithmetic_of(c)));
    }
    struct operand checked;
    for (int i = 0; i < 3; i++)
        TRY(operand_of(job, (struct tensor[]){a, b, c}[i], arithmetic_of(c), &checked));
    return job->only_measures ? SUCCESS : multiply_batches(job, a, b, c);
}
