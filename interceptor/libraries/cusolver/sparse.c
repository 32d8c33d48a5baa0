// cuSolverSp's solver of square systems: the matrix is ordered into a narrow band, and that gets a QR.
#include <dlfcn.h>

#include "forms.h"
#include "job.h"

enum { VALUES, STARTS, COLUMNS, B, X, OUTCOME };
enum { PANEL = 32 };  // Columns that are factorised together.

struct pattern {
    int n, base;
    const int *starts, *columns;
};

#define FOR_EACH_ENTRY(entry, row, pattern)                                                                  \
    for (int row = 0; row < (pattern).n; row++)                                                              \
        for (int entry = (pattern).starts[row] - (pattern).base;                                             \
             entry < (pattern).starts[row + 1] - (pattern).base; entry++)

static int column_of(struct pattern pattern, int entry) {
    return pattern.columns[entry] - pattern.base;
}

static bool is_valid(struct pattern pattern, int64_t entries) {
    if (pattern.starts[0] != pattern.base || pattern.starts[pattern.n] != entries + pattern.base)
        return false;
    for (int row = 0; row < pattern.n; row++)
        if (pattern.starts[row] > pattern.starts[row + 1])
            return false;
    for (int entry = 0; entry < entries; entry++)
        if (pattern.columns[entry] < pattern.base || column_of(pattern, entry) >= pattern.n)
            return false;
    return true;
}

// Ordering. `places` tells where each row goes, and its column with it.

// The neighbours of row i, in either direction, are those from starts[i] to starts[i + 1].
struct graph {
    const int64_t *starts;
    const int *neighbours;
};

enum { UNPLACED = -1 };

// Gives places from `first` on to all that `root` leads to, nearest first. Returns the next free place.
static int spread(struct graph graph, int root, int first, int *places, int *rows) {
    int end = first;
    places[root] = end, rows[end++] = root;
    for (int next = first; next < end; next++)
        for (int64_t i = graph.starts[rows[next]]; i < graph.starts[rows[next] + 1]; i++)
            if (places[graph.neighbours[i]] == UNPLACED)
                places[graph.neighbours[i]] = end, rows[end++] = graph.neighbours[i];
    return end;
}

// Breadth first, from a far end of each connected part. False if there is no memory.
static bool order_by_distance(struct pattern pattern, int *places) {
    size_t n = pattern.n, entries = pattern.starts[n] - pattern.base;
    SCOPED int64_t *starts = calloc(n + 1, sizeof *starts);
    SCOPED int *neighbours = calloc(2 * entries + 1, sizeof *neighbours);
    SCOPED int *rows = calloc(n + 1, sizeof *rows);
    if (!starts || !neighbours || !rows)
        return false;
    FOR_EACH_ENTRY(entry, row, pattern)
        starts[row]++, starts[column_of(pattern, entry)]++;
    for (size_t i = 0; i < n; i++)
        starts[i + 1] += starts[i], places[i] = UNPLACED;
    FOR_EACH_ENTRY(entry, row, pattern) {
        neighbours[--starts[row]] = column_of(pattern, entry);
        neighbours[--starts[column_of(pattern, entry)]] = row;
    }
    struct graph graph = {starts, neighbours};
    for (int root = 0, first = 0; root < pattern.n; root++) {
        if (places[root] != UNPLACED)
            continue;
        int end = spread(graph, root, first, places, rows);
        for (int i = first; i < end; i++)
            places[rows[i]] = UNPLACED;
        first = spread(graph, rows[end - 1], first, places, rows);
    }
    return true;
}

// How far entries are from the diagonal. QR adds the lower width to the upper one.
struct band {
    int64_t below, above;
};

static struct band band_of(struct pattern pattern, const int *places) {
    struct band band = {};
    FOR_EACH_ENTRY(entry, row, pattern) {
        int64_t distance = places[row] - places[column_of(pattern, entry)];
        band.below = MAX(band.below, distance), band.above = MAX(band.above, -distance);
    }
    band.above += band.below;
    return band;
}

static int64_t width_of(struct band band) {
    return band.below + band.above;
}

// Null if there is no memory.
static int *new_places(struct pattern pattern, bool reorders) {
    size_t bytes = (pattern.n + (size_t)1) * sizeof(int);
    SCOPED int *given = malloc(bytes);
    SCOPED int *found = malloc(bytes);
    if (!given || !found || (reorders && !order_by_distance(pattern, found)))
        return NULL;
    for (int i = 0; i < pattern.n; i++)
        given[i] = i;
    bool is_better = reorders && width_of(band_of(pattern, found)) < width_of(band_of(pattern, given));
    return duplicate(is_better ? found : given, bytes);
}

// Solving

// Its columns overlap outside the band and a panel's margin, so a block within those is an ordinary matrix.
static struct matrix new_band(int type, int64_t n, struct band band) {
    int64_t leading = MIN(width_of(band) + 2 * PANEL, n);
    struct matrix a = new_matrix(type, leading + 1, n);
    a.rows = n, a.leading = leading;
    return a;
}

// Leaves R in a, and the solution in b.
static int64_t solve_band(struct matrix a, struct band band, struct matrix b) {
    int64_t n = a.rows;
    double complex tau[PANEL];
    for (int64_t j = 0; j < n; j += PANEL) {
        int64_t width = MIN(PANEL, n - j), height = MIN(width + band.below, n - j);
        struct matrix panel = block_of(a, j, j, height, width);
        struct matrix rest[] = {block_of(a, j, j + width, height, MIN(band.above, n - j - width)),
                                block_of(b, j, 0, height, 1)};
        TRY(LAPACK(GEQRF, a.type, &height, &width, AND_LEADING(panel), tau, WORK));
        for (size_t i = 0; i < COUNT(rest); i++)
            TRY(LAPACK(ORMQR, a.type, "L", is_complex(a.type) ? "C" : "T", &height, &rest[i].columns, &width,
                       AND_LEADING(panel), tau, AND_LEADING(rest[i]), WORK));
    }
    for (int64_t j = (divide_up(n, PANEL) - 1) * PANEL; j >= 0; j -= PANEL) {
        int64_t width = MIN(PANEL, n - j), known = MIN(band.above, n - j - width);
        struct matrix part = block_of(b, j, 0, width, 1);
        multiply(-1, block_of(a, j, j + width, width, known), block_of(b, j + width, 0, known, 1), 1, part);
        substitute('U', block_of(a, j, j, width, width), part);
    }
    return 0;
}

// What the call waits for. It starts as that of a job that did not get to its end.
struct outcome {
    int status, singularity;
};

static int64_t solve(const struct job *job, const struct matrix *x) {
    struct outcome *outcome = x[OUTCOME].data;
    struct pattern pattern = {x[B].rows, job->first, x[STARTS].data, x[COLUMNS].data};
    int n = pattern.n, type = x[B].type;
    if (!is_valid(pattern, x[VALUES].rows)) {
        outcome->status = INVALID_VALUE;
        return NOT_CONVERGED;
    }
    SCOPED int *places = new_places(pattern, job->reorders);
    REQUIRE_OR(places, NO_MEMORY);
    struct band band = band_of(pattern, places);
    SCOPED struct matrix a = new_band(type, n, band);
    SCOPED struct matrix b = new_matrix(type, n, 1);
    REQUIRE_OR(a.data && b.data, NO_MEMORY);
    FOR_EACH_ENTRY(entry, row, pattern) {
        int i = places[row], j = places[column_of(pattern, entry)];
        set_element(a, i, j, element(a, i, j) + element(x[VALUES], entry, 0));
    }
    for (int i = 0; i < n; i++)
        set_element(b, places[i], 0, element(x[B], i, 0));
    TRY(solve_band(a, band, b));
    *outcome = (struct outcome){SUCCESS, -1};
    for (int i = n; i--;) {
        set_element(x[X], i, 0, element(b, places[i], 0));
        if (cabs(element(a, places[i], places[i])) <= job->upper)
            outcome->singularity = i;
    }
    return 0;
}

// The interface

// Only the cuSPARSE that made a descriptor can read it. Negative if it cannot.
static int property_of(const void *descriptor, const char *getter) {
    static const char *const files[] = {"libcusparse.so.12", "libcusparse.so.11"};
    int value = -1;
    for (size_t i = 0; i < COUNT(files) && value < 0; i++) {
        void *library = dlopen(files[i], RTLD_LAZY | RTLD_NOLOAD);
        int (*get)(const void *) = library ? dlsym(library, getter) : NULL;
        value = get ? get(descriptor) : -1;
        if (library)
            dlclose(library);
    }
    return value;
}

struct system {
    int m, nnz;
    const void *descriptor;
    struct array values, starts, columns, b, x;
};

static int csrlsvqr(struct call call, struct system system, double tolerance, int reorder, int *singularity) {
    enum { GENERAL = 0, LAST_ORDERING = 3 };
    int m = system.m, nnz = system.nnz;
    const void *descriptor = system.descriptor;
    EXPECT(m >= 0 && nnz >= 0 && descriptor && singularity);
    int base = property_of(descriptor, "cusparseGetMatIndexBase");
    EXPECT(base == 0 || base == 1);
    if (property_of(descriptor, "cusparseGetMatType") != GENERAL) {
        say_invalid("a matrix of the general type");
        return MATRIX_TYPE_NOT_SUPPORTED;
    }
    struct outcome outcome = {.status = ALLOC_FAILED};
    struct array on_host = {"singularity", &outcome, R_32I, .is_vector = true, .is_on_host = true};
    struct job job = {
        solve,
        {OPERAND(system.values, READ, nnz, 1), OPERAND(system.starts, READ, m + 1L, 1, .contents = ANY_TYPE),
         OPERAND(system.columns, READ, nnz, 1, .contents = ANY_TYPE), OPERAND(system.b, READ, m, 1),
         OPERAND(system.x, WRITTEN, m, 1), OPERAND(on_host, UPDATED, 2, 1, .contents = ANY_TYPE)},
        .reorders = reorder >= 1 && reorder <= LAST_ORDERING,
        .first = base,
        .upper = fmax(tolerance, 0)};
    TRY(submit(call, job, 1));
    if (outcome.status == INVALID_VALUE)
        say_invalid("row offsets that rise from the base to nnz above it, and columns within the matrix");
    TRY(outcome.status);
    *singularity = outcome.singularity;
    return SUCCESS;
}

typedef struct cusparseMatDescr *cusparseMatDescr_t;

#define CSRLSVQR(name, T, Real)                                                                              \
    FUNCTION(name,                                                                                           \
             (int m, int nnz, const cusparseMatDescr_t descriptor, const T *values, const int *starts,       \
              const int *columns, const T *b, Real tolerance, int reorder, T *x, int *singularity),          \
             NULL,                                                                                           \
             csrlsvqr(call,                                                                                  \
                      ((struct system){m, nnz, descriptor, VECTOR(T, values), VECTOR(int, starts),           \
                                       VECTOR(int, columns), VECTOR(T, b), VECTOR(T, x)}),                   \
                      tolerance, reorder, singularity))

CSRLSVQR(cusolverSpScsrlsvqr, float, float)
CSRLSVQR(cusolverSpDcsrlsvqr, double, double)
CSRLSVQR(cusolverSpCcsrlsvqr, cuComplex, float)
CSRLSVQR(cusolverSpZcsrlsvqr, cuDoubleComplex, double)
