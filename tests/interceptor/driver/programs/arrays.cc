// Arrays, and the texture and surface objects over them. What kernels read is
// in tests/programs/textures.
#include <algorithm>

#include "harness.h"

static CUarray new_array(size_t width, size_t height = 0, size_t depth = 0, unsigned flags = 0) {
    CUDA_ARRAY3D_DESCRIPTOR description = {width, height, depth, CU_AD_FORMAT_SIGNED_INT32, 1, flags};
    return GET(CUarray, cuArray3DCreate(&out, &description));
}

static Ints read_row(CUarray array, size_t count) {
    Ints values(count);
    OK(cuMemcpyAtoH(values.data(), array, 0, count * sizeof(int)));
    return values;
}

static CUDA_RESOURCE_DESC resource_of(CUarray array) {
    CUDA_RESOURCE_DESC resource = {};
    resource.res.array.hArray = array;
    return resource;
}

static size_t free_memory() {
    return GET(size_t, cuMemGetInfo(&out, nullptr));
}

static const CUDA_TEXTURE_DESC PLAIN = {};

CASE(arrays_describe_themselves) {
    CUDA_ARRAY_DESCRIPTOR flat = {5, 3, CU_AD_FORMAT_HALF, 4};
    CUarray array = GET(CUarray, cuArrayCreate(&out, &flat));
    auto same = GET(CUDA_ARRAY_DESCRIPTOR, cuArrayGetDescriptor(&out, array));
    CHECK(same.Width == 5 && same.Height == 3 && same.Format == CU_AD_FORMAT_HALF && same.NumChannels == 4);
    OK(cuArrayDestroy(array));
    ON_REDWARP(FAILS(INVALID_HANDLE, cuArrayDestroy(array)));
    ON_REDWARP(FAILS(INVALID_HANDLE, cuArrayGetDescriptor(&same, array)));

    auto cubes = GET(CUDA_ARRAY3D_DESCRIPTOR, cuArray3DGetDescriptor(&out, new_array(2, 2, 12, 5)));
    CHECK(cubes.Depth == 12 && cubes.Flags == (CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_LAYERED));
    CHECK(GET(size_t, cuDeviceGetTexture1DLinearMaxWidth(&out, CU_AD_FORMAT_FLOAT, 4, 0)) == 1 << 28);
}

CASE(impossible_arrays_are_refused) {
    CUarray array;
    const CUDA_ARRAY3D_DESCRIPTOR invalid[] = {
        {0, 0, 0, CU_AD_FORMAT_FLOAT, 1},
        {4, 0, 4, CU_AD_FORMAT_FLOAT, 1},
        {4, 0, 0, CU_AD_FORMAT_FLOAT, 3},
        {4, 0, 0, CU_AD_FORMAT_UNORM_INT8X2, 4},
        {size_t(1) << 32, 0, 0, CU_AD_FORMAT_FLOAT, 1},
        {4, 4, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED},
        {4, 5, 6, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_CUBEMAP},
        {4, 4, 12, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_CUBEMAP},
        {4, 4, 4, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_TEXTURE_GATHER},
    };
    for (const auto &description : invalid)
        FAILS(INVALID_VALUE, cuArray3DCreate(&array, &description));
    CUDA_ARRAY3D_DESCRIPTOR compressed = {4, 4, 0, CU_AD_FORMAT_BC1_UNORM, 4};
    CUDA_ARRAY3D_DESCRIPTOR sparse = {4, 4, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SPARSE};
    CUDA_ARRAY3D_DESCRIPTOR huge = {16384, 16384, 16384, CU_AD_FORMAT_FLOAT, 4};
    ON_REDWARP(FAILS(NOT_SUPPORTED, cuArray3DCreate(&array, &compressed)));
    ON_REDWARP(FAILS(NOT_SUPPORTED, cuArray3DCreate(&array, &sparse)));
    FAILS(OUT_OF_MEMORY, cuArray3DCreate(&array, &huge));
    CUmipmappedArray mipmap;
    FAILS(OUT_OF_MEMORY, cuMipmappedArrayCreate(&mipmap, &huge, 3));
}

CASE(rows_are_copied_to_and_from_arrays) {
    CUarray first = new_array(4), second = new_array(4);
    Ints values = {1, 2, 3, 4};
    OK(cuMemcpyHtoA(first, 0, values.data(), 16));
    OK(cuMemcpyDtoA(second, 0, upload({5, 6, 7, 8}), 16));
    OK(cuMemcpyAtoA(second, 4, first, 8, 8));
    CHECK(read_row(second, 4) == Ints{5, 3, 4, 8});
    CUdeviceptr memory = upload({0, 0});
    OK(cuMemcpyAtoD(memory, second, 8, 8));
    CHECK(download(memory, 2) == Ints{4, 8});

    CUstream stream = new_stream();
    int *pinned = new_pinned(2);
    pinned[0] = 9;
    OK(cuMemcpyHtoAAsync(first, 12, pinned, 4, stream));
    OK(cuMemcpyAtoHAsync(pinned, first, 8, 8, stream));
    OK(cuStreamSynchronize(stream));
    CHECK(pinned[0] == 3 && pinned[1] == 9);

    FAILS(INVALID_VALUE, cuMemcpyHtoA(first, 4, values.data(), 16));
    FAILS(INVALID_VALUE, cuMemcpyHtoA(new_array(2, 2), 0, values.data(), 16));
    FAILS(INVALID_VALUE, cuMemcpyHtoA(nullptr, 0, values.data(), 16));
}

CASE(a_batch_counts_in_the_elements_of_its_array) {
    CUarray array = new_array(3, 2);
    CUdeviceptr from = upload({1, 2, 3, 4, 5, 6, 7, 8}), to = upload({0, 0});
    CUDA_MEMCPY3D_BATCH_OP in = {}, out = {};
    in.src.type = out.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
    in.dst.type = out.src.type = CU_MEMCPY_OPERAND_TYPE_ARRAY;
    in.srcAccessOrder = out.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    in.src.op.ptr = {from, 4};
    in.dst.op.array = {array};
    in.extent = {3, 2, 1};
    out.src.op.array = {array, {1, 1, 0}};
    out.dst.op.ptr = {to};
    out.extent = {2, 1, 1};
    CUstream stream = new_stream();
    OK(cuMemcpy3DBatchAsync(1, &in, 0, stream));
    OK(cuMemcpy3DBatchAsync(1, &out, 0, stream));
    CHECK(download(to, 2) == Ints{6, 7});
}

CASE(mipmap_levels_halve_and_die_with_their_array) {
    CUDA_ARRAY3D_DESCRIPTOR description = {10, 3, 40, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED};
    CUmipmappedArray mipmap = GET(CUmipmappedArray, cuMipmappedArrayCreate(&out, &description, 100));
    CUarray level = GET(CUarray, cuMipmappedArrayGetLevel(&out, mipmap, 2));
    OK(cuArray3DGetDescriptor(&description, level));
    CHECK(description.Width == 2 && description.Height == 1 && description.Depth == 40);
    OK(cuMipmappedArrayGetLevel(&level, mipmap, 3));
    FAILS(INVALID_VALUE, cuMipmappedArrayGetLevel(&level, mipmap, 4));
    OK(cuArrayDestroy(level));  // Programs free their levels, which changes nothing.
    OK(cuArray3DGetDescriptor(&description, level));
    OK(cuMipmappedArrayDestroy(mipmap));
    ON_REDWARP(FAILS(INVALID_HANDLE, cuArray3DGetDescriptor(&description, level)));
    ON_REDWARP(FAILS(INVALID_HANDLE, cuMipmappedArrayDestroy(mipmap)));
}

CASE(objects_remember_how_they_were_made) {
    CUarray array = new_array(4, 4, 0, CUDA_ARRAY3D_SURFACE_LDST);
    CUDA_RESOURCE_DESC resource = resource_of(array);
    CUDA_TEXTURE_DESC sampler = {{CU_TR_ADDRESS_MODE_MIRROR}};
    CUDA_RESOURCE_VIEW_DESC view = {CU_RES_VIEW_FORMAT_UINT_4X8, 4, 4};
    CUtexObject texture = GET(CUtexObject, cuTexObjectCreate(&out, &resource, &sampler, &view));
    CUsurfObject surface = GET(CUsurfObject, cuSurfObjectCreate(&out, &resource));
    CHECK(GET(CUDA_RESOURCE_DESC, cuTexObjectGetResourceDesc(&out, texture)).res.array.hArray == array);
    CHECK(GET(CUDA_RESOURCE_DESC, cuSurfObjectGetResourceDesc(&out, surface)).res.array.hArray == array);
    CHECK(GET(CUDA_TEXTURE_DESC, cuTexObjectGetTextureDesc(&out, texture)).addressMode[0] == 2);
    CHECK(GET(CUDA_RESOURCE_VIEW_DESC, cuTexObjectGetResourceViewDesc(&out, texture)).format == view.format);
    OK(cuTexObjectDestroy(texture));
    OK(cuSurfObjectDestroy(surface));
    OK(cuTexObjectDestroy(texture));  // NVIDIA's driver lets this pass.
    ON_REDWARP(FAILS(INVALID_VALUE, cuSurfObjectGetResourceDesc(&resource, surface)));
}

CASE(impossible_textures_are_refused) {
    CUtexObject texture;
    CUDA_RESOURCE_DESC linear = {CU_RESOURCE_TYPE_LINEAR}, array = resource_of(new_array(4, 4));
    linear.res.linear = {upload(Ints(16)), CU_AD_FORMAT_FLOAT, 1, 68};
    OK(cuTexObjectCreate(&texture, &linear, &PLAIN, nullptr));  // It may be larger than its memory.
    FAILS(INVALID_VALUE, cuSurfObjectCreate(&texture, &linear));
    FAILS(INVALID_VALUE, cuTexObjectCreate(&texture, &array, nullptr, nullptr));
    CUDA_TEXTURE_DESC seamless = {{}, CU_TR_FILTER_MODE_POINT, CU_TRSF_SEAMLESS_CUBEMAP};
    FAILS(INVALID_VALUE, cuTexObjectCreate(&texture, &array, &seamless, nullptr));
    const CUDA_RESOURCE_VIEW_DESC views[] = {
        {CU_RES_VIEW_FORMAT_UINT_2X32, 4, 4},
        {CU_RES_VIEW_FORMAT_NONE, 8, 4},
        {CU_RES_VIEW_FORMAT_NONE, 4, 4, 0, 0, 1},
        {CU_RES_VIEW_FORMAT_NONE, 4, 4, 0, 0, 0, 0, 1},
    };
    for (const auto &view : views)
        FAILS(INVALID_VALUE, cuTexObjectCreate(&texture, &array, &PLAIN, &view));
}

CASE(arrays_and_objects_give_their_memory_back) {
    // HIP keeps what it takes for its first stream and its first small allocation.
    CUDA_RESOURCE_DESC first = resource_of(new_array(1, 1));
    GET(CUtexObject, cuTexObjectCreate(&out, &first, &PLAIN, nullptr));
    OK(cuCtxSynchronize());
    size_t before = free_memory();
    CUcontext context = new_context();
    CUarray array = new_array(2048, 2048);
    CUDA_RESOURCE_DESC resource = resource_of(array);
    size_t least = free_memory(), least_early = 0;
    for (int round = 0; round < 1200; round++) {
        OK(cuTexObjectDestroy(GET(CUtexObject, cuTexObjectCreate(&out, &resource, &PLAIN, nullptr))));
        least = std::min(least, free_memory());
        least_early = round == 400 ? least : least_early;
    }
    CHECK(least == least_early);
    CUtexObject texture = GET(CUtexObject, cuTexObjectCreate(&out, &resource, &PLAIN, nullptr));
    OK(cuCtxDestroy(context));
    CHECK(free_memory() == before);
    FAILS(INVALID_HANDLE, cuArrayDestroy(array));
    CUDA_TEXTURE_DESC sampler;
    FAILS(INVALID_VALUE, cuTexObjectGetTextureDesc(&sampler, texture));
}
