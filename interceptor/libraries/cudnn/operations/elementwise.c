#include "elementwise.h"

static const char elementwise_ptx[] = {
#embed "dnn_elementwise.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = elementwise_ptx};

// A reduction with few results is cut into slices, until it has about this many blocks.
enum { WANTED_BLOCKS = 512, LEAST_TERMS_IN_THREAD = 16 };

// The shape that all the tensors can be repeated to fill.
static int common_shape(const struct tensor *tensors, int count, struct tensor *whole) {
    *whole = tensors[0];
    for (int i = 1; i < count; i++) {
        if (elements_of(tensors[i]) == 1)
            continue;
        EXPECT(tensors[i].rank == whole->rank);
        for (int a = 0; a < whole->rank; a++) {
            int64_t size = tensors[i].sizes[a], other_size = whole->sizes[a];
            EXPECT(size == other_size || size == 1 || other_size == 1);
            whole->sizes[a] = MAX(size, other_size);
        }
    }
    return elements_of(*whole) <= INT32_MAX ? SUCCESS : UNSUPPORTED("2^31 elements or more");
}

static bool continues(const struct axis *inner, const struct axis *outer) {
    for (int i = 0; i <= MOST_INPUTS; i++)
        if (outer->steps[i] != inner->steps[i] * inner->size.value)
            return false;
    return true;
}

// Appends the kept axes, or the reduced ones, in the memory order of one tensor or else from the last.
static uint32_t add_axes(struct walk *walk, const struct tensor *tensors, int count, struct tensor whole,
                         bool reduced, int leader) {
    struct axis found[MOST_AXES];
    int found_count = 0, first = walk->all_axes;
    uint32_t elements = 1;
    for (int a = whole.rank - 1; a >= 0; a--) {
        if (whole.sizes[a] == 1 || (tensors[0].sizes[a] == 1) != reduced)
            continue;
        struct axis axis = {.size = divider_of(whole.sizes[a])};
        for (int i = 0; i < count; i++)
            axis.steps[i] = a < tensors[i].rank && tensors[i].sizes[a] > 1 ? tensors[i].steps[a] : 0;
        int place = found_count++;
        for (; place && leader >= 0 && found[place - 1].steps[leader] > axis.steps[leader]; place--)
            found[place] = found[place - 1];
        found[place] = axis, elements *= axis.size.value;
    }
    for (int i = 0; i < found_count; i++) {
        if (walk->all_axes > first && continues(&walk->axes[walk->all_axes - 1], &found[i])) {
            struct divider *size = &walk->axes[walk->all_axes - 1].size;
            *size = divider_of(size->value * found[i].size.value);
        } else {
            walk->axes[walk->all_axes++] = found[i];
        }
    }
    return elements;
}

// The first tensor is the result. Each leader is the tensor whose order those axes follow.
static int plan_walk(struct walk *walk, const struct tensor *tensors, int count, int kept_leader,
                     int reduced_leader) {
    struct tensor whole;
    TRY(common_shape(tensors, count, &whole));
    walk->kept = add_axes(walk, tensors, count, whole, false, kept_leader);
    walk->kept_axes = walk->all_axes;
    walk->reduced = add_axes(walk, tensors, count, whole, true, reduced_leader);
    return SUCCESS;
}

static const char *kernel_for(enum function function) {
    switch (function) {
    case EXPONENTIAL:
    case LOGARITHM:
    case ERROR_FUNCTION:
    case TANH ... GELU_BY_TANH:
    case TANH_GRADIENT ... GELU_BY_TANH_GRADIENT:
    case SOFTMAX:
    case LOG_SOFTMAX:
    case LOG_SOFTMAX_GRADIENT:
    case DAMP: return "transcendental";
    case REMAINDER ... POWER:
    case COSINE:
    case SINE ... TANGENT:
    case ANGLE: return "precise";
    case NORMALISE:
    case NORMALISE_GRADIENT: return "normalise";
    default: return "arithmetic";
    }
}

int evaluate(struct job *job, struct formula formula, struct tensor result) {
    struct tensor tensors[1 + MOST_INPUTS] = {result};
    struct mapping m = {.walk.drops_nan = formula.drops_nan, .function = formula.function};
    memcpy(tensors + 1, formula.inputs, sizeof formula.inputs);
    memcpy(m.parameters, formula.parameters, sizeof m.parameters);
    if (formula.function == SIGMOID || formula.function == SIGMOID_GRADIENT)
        m.parameters[0] = 1;
    TRY(plan_walk(&m.walk, tensors, COUNT(tensors), 0, 0));
    bool the_result_spans_each_input = m.walk.reduced == 1;
    EXPECT(the_result_spans_each_input);
    // Bytes, as a mask has, go with either precision.
    int arithmetic = arithmetic_of(result.type == R_8I && tensors[1].rank ? tensors[1] : result);
    for (int i = 0; i < (formula.function == POSITION ? 1 : 1 + MOST_INPUTS); i++)
        TRY(operand_of(job, tensors[i], tensors[i].type == R_8I ? R_32F : arithmetic, &m.walk.operands[i]));
    return job_launch_each(job, &kernels, kernel_for(formula.function), arithmetic, m.walk.kept, &m);
}

int convert_to(struct job *job, struct tensor *tensor, int type) {
    struct tensor given = *tensor;
    return given.type == type ? SUCCESS : APPLY(job, *tensor = temporary(job, given, type), IDENTITY, given);
}

static uint32_t power_of_two_from(uint32_t count, uint32_t most) {
    return MIN(1u << divider_of(count).shift, most);
}

// Neighbouring threads read neighbouring elements, whether those belong to one result or to several.
static void share_threads(struct folding *f) {
    const struct walk *w = &f->walk;
    f->results_first =
        w->reduced == 1 || (w->kept > 1 && w->axes[0].steps[1] < w->axes[w->kept_axes].steps[1]);
    uint32_t most = THREADS_IN_BLOCK / (f->results_first ? power_of_two_from(w->kept, 32) : 1);
    f->lanes = power_of_two_from(divide_up(w->reduced, 4), most);
}

int reduce(struct job *job, struct terms terms, struct tensor result) {
    static const struct {
        enum term term;
        enum function combination;
        enum reducer of_slices;
        bool averages;
    } rules[] = {
        [SUM] = {AS_IT_IS, ADD, SUM},
        [PRODUCT] = {AS_IT_IS, MULTIPLY, PRODUCT},
        [LEAST] = {AS_IT_IS, MINIMUM, LEAST},
        [GREATEST] = {AS_IT_IS, MAXIMUM, GREATEST},
        [GREATEST_MAGNITUDE] = {MAGNITUDE, MAXIMUM, GREATEST},
        [MEAN] = {AS_IT_IS, ADD, SUM, true},
        [NORM_1] = {MAGNITUDE, ADD, SUM},
        [NORM_2] = {SQUARE, ADD, NORM_2},
        [PRODUCT_WITHOUT_ZEROS] = {ONE_FOR_ZERO, MULTIPLY, PRODUCT},
        [MEAN_OF_SQUARES] = {SQUARE, ADD, SUM, true},
        [SUM_OF_EXPONENTIALS] = {EXPONENTIATED, ADD, SUM},
    };
    auto rule = rules[terms.reducer];
    struct tensor tensors[] = {result, terms.x, terms.centre, uniform(1), uniform(1), uniform(1)};
    for (size_t i = 0; i < COUNT(terms.weights) && terms.weights[i].rank; i++)
        tensors[3 + i] = terms.weights[i];
    struct folding f = {.walk.drops_nan = terms.drops_nan,
                        .positions = terms.positions,
                        .term = rule.term,
                        .combination = rule.combination,
                        .takes_root = terms.reducer == NORM_2};
    // Positions count in the axes' own order.
    TRY(plan_walk(&f.walk, tensors, COUNT(tensors), 1, terms.positions ? -1 : 1));
    share_threads(&f);
    struct extent grid = {.x = divide_up(f.walk.kept, THREADS_IN_BLOCK / f.lanes)};
    grid.y = MIN(WANTED_BLOCKS / grid.x, f.walk.reduced / f.lanes / LEAST_TERMS_IN_THREAD);
    bool is_sliced = grid.y > 1 && !terms.positions && result.rank < MOST_AXES;
    tensors[0] = result = times(rule.averages ? 1.0 / f.walk.reduced : 1, result);
    if (is_sliced) {
        tensors[0] = temporary(job, result, arithmetic_of(result));
        job_take(job, (grid.y - 1) * f.walk.kept * facts_of(tensors[0].type).size);
        f.walk = (struct walk){.drops_nan = terms.drops_nan}, f.slice_step = elements_of(result);
        TRY(plan_walk(&f.walk, tensors, COUNT(tensors), 1, 1));
    } else {
        grid.y = 1;
    }
    for (size_t i = 0; i < COUNT(tensors); i++)
        TRY(operand_of(job, tensors[i], arithmetic_of(result), &f.walk.operands[i]));
    TRY(job_launch(job, &kernels, "fold", arithmetic_of(result), grid, THREADS_IN_BLOCK, &f));
    if (!is_sliced)
        return SUCCESS;
    struct terms slices = {rule.of_slices, tensors[0], .drops_nan = terms.drops_nan};
    slices.x.sizes[slices.x.rank] = grid.y, slices.x.steps[slices.x.rank++] = f.slice_step;
    result.sizes[result.rank++] = 1;
    return reduce(job, slices, result);
}

int upload(struct job *job, const int32_t *values, int64_t count, const int32_t **copy) {
    *copy = job_take(job, count * sizeof *values);
    for (int64_t done = 0; done < count && !job->only_measures; done += THREADS_IN_BLOCK) {
        struct integers part = {(int32_t *)*copy + done, MIN(count - done, THREADS_IN_BLOCK)};
        memcpy(part.values, values + done, part.count * sizeof *values);
        TRY(job_launch_each(job, &kernels, "integers", R_32I, part.count, &part));
    }
    return SUCCESS;
}
