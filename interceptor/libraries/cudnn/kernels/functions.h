// The functions of single elements. Each group has its own kernel, so that each is quick to translate.
#pragma once

#include "operands.h"

template <class T>
INLINE T arithmetic(const mapping &m, const T *in, int64_t position) {
    T x = in[0], b = in[1], t = in[2], p = m.parameters[0], q = m.parameters[1], r = m.parameters[2];
    switch (m.function) {
    case ADD: return x + b;
    case MULTIPLY: return x * b;
    case MINIMUM: return exceeds(-b, -x, m.walk.drops_nan) ? b : x;
    case MAXIMUM: return exceeds(b, x, m.walk.drops_nan) ? b : x;
    case SQUARE_ROOT: return square_root(x);
    case ADD_SQUARE: return x + b * b;
    case DIVIDE: return x / b;
    case SUBTRACT: return x - b;
    case ABSOLUTE: return magnitude(x);
    case CEILING: return __builtin_elementwise_ceil(x);
    case FLOOR: return __builtin_elementwise_floor(x);
    case NEGATE: return -x;
    case INVERSE_ROOT: return 1 / square_root(x + b);
    case RECIPROCAL: return 1 / x;
    case RECTIFY: return exceeds(x, p, m.walk.drops_nan) ? (x > q ? q : x) : r != 0 ? p + r * (x - p) : p;
    case RECTIFY_GRADIENT: return x > p ? (x < q ? b : 0) : r != 0 ? r * b : 0;
    case EQUAL: return x == b;
    case UNEQUAL: return x != b;
    case GREATER: return x > b;
    case AT_LEAST: return x >= b;
    case LESS: return x < b;
    case AT_MOST: return x <= b;
    case BOTH: return x != 0 && b != 0;
    case EITHER: return x != 0 || b != 0;
    case NOT: return x == 0;
    case POSITION: return p * T(int(position)) + q;
    case SELECT: return t != 0 ? x : b;
    case TANH_GRADIENT_BY_RESULT: return b * (1 - x * x);
    case SIGMOID_GRADIENT_BY_RESULT: return b * x * (1 - x);
    case ELU_GRADIENT_BY_RESULT: return x > 0 ? b : b * (x + p);
    case INTERPOLATE: return t == 1 ? b : x * (1 - t) + b * t;
    case SOFTMAX_GRADIENT: return x * (b - t);
    default: return x;
    }
}

template <class T>
INLINE T transcendental(const mapping &m, const T *in, int64_t) {
    constexpr T linear = 2 * 0.7978845608028654, cubic = linear * 0.044715;
    T x = in[0], b = in[1], t = in[2], p = m.parameters[0], q = m.parameters[1], r = m.parameters[2];
    switch (m.function) {
    case EXPONENTIAL: return exponential(x);
    case LOGARITHM: return logarithm(x);
    case ELU: return x > 0 ? x : p * exponential_less_one(x);
    case ELU_GRADIENT: return x > 0 ? b : b * p * exponential(x);
    case SOFTPLUS: return softplus(p * x) / p;
    case SOFTMAX: return exponential(x - b) / t;
    case LOG_SOFTMAX: return x - b - logarithm(t);
    case LOG_SOFTMAX_GRADIENT: return b - exponential(x) * t;
    case DAMP: return x * exponential(r * logarithm(p + q * b));
    case TANH:
    case TANH_GRADIENT: {
        T y = hyperbolic_tangent(x);
        return m.function == TANH ? y : b * (1 - y * y);
    }
    case ERROR_FUNCTION:
    case GELU_EXACT:
    case GELU_EXACT_GRADIENT: {
        T error = error_function(m.function == ERROR_FUNCTION ? x : x * T(0.7071067811865476));
        if (m.function == GELU_EXACT_GRADIENT)
            return b * ((1 + error) / 2 + x * T(0.3989422804014327) * exponential(-x * x / 2));
        return m.function == GELU_EXACT ? x * (1 + error) / 2 : error;
    }
    }
    // The rest are made of the logistic function of a line or a cubic.
    bool is_cubic = m.function == GELU_BY_TANH || m.function == GELU_BY_TANH_GRADIENT;
    T gate = sigmoid(is_cubic ? (linear + cubic * x * x) * x : p * x);
    switch (m.function) {
    case SIGMOID: return gate;
    case SIGMOID_GRADIENT: return b * gate * (1 - gate);
    case SOFTPLUS_GRADIENT: return b * gate;
    case SWISH:
    case GELU_BY_TANH: return x * gate;
    default: return b * (gate + x * gate * (1 - gate) * (is_cubic ? linear + 3 * cubic * x * x : p));
    }
}

template <class T>
INLINE T normalising(const mapping &m, const T *in, int64_t) {
    T normal = (in[0] - in[1]) * in[2], scale = in[3];
    bool p = m.parameters[0] != 0;
    if (m.function == NORMALISE_GRADIENT)
        return in[2] * (in[4] * scale - (in[5] + normal * in[6]) * (p ? scale : 1));
    T y = normal * scale + in[4] + in[5];
    return p && !exceeds(y, T(0), m.walk.drops_nan) ? 0 : y;
}
