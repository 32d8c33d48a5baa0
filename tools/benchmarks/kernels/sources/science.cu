// Kernels of science, graphics and cryptography.
#include "port.h"

// A sum of Gaussians of different widths, at each point.
KERNEL density_f64(int sources, const double *__restrict__ centres, const double *__restrict__ variances,
                   const double *__restrict__ points, double *__restrict__ out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = 0;
    for (int source = 0; source < sources; source++) {
        double apart = points[i] - centres[source];
        sum += exp(-apart * apart / variances[source]) / sqrt(variances[source]);
    }
    out[i] = sum;
}

constexpr int LIMBS = 8;

// Adds `x` times one limb to the LIMBS limbs of `sum`, and sets the limb above them.
__device__ inline void add_row(unsigned *sum, const unsigned *x, unsigned limb) {
#ifdef __HIP__
    unsigned long long carried = 0;
#pragma unroll
    for (int i = 0; i < LIMBS; i++)
        sum[i] = carried = (unsigned long long)x[i] * limb + sum[i] + (carried >> 32);
    sum[LIMBS] = carried >> 32;
#else
#define IN_CHAIN(spelling, to, from)                                                                         \
    asm volatile(spelling " %0, %1, %2, %0;" : "+r"(to) : "r"(from), "r"(limb))
    IN_CHAIN("mad.lo.cc.u32", sum[0], x[0]);
#pragma unroll
    for (int i = 1; i < LIMBS; i++)
        IN_CHAIN("madc.lo.cc.u32", sum[i], x[i]);
    asm volatile("addc.u32 %0, 0, 0;" : "=r"(sum[LIMBS]));
    IN_CHAIN("mad.hi.cc.u32", sum[1], x[0]);
#pragma unroll
    for (int i = 1; i < LIMBS; i++)
        IN_CHAIN("madc.hi.cc.u32", sum[i + 1], x[i]);
#endif
}

// Each round multiplies two numbers of 256 bits, and goes on with the halves of the product, mixed.
KERNEL big_product(int rounds, const unsigned *__restrict__ factors, unsigned *__restrict__ numbers) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * LIMBS;
    unsigned x[LIMBS], y[LIMBS];
    for (int i = 0; i < LIMBS; i++)
        x[i] = numbers[first + i], y[i] = factors[first + i];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned product[2 * LIMBS] = {};
#pragma unroll
        for (int i = 0; i < LIMBS; i++)
            add_row(product + i, x, y[i]);
        for (int i = 0; i < LIMBS; i++)
            x[i] = product[i] ^ product[LIMBS + i];
    }
    for (int i = 0; i < LIMBS; i++)
        numbers[first + i] = x[i];
}

// Each particle shares its charge among the four nearest points of a grid.
KERNEL deposit(int count, int width, const float4 *__restrict__ particles, float *grid) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        float4 particle = particles[i];
        int x = particle.x, y = particle.y;
        float right = particle.x - x, down = particle.y - y, *corner = &grid[y * width + x];
        atomicAdd(corner, particle.w * (1 - right) * (1 - down));
        atomicAdd(corner + 1, particle.w * right * (1 - down));
        atomicAdd(corner + width, particle.w * (1 - right) * down);
        atomicAdd(corner + width + 1, particle.w * right * down);
    }
}

struct Point {
    float x, y, z;
    __device__ Point plus(float times, Point b) const {
        return {x + times * b.x, y + times * b.y, z + times * b.z};
    }
    __device__ float dot(Point b) const { return x * b.x + y * b.y + z * b.z; }
};

// Follows each ray between mirroring spheres, which dim it, until it reaches the sky.
KERNEL path_trace(int count, int bounces, const float4 *__restrict__ spheres, const float4 *__restrict__ rays,
                  float *__restrict__ image) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Point from = {}, way = {rays[i].x, rays[i].y, rays[i].z};
    float share = 1, light = 0;
    for (int bounce = 0; bounce < bounces; bounce++) {
        float nearest = 1e30f;
        int hit = -1;
        for (int s = 0; s < count; s++) {
            float4 sphere = spheres[s];
            Point to = Point{sphere.x, sphere.y, sphere.z}.plus(-1, from);
            float along = to.dot(way), inside = along * along - to.dot(to) + sphere.w * sphere.w;
            if (inside > 0) {
                float distance = along - sqrtf(inside);
                if (distance > 0.01f && distance < nearest)
                    nearest = distance, hit = s;
            }
        }
        if (hit < 0) {
            light += share * (1 + way.y);
            break;
        }
        float4 sphere = spheres[hit];
        from = from.plus(nearest, way);
        Point outward = from.plus(-1, {sphere.x, sphere.y, sphere.z});
        float facing = -outward.dot(way) / sphere.w;
        way = way.plus(2 * facing / sphere.w, outward);
        light += 0.2f * share * facing;
        share *= 0.7f * facing;
    }
    image[i] = light;
}

constexpr int NEIGHBOURS = 8;

// Keeps each point's least distances in a local array, by insertion.
KERNEL nearest_neighbours(int count, const float *__restrict__ others, const float *__restrict__ points,
                          float *__restrict__ out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float least[NEIGHBOURS];
    for (int k = 0; k < NEIGHBOURS; k++)
        least[k] = 1e30f;
    for (int other = 0; other < count; other++) {
        float distance = fabsf(points[i] - others[other]);
        int place = NEIGHBOURS - 1;
        if (distance >= least[place])
            continue;
#pragma unroll 1
        for (; place > 0 && least[place - 1] > distance; place--)
            least[place] = least[place - 1];
        least[place] = distance;
    }
    for (int k = 0; k < NEIGHBOURS; k++)
        out[i * NEIGHBOURS + k] = least[k];
}
