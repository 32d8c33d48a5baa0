// The cells of recurrent networks, and the copies into and out of their layout.
#include "operands.h"

// One hidden unit of one sequence.
template <class T>
struct Unit {
    const cell &p;
    int sequence, j;
    int64_t own = int64_t(sequence) * p.hidden + j, state = int64_t(sequence) * p.projected + j;
    bool is_active = p.step < in_global_memory<int32_t>(p.lengths)[sequence];

    INLINE Unit(const cell &p, int64_t index) : p(p), sequence(index / p.hidden), j(index % p.hidden) {
    }

    INLINE int64_t of_gate(int gate) const {
        return (int64_t(sequence) * p.gate_count + gate) * p.hidden + j;
    }

    INLINE T &gate(int number) const {
        return in_global_memory<T>(p.gates)[of_gate(number)];
    }

    INLINE T &in(void *array) const {
        return in_global_memory<T>(array)[own];
    }

    INLINE T bias(const void *biases, int gate) const {
        return biases ? load<T>(biases, p.type, gate * p.hidden + j) : 0;
    }

    INLINE T recurrent(int number) const {
        return in_global_memory<T>(p.recurrent_product)[of_gate(number)] + bias(p.recurrent_bias, number);
    }

    INLINE T advance() const {
        for (int g = 0; g < p.gate_count; g++) {
            bool is_candidate = p.gate_count == 1 || g == 2;
            T carried = recurrent(g);
            if (p.mode == GRU_CELL && is_candidate)
                carried = gate(0) * (in(p.cell_after) = carried);
            T sum = gate(g) + bias(p.input_bias, g) + carried;
            gate(g) = p.mode == RELU_CELL ? (sum < 0 ? 0 : sum)
                      : is_candidate      ? hyperbolic_tangent(sum)
                                          : sigmoid(sum);
        }
        if (p.mode == LSTM_CELL)
            return gate(3) *
                   hyperbolic_tangent(in(p.cell_after) = gate(1) * in(p.cell_before) + gate(0) * gate(2));
        if (p.mode == GRU_CELL)
            return (1 - gate(1)) * gate(2) + gate(1) * load<T>(p.before, p.type, state);
        return gate(0);
    }

    // Fills in the gradient of each gate's sum, and returns what passes straight to the state before.
    INLINE T differentiate(T dh, T (&sums)[4]) const {
        if (p.mode == LSTM_CELL) {
            T i = gate(0), f = gate(1), g = gate(2), o = gate(3),
              squashed = hyperbolic_tangent(in(p.cell_after));
            T dc = in(p.cell_gradient) + dh * o * (1 - squashed * squashed);
            sums[0] = dc * g * i * (1 - i), sums[1] = dc * in(p.cell_before) * f * (1 - f);
            sums[2] = dc * i * (1 - g * g), sums[3] = dh * squashed * o * (1 - o);
            in(p.cell_gradient) = dc * f;
        } else if (p.mode == GRU_CELL) {
            T r = gate(0), z = gate(1), n = gate(2);
            sums[2] = dh * (1 - z) * (1 - n * n);
            sums[1] = dh * (load<T>(p.before, p.type, state) - n) * z * (1 - z);
            sums[0] = sums[2] * in(p.cell_after) * r * (1 - r);
            return dh * z;
        } else {
            sums[0] = p.mode == TANH_CELL ? dh * (1 - gate(0) * gate(0)) : gate(0) > 0 ? dh : 0;
        }
        return 0;
    }
};

template <class T>
INLINE void advance(const cell &p) {
    FOR_EACH_INDEX(index, x, int64_t(p.batch) * p.hidden) {
        Unit<T> unit(p, index);
        T h = unit.is_active ? unit.advance() : 0;
        if (!unit.is_active && p.mode == LSTM_CELL)
            unit.in(p.cell_after) = unit.in(p.cell_before);
        // The projection is added to the state later.
        if (p.unprojected)
            store(p.unprojected, p.type, unit.own, h), h = 0;
        if (unit.j < p.projected)
            store(p.after, p.type, unit.state, unit.is_active ? h : load<T>(p.before, p.type, unit.state));
    }
}

template <class T>
INLINE void differentiate(const cell &p) {
    FOR_EACH_INDEX(index, x, int64_t(p.batch) * p.hidden) {
        Unit<T> unit(p, index);
        T sums[4] = {}, passed = unit.j < p.projected ? load<T>(p.gradient_after, p.type, unit.state) : 0;
        if (unit.is_active)
            passed = unit.differentiate(
                p.unprojected ? load<T>(p.unprojected_gradient, p.type, unit.own) : passed, sums);
        if (unit.j < p.projected)
            store(p.gradient_before, p.type, unit.state,
                  load<T>(p.gradient_before, p.type, unit.state) + passed);
#pragma unroll
        for (int g = 0; g < 4; g++) {
            if (g >= p.gate_count)
                break;
            store(p.input_gradients, p.type, unit.of_gate(g), sums[g]);
            if (p.mode == GRU_CELL)
                store(p.recurrent_gradients, p.type, unit.of_gate(g),
                      g == 2 && unit.is_active ? sums[g] * unit.gate(0) : sums[g]);
        }
    }
}

template <class T>
INLINE void copy_sequences(const sequences &p) {
    FOR_EACH_INDEX(index, x, int64_t(p.times) * p.batch * p.width) {
        uint32_t row = index / p.width, time = row / p.batch, sequence = row % p.batch;
        int64_t first = p.first_rows ? in_global_memory<int32_t>(p.first_rows)[time] : time * p.time_step;
        int64_t offset = (first + sequence * p.batch_step) * p.pitch + index % p.width;
        bool exists = int(time) < in_global_memory<int32_t>(p.lengths)[sequence];
        if (!p.outwards)
            store(p.dense, p.type, index, exists ? load<T>(p.outer, p.type, offset) : 0);
        else if (exists || p.fills)
            store(p.outer, p.type, offset, exists ? load<T>(p.dense, p.type, index) : T(p.fill));
    }
}

IN_BOTH_PRECISIONS(cell, cell, advance<T>(p))
IN_BOTH_PRECISIONS(cell_gradient, cell, differentiate<T>(p))
IN_BOTH_PRECISIONS(copy_sequences, sequences, copy_sequences<T>(p))
