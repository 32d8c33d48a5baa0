// An upload has read its pageable source by the time that it returns, whatever its shape and its target.
#include <algorithm>
#include <chrono>
#include <future>

#include "../check.cuh"

__global__ void wait_for(volatile int *flag) {
    while (!*flag) {
    }
}

static int *flag;
static cudaStream_t stream;

// The stream is held up until the source has been overwritten, or for a while if the call waits for it.
template <class Upload, class Download>
void check(const char *what, size_t width, size_t rows, Upload upload, Download download) {
    auto source = tabulate<char>(2 * width * rows, scramble);
    auto wanted =
        tabulate<char>(width * rows, [&](int i) { return source[i / width * 2 * width + i % width]; });
    *flag = 0;
    wait_for<<<1, 1, 0, stream>>>(flag);
    std::promise<void> overwritten;
    auto release = std::async(std::launch::async, [done = overwritten.get_future()] {
        done.wait_for(std::chrono::milliseconds(100));
        *(volatile int *)flag = 1;
    });
    CUDA(upload(source.data(), 2 * width));
    std::fill(source.begin(), source.end(), 0);
    overwritten.set_value();
    CUDA(cudaStreamSynchronize(stream));
    std::vector<char> got(width * rows);
    CUDA(download(got.data()));
    expect_equal(what, got, wanted);
}

void check_linear_memory(char *target, size_t width, size_t height) {
    auto download = [&](size_t rows) {
        return [=](char *to) { return cudaMemcpy(to, target, width * rows, cudaMemcpyDefault); };
    };
    auto row = [&](char *from, size_t) {
        return cudaMemcpyAsync(target, from, width * height, cudaMemcpyDefault, stream);
    };
    check("a row", width * height, 1, row, download(height));
    auto rectangle = [&](char *from, size_t pitch) {
        return cudaMemcpy2DAsync(target, width, from, pitch, width, height, cudaMemcpyDefault, stream);
    };
    check("a rectangle", width, height, rectangle, download(height));
    auto box = [&](char *from, size_t pitch) {
        cudaMemcpy3DParms copy = {};
        copy.srcPtr = {from, pitch, width, height / 4};
        copy.dstPtr = {target, width, width, height / 4};
        copy.extent = {width, height / 4, 4};
        copy.kind = cudaMemcpyDefault;
        return cudaMemcpy3DAsync(&copy, stream);
    };
    check("a box", width, height, box, download(height));
}

void check_array(size_t width, size_t height) {
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<char>();
    CUDA(cudaMallocArray(&array, &format, width, height));
    auto upload = [&](char *from, size_t pitch) {
        return cudaMemcpy2DToArrayAsync(array, 0, 0, from, pitch, width, height, cudaMemcpyDefault, stream);
    };
    auto download = [&](char *to) {
        return cudaMemcpy2DFromArray(to, width, array, 0, 0, width, height, cudaMemcpyDefault);
    };
    check("an array", width, height, upload, download);
}

int main() {
    const size_t width = 512, heights[] = {8, 132};  // One is more than 64 KiB.
    CUDA(cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped));
    CUDA(cudaStreamCreate(&stream));
    DeviceArray<char> on_device(width * heights[1]);
    char *managed;
    CUDA(cudaMallocManaged(&managed, width * heights[0]));
    check_linear_memory(managed, width, heights[0]);
    for (size_t height : heights) {
        check_linear_memory(on_device, width, height);
        check_array(width, height);
    }
    return finish();
}
