// Pooling, and bilinear sampling at the places of a grid.
#include "operands.h"

struct Pixel {
    int n, c, d, h, w;

    // Neighbouring indices are neighbours in memory, in either layout.
    INLINE Pixel(const image &of, uint32_t index) {
        bool channels_last = of.steps[1] < of.steps[4];
        if (channels_last)
            c = take_digit(index, of.sizes[1]);
        w = take_digit(index, of.sizes[4]), h = take_digit(index, of.sizes[3]),
        d = take_digit(index, of.sizes[2]);
        if (!channels_last)
            c = take_digit(index, of.sizes[1]);
        n = index;
    }
};

struct Range {
    int first, end;
};

// The inputs that one output pools.
struct Window {
    Range d, h, w;

    static INLINE Range along(const pooling &p, int axis, int output) {
        if (p.mode == DOUBLING)
            return {output / 2, __builtin_elementwise_min((output + 3) / 2, int(p.x.sizes[2 + axis].value))};
        int first = output * p.strides[axis] - p.padding[axis], size = p.x.sizes[2 + axis].value;
        int end = __builtin_elementwise_min(first + p.window[axis], size);
        first = __builtin_elementwise_max(first, 0);
        return {first, __builtin_elementwise_max(first, end)};
    }

    // The outputs that pool one input.
    static INLINE Range users(const pooling &p, int axis, int input) {
        int padded = input + p.padding[axis], size = p.pooled.sizes[2 + axis].value;
        if (p.mode == DOUBLING)
            return {__builtin_elementwise_max(2 * input - 1, 0),
                    __builtin_elementwise_min(2 * input + 2, size)};
        int first = padded < p.window[axis] ? 0 : (padded - p.window[axis]) / p.strides[axis] + 1;
        return {first, __builtin_elementwise_min(padded / p.strides[axis] + 1, size)};
    }

    INLINE void visit(auto use) const {
        for (int i = d.first; i < d.end; i++)
            for (int j = h.first; j < h.end; j++)
                for (int k = w.first; k < w.end; k++)
                    use(i, j, k);
    }

    INLINE int count() const {
        return (d.end - d.first) * (h.end - h.first) * (w.end - w.first);
    }
};

INLINE auto with_index(const image &of, int n, int c, int d, int h, int w, auto use) {
    int64_t offset = offset_in(of, n, c, d, h, w);
    if (of.operand.type == R_8I)
        return use(in_global_memory<uint8_t>(of.operand.data)[offset]);
    if (of.operand.type == R_32I)
        return use(in_global_memory<int32_t>(of.operand.data)[offset]);
    return use(in_global_memory<int64_t>(of.operand.data)[offset]);
}

template <class T>
struct Pool {
    const pooling &p;
    Window window;
    int corner[SPATIAL_AXES];  // It may lie in the padding.
    int whole = p.window[0] * p.window[1] * p.window[2];

    INLINE Pool(const pooling &p, int d, int h, int w)
        : p(p),
          window{Window::along(p, 0, d), Window::along(p, 1, h), Window::along(p, 2, w)},
          corner{d * p.strides[0] - p.padding[0], h * p.strides[1] - p.padding[1],
                 w * p.strides[2] - p.padding[2]} {
    }

    INLINE T divisor() const {
        return p.mode == MEAN_WITH_PADDING || !window.count() ? whole : window.count();
    }

    INLINE int place_of(int d, int h, int w) const {
        return ((d - corner[0]) * p.window[1] + h - corner[1]) * p.window[2] + w - corner[2];
    }

    // Also gives the place of the first largest element. A window's padding includes its first or last place.
    INLINE T result(int n, int c, int &place) const {
        bool averages = p.mode >= MEAN_WITH_PADDING,
             has_candidate = p.mode == LARGEST_OR_ZERO && window.count() < whole;
        T value = averages || has_candidate ? 0 : -INFINITE;
        place = (corner[0] | corner[1] | corner[2]) < 0 ? 0 : whole - 1;
        window.visit([&](int d, int h, int w) {
            T x = read<T>(p.x.operand, offset_in(p.x, n, c, d, h, w));
            if (averages)
                value += x;
            else if (!has_candidate || exceeds(x, value, p.drops_nan))
                value = x, place = place_of(d, h, w), has_candidate = true;
        });
        return averages ? value / divisor() : value;
    }
};

template <class T>
INLINE void pool(const pooling &p) {
    FOR_EACH_INDEX(index, x, p.count) {
        auto [n, c, d, h, w] = Pixel(p.pooled, index);
        int place;
        T value = Pool<T>(p, d, h, w).result(n, c, place);
        if (p.written.operand.data)
            write(p.written.operand, offset_in(p.written, n, c, d, h, w), value);
        if (p.indices.operand.data)
            with_index(p.indices, n, c, d, h, w, [=](auto &stored) { stored = place; });
    }
}

// Each input gathers from its windows, so that no sum depends on an order.
template <class T>
INLINE void pool_gradient(const pooling &p) {
    FOR_EACH_INDEX(index, x, p.count) {
        Pixel at(p.written, index);
        T sum = 0;
        Window users = {Window::users(p, 0, at.d), Window::users(p, 1, at.h), Window::users(p, 2, at.w)};
        users.visit([&](int d, int h, int w) {
            Pool<T> pool(p, d, h, w);
            T gradient = read<T>(p.pooled.operand, offset_in(p.pooled, at.n, at.c, d, h, w));
            int own_place = pool.place_of(at.d, at.h, at.w);
            if (p.mode >= MEAN_WITH_PADDING)
                sum += gradient / pool.divisor();
            else if (with_index(p.indices, at.n, at.c, d, h, w,
                                [=](auto place) { return place == own_place; }))
                sum += gradient;
        });
        write(p.written.operand, offset_in(p.written, at.n, at.c, at.d, at.h, at.w), sum);
    }
}

IN_BOTH_PRECISIONS(pool, pooling, pool<T>(p))
IN_BOTH_PRECISIONS(pool_gradient, pooling, pool_gradient<T>(p))

// A grid's -1 and 1 are the centres of the outermost pixels. Beyond the image all is zero.
template <class T>
struct Between {
    int size, first;
    T half, fraction;

    INLINE Between(T place, int size) : size(size), half(T(size - 1) / 2) {
        T at = (place + 1) * half;
        at = at > -2 && at < size ? at : -2;
        first = __builtin_elementwise_floor(at), fraction = at - first;
    }

    INLINE bool has(int side) const {
        return unsigned(first + side) < unsigned(size);
    }

    INLINE T weight(int side) const {
        return side ? fraction : 1 - fraction;
    }
};

template <class T, bool for_gradients>
INLINE void sample(const sampling &p) {
    FOR_EACH_INDEX(index, x, p.count) {
        uint32_t n = index, w = take_digit(n, p.y.sizes[4]), h = take_digit(n, p.y.sizes[3]);
        Between<T> across(read<T>(p.grid, 2 * index), p.x.sizes[4].value);
        Between<T> down(read<T>(p.grid, 2 * index + 1), p.x.sizes[3].value);
        T across_gradient = 0, down_gradient = 0;
        for (uint32_t c = 0; c < p.x.sizes[1].value; c++) {
            int64_t offset = offset_in(p.y, n, c, 0, h, w);
            T sum = 0, dy = for_gradients ? read<T>(p.y.operand, offset) : 0;
            for (int corner = 0; corner < 4; corner++) {
                int i = corner / 2, j = corner % 2;
                if (!down.has(i) || !across.has(j))
                    continue;
                T x = read<T>(p.x.operand, offset_in(p.x, n, c, 0, down.first + i, across.first + j));
                T weight = down.weight(i) * across.weight(j);
                sum += weight * x;
                if constexpr (for_gradients) {
                    T *dx = in_global_memory<T>(p.dx.operand.data);
                    __scoped_atomic_fetch_add(dx + offset_in(p.dx, n, c, 0, down.first + i, across.first + j),
                                              weight * dy, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
                    across_gradient += (j ? x : -x) * down.weight(i) * dy;
                    down_gradient += (i ? x : -x) * across.weight(j) * dy;
                }
            }
            if constexpr (!for_gradients)
                write(p.y.operand, offset, sum);
        }
        if constexpr (for_gradients) {
            write(p.grid_gradient, 2 * index, across_gradient * across.half);
            write(p.grid_gradient, 2 * index + 1, down_gradient * down.half);
        }
    }
}

IN_BOTH_PRECISIONS(sample, sampling, sample<T, false>(p))
IN_BOTH_PRECISIONS(sample_gradients, sampling, sample<T, true>(p))
