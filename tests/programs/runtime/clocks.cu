// The timer counts nanoseconds, and the clock runs at no more than the rate that the device reports.
#include <chrono>
#include <thread>

#include "../check.cuh"

struct Reading {
    long long nanoseconds, cycles;
};

__global__ void read_clocks(Reading *reading) {
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(reading->nanoseconds));
    reading->cycles = clock64();
}

static double now() {
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

// A reading, and the host's times between which it was taken.
struct Bracketed {
    double before, after;
    Reading reading;
};

static Bracketed take_reading() {
    DeviceArray<Reading> reading(1);
    double before = now();
    read_clocks<<<1, 1>>>(reading);
    Reading value = reading.read()[0];
    return {before, now(), value};
}

int main() {
    take_reading();
    Bracketed first = take_reading();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    Bracketed second = take_reading();
    double least = 0.99 * (second.before - first.after), most = 1.01 * (second.after - first.before);
    double nanoseconds = second.reading.nanoseconds - first.reading.nanoseconds;
    expect("the timer keeps up with the host's", nanoseconds >= least);
    expect("the timer does not run ahead", nanoseconds <= most);
    int kilohertz;
    CUDA(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
    double cycles = second.reading.cycles - first.reading.cycles;
    expect("the clock does not run ahead", cycles > 0 && cycles <= most * kilohertz / 1e6);
    return finish();
}
