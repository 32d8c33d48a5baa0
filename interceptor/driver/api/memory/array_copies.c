// Copies to and from one-dimensional arrays, each of which is a single row to copies.c.
#include "../entry_points.h"

#define TO_ARRAY(array, x) .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = (array), .dstXInBytes = (x)
#define FROM_ARRAY(array, x) .srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = (array), .srcXInBytes = (x)
#define TO_HOST(pointer) .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = (pointer)
#define FROM_HOST(pointer) .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = (pointer)
#define TO_DEVICE(address) .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = (address)
#define FROM_DEVICE(address) .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = (address)
#define ROW(size, ...) (&(CUDA_MEMCPY2D){__VA_ARGS__, .WidthInBytes = (size), .Height = 1})

CUresult api_cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
    return api_cuMemcpy2D_v2(ROW(size, TO_ARRAY(to, to_offset), FROM_ARRAY(from, from_offset)));
}

CUresult api_cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t size) {
    return api_cuMemcpy2D_v2(ROW(size, TO_DEVICE(to), FROM_ARRAY(from, offset)));
}

CUresult api_cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t size) {
    return api_cuMemcpy2D_v2(ROW(size, TO_ARRAY(to, offset), FROM_DEVICE(from)));
}

CUresult api_cuMemcpyAtoH_v2(void *to, CUarray from, size_t offset, size_t size) {
    return api_cuMemcpy2D_v2(ROW(size, TO_HOST(to), FROM_ARRAY(from, offset)));
}

CUresult api_cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t offset, size_t size, CUstream stream) {
    return api_cuMemcpy2DAsync_v2(ROW(size, TO_HOST(to), FROM_ARRAY(from, offset)), stream);
}

CUresult api_cuMemcpyHtoA_v2(CUarray to, size_t offset, const void *from, size_t size) {
    return api_cuMemcpy2D_v2(ROW(size, TO_ARRAY(to, offset), FROM_HOST(from)));
}

CUresult api_cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void *from, size_t size, CUstream stream) {
    return api_cuMemcpy2DAsync_v2(ROW(size, TO_ARRAY(to, offset), FROM_HOST(from)), stream);
}
