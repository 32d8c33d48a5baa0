// Pointers to functions in every kind of data. In a module of one kernel, machine code keeps them as bare
// offsets.
#include "../check.cuh"

#define BOTH __host__ __device__

using Function = unsigned (*)(unsigned);

template <int N> BOTH unsigned step(unsigned x) { return scramble(x + N); }

struct Shape {
    BOTH virtual unsigned area(unsigned x) const = 0;
};
struct Square : Shape {
    BOTH unsigned area(unsigned x) const override { return x * x; }
};
struct Line : Shape {
    BOTH unsigned area(unsigned x) const override { return x + 1; }
};

struct Entry {
    char tag;
    Function function;
};

__device__ Function in_global[] = {step<0>, step<1>};
__constant__ Function in_constant[] = {step<2>, step<3>};
__device__ Entry in_structure[] = {{'a', step<4>}, {'b', step<5>}};

BOTH __noinline__ unsigned measure(const Shape &shape, unsigned x) { return shape.area(x); }

BOTH unsigned through_locals(unsigned i, unsigned x) {
    Function local[] = {step<6>, step<7>, step<8>};
    Square square;
    Line line;
    return measure(i & 8 ? static_cast<Shape &>(square) : line, local[i % 3](x));
}

__global__ void call_all(unsigned *out) {
    unsigned i = threadIdx.x;
    out[i] = through_locals(i, in_structure[i / 4 % 2].function(in_constant[i / 2 % 2](in_global[i % 2](i))));
}

int main() {
    expect_per_thread("calls", call_all, 1, 48, [](unsigned i) {
        return through_locals(i, scramble(scramble(scramble(i + i % 2) + 2 + i / 2 % 2) + 4 + i / 4 % 2));
    });
    return finish();
}
