// The Poisson distributions from which a program's own kernels draw with `curand_discrete`.
#include <stddef.h>

#include "curand.h"

enum { SQUARE_HISTOGRAM = 5 };  // CURAND_M2

// The three structures that `curand_discrete` reads, and then the cells. The fields for a host are not used.
typedef struct distribution {
    struct {
        void *host_self, *range, *host_range;
        double deviation, mean;
        int method;
        unsigned on_host;
    } discrete;
    struct {
        void *cells, *host_cells;
        unsigned least, length, on_host;
    } range;
    struct {
        void *bounds, *host_bounds, *aliases, *host_aliases;
        unsigned on_host;
    } cells;
    double
        bounds[];  // A uniform number in cell j gives j if it is below the bound, and else the cell's alias.
} *curandDiscreteDistribution_t;

// Scaled to average 1.
static void find_chances(double lambda, unsigned least, unsigned length, double *chances) {
    unsigned mode = (unsigned)lambda - least;
    double sum = chances[mode] = 1;
    for (unsigned i = mode; i > 0; i--)
        sum += chances[i - 1] = chances[i] * (least + i) / lambda;
    for (unsigned i = mode + 1; i < length; i++)
        sum += chances[i] = chances[i - 1] * lambda / (least + i);
    for (unsigned i = 0; i < length; i++)
        chances[i] *= length / sum;
}

// Walker's alias method: each cell that is less than full is topped up from one that is more.
static void square_histogram(unsigned length, double *bounds, unsigned *aliases) {
    for (unsigned i = 0; i < length; i++)
        aliases[i] = i;
    unsigned rich = 0;
    for (unsigned next = 0; next < length; next++) {
        // A donor that has become poor is served at once if the scan has passed it.
        for (unsigned poor = next; poor <= next && bounds[poor] < 1 && aliases[poor] == poor; poor = rich) {
            while (rich < length && bounds[rich] < 1)
                rich++;
            if (rich == length)
                break;
            aliases[poor] = rich;
            bounds[rich] -= 1 - bounds[poor];
            if (bounds[rich] >= 1)
                break;
        }
        if (rich == length)
            break;  // What is left is full, but for rounding.
    }
    for (unsigned i = 0; i < length; i++)
        bounds[i] = (i + bounds[i]) / length;
}

EXPORT curandStatus_t curandCreatePoissonDistribution(double lambda, curandDiscreteDistribution_t *result) {
    ENTER();
    EXPECT_OR(result, NOT_INITIALIZED, "a place for the distribution");
    EXPECT_LAMBDA(lambda);
    CUcontext context;
    REQUIRE_OR(!gpu_attach(NULL, &context), INITIALIZATION_FAILED);
    // What lies further out is far less likely than one of a draw's 2^32 values.
    double deviation = __builtin_sqrt(lambda), reach = 8 * deviation + 16;
    unsigned least = MAX(lambda - reach, 0), length = lambda + reach - least;
    // A uniform number may be 1, which falls in one more cell.
    size_t aliases_at = offsetof(struct distribution, bounds) + (length + 1) * sizeof(double);
    size_t bytes = aliases_at + (length + 1) * sizeof(unsigned);
    SCOPED struct distribution *made = calloc(1, bytes);
    struct distribution *copy;
    REQUIRE_OR(made && !cuMemAlloc_v2((CUdeviceptr *)&copy, bytes), ALLOC_FAILED);
    *made = (struct distribution){.discrete = {.range = &copy->range,
                                               .deviation = deviation,
                                               .mean = lambda,
                                               .method = SQUARE_HISTOGRAM},
                                  .range = {.cells = &copy->cells, .least = least, .length = length},
                                  .cells = {.bounds = copy->bounds, .aliases = (char *)copy + aliases_at}};
    unsigned *aliases = (unsigned *)((char *)made + aliases_at);
    find_chances(lambda, least, length, made->bounds);
    square_histogram(length, made->bounds, aliases);
    aliases[length] = aliases[length - 1];
    // Kernels of any stream may read it next.
    if (cuMemcpyHtoD_v2((CUdeviceptr)copy, made, bytes) || cuStreamSynchronize(NULL)) {
        cuMemFree_v2((CUdeviceptr)copy);
        return EXECUTION_FAILED;
    }
    *result = copy;
    return SUCCESS;
}

EXPORT curandStatus_t curandDestroyDistribution(curandDiscreteDistribution_t distribution) {
    ENTER();
    CUcontext context;
    EXPECT_OR(distribution && !gpu_attach(NULL, &context) && !cuMemFree_v2((CUdeviceptr)distribution),
              NOT_INITIALIZED, "a distribution that exists");
    return SUCCESS;
}
