// Modules, libraries and linking.
#include <sys/mman.h>

#include <algorithm>

#include "harness.h"

static void check_adds(CUmodule module) {
    CUdeviceptr data = upload({1});
    OK(launch(GET(CUfunction, cuModuleGetFunction(&out, module, "add")), {}, nullptr, data, 1, 2));
    OK(cuModuleUnload(module));
    CHECK(download(data, 1) == Ints{3});
}

static CUlibrary load_library() {
    std::string image = read_file(kernels_path("fatbin"));
    return GET(CUlibrary, cuLibraryLoadData(&out, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
}

static CUdeviceptr global(CUmodule module, const char *name) {
    return GET(CUdeviceptr, cuModuleGetGlobal(&out, nullptr, module, name));
}

static void write_file(const std::string &path, const std::string &contents) {
    FILE *file = fopen(path.c_str(), "wb");
    CHECK(file && fwrite(contents.data(), contents.size(), 1, file) == 1 && fclose(file) == 0);
}

static const std::string header = ".version 7.0\n.target sm_80\n.address_size 64\n";

CASE(every_kind_of_image_loads_and_need_not_be_kept) {
    for (const char *suffix : {"ptx", "fatbin", "cubin"}) {
        if (on_nvidia() && !strcmp(suffix, "cubin"))
            continue;  // It loads only on a card of its own generation.
        check_adds(GET(CUmodule, cuModuleLoad(&out, kernels_path(suffix).c_str())));
        check_adds(GET(CUmodule, cuModuleLoadData(&out, read_file(kernels_path(suffix)).c_str())));
    }
    std::string fatbinary = read_file(kernels_path("fatbin"));
    struct {
        unsigned magic, version;
        const void *fatbinary, *unused;
    } wrapper = {0x466243b1, 1, fatbinary.data()};
    check_adds(GET(CUmodule, cuModuleLoadFatBinary(&out, fatbinary.data())));
    ON_REDWARP(check_adds(GET(CUmodule, cuModuleLoadFatBinary(&out, &wrapper))));
}

// A copy that ends where readable memory does.
static const char *before_a_hole(const std::string &bytes) {
    size_t size = (bytes.size() + 4095) / 4096 * 4096;
    char *start =
        (char *)mmap(nullptr, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(start + size, 4096, PROT_NONE) == 0);
    return (char *)memcpy(start + size - bytes.size(), bytes.data(), bytes.size());
}

CASE(an_image_that_is_cut_short_is_refused_without_a_crash) {
    CUmodule module;
    for (const char *suffix : {"ptx", "fatbin", "cubin"}) {
        std::string image = read_file(kernels_path(suffix));
        for (size_t size : {(size_t)3, (size_t)12, (size_t)70, image.size() / 2, image.size() - 1})
            FAILS(INVALID_IMAGE, cuModuleLoadData(&module, before_a_hole(image.substr(0, size))));
    }
    std::string huge = read_file(kernels_path("fatbin"));
    memset(&huge[8], 0xff, 8);
    FAILS(INVALID_IMAGE, cuModuleLoadData(&module, huge.data()));
    FAILS(INVALID_VALUE, cuModuleLoadData(&module, nullptr));
    FAILS(FILE_NOT_FOUND, cuModuleLoad(&module, scratch_path("absent").c_str()));
    check_adds(GET(CUmodule, cuModuleLoadData(&out, before_a_hole(read_file(kernels_path("ptx")) + '\0'))));
}

CASE(invalid_ptx_is_explained_in_the_error_log) {
    char errors[256] = "unwritten", notes[16] = "unwritten";
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_INFO_LOG_BUFFER,  CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_WALL_TIME,        CU_JIT_MAX_REGISTERS};
    void *values[] = {errors, (void *)sizeof errors, notes, (void *)sizeof notes, nullptr, (void *)32};
    CUmodule module;
    std::string text = header + ".visible .entry broken() {\nfrobnicate.u32 1;\n}\n";
    FAILS(INVALID_PTX, cuModuleLoadDataEx(&module, text.c_str(), 6, names, values));
    CHECK(strstr(errors, "frobnicate") && (size_t)values[1] == strlen(errors) && !*notes);
    float milliseconds;
    memcpy(&milliseconds, &values[4], sizeof milliseconds);
    CHECK(milliseconds > 0);
    check_adds(
        GET(CUmodule, cuModuleLoadDataEx(&out, read_file(kernels_path("ptx")).c_str(), 6, names, values)));
    CHECK(!*errors);
}

CASE(a_listener_hears_what_the_driver_says) {
    std::string heard;
    auto listen = [](void *text, CUlogLevel, char *message, size_t size) {
        ((std::string *)text)->append(message, size);
    };
    CUlogsCallbackHandle listener = GET(CUlogsCallbackHandle, cuLogsRegisterCallback(listen, &heard, &out));
    CUmodule module;
    FAILS(INVALID_PTX, cuModuleLoadData(&module, (header + ".entry e() { first; }").c_str()));
    OK(cuLogsUnregisterCallback(listener));
    FAILS(INVALID_PTX, cuModuleLoadData(&module, (header + ".entry e() { second; }").c_str()));
    ON_REDWARP(CHECK(heard.find("first") != heard.npos));
    CHECK(heard.find("second") == heard.npos);
}

CASE(variables_start_with_their_values_in_each_module) {
    CUmodule used = load_kernels(), untouched = load_kernels();
    size_t size;
    CUdeviceptr zeros = GET(CUdeviceptr, cuModuleGetGlobal(&out, &size, used, "zeros"));
    CHECK(size == 4000 && download(zeros, 1000) == Ints(1000));
    CHECK(GET(CUdeviceptr, cuMemcpyDtoH(&out, global(used, "pointer_to_zeros"), 8)) == zeros + 12);
    OK(cuMemsetD32(global(used, "factors") + 8, 6, 1));
    OK(launch(GET(CUfunction, cuModuleGetFunction(&out, used, "use_variables")), {}, nullptr));
    CHECK(download(global(used, "counter"), 1) == Ints{42} && download(zeros, 5) == Ints{0, 0, 0, 11, 0});
    CHECK(*(int *)global(used, "shared_total") == 101);
    CHECK(download(global(untouched, "counter"), 1) == Ints{7});
    FAILS(INVALID_VALUE, cuMemFree(zeros));
    FAILS(NOT_FOUND, cuModuleGetGlobal(&zeros, &size, used, "absent"));
    OK(cuModuleUnload(used));
    FAILS(INVALID_VALUE, cuMemsetD8(zeros, 0, 1));
}

BARE_CASE(a_library_serves_every_context) {
    OK(cuInit(0));
    CUlibrary library = load_library();
    int *total = (int *)GET(CUdeviceptr, cuLibraryGetManaged(&out, nullptr, library, "shared_total"));
    CHECK(*total == 100);
    CUkernel kernel = GET(CUkernel, cuLibraryGetKernel(&out, library, "use_variables"));
    CHECK(GET(CUlibrary, cuKernelGetLibrary(&out, kernel)) == library);
    for (int round = 1; round <= 2; round++) {
        CUcontext context = new_context();
        OK(launch((CUfunction)kernel, {}, nullptr));
        CHECK(download(GET(CUdeviceptr, cuLibraryGetGlobal(&out, nullptr, library, "counter")), 1) ==
              Ints{35});
        CHECK(*total == 100 + round);
        CUfunction function = GET(CUfunction, cuKernelGetFunction(&out, kernel));
        CUmodule module = GET(CUmodule, cuFuncGetModule(&out, function));
        CHECK(module == GET(CUmodule, cuLibraryGetModule(&out, library)));
        FAILS(NOT_PERMITTED, cuModuleUnload(module));
        if (round == 1)
            OK(cuCtxDestroy(context));
    }
    OK(cuLibraryUnload(library));
    ON_REDWARP(FAILS(INVALID_HANDLE, launch((CUfunction)kernel, {}, nullptr)));
}

CASE(kernels_are_listed_without_being_translated) {
    CUlibrary library = load_library();
    unsigned count = GET(unsigned, cuLibraryGetKernelCount(&out, library));
    CUmodule module = GET(CUmodule, cuLibraryGetModule(&out, library));
    CHECK(count == 15 && GET(unsigned, cuModuleGetFunctionCount(&out, module)) == count);
    std::vector<CUkernel> kernels(count);
    std::vector<CUfunction> functions(count);
    OK(cuLibraryEnumerateKernels(kernels.data(), count, library));
    OK(cuModuleEnumerateFunctions(functions.data(), count, module));
    for (unsigned i = 0; i < count; i++) {
        const char *name = GET(const char *, cuKernelGetName(&out, kernels[i]));
        CHECK(std::any_of(functions.begin(), functions.end(), [=](CUfunction function) {
            return !strcmp(GET(const char *, cuFuncGetName(&out, function)), name);
        }));
        CHECK(GET(CUkernel, cuLibraryGetKernel(&out, library, name)) == kernels[i]);
        CHECK(GET(CUfunctionLoadingState, cuFuncIsLoaded(&out, functions[i])) ==
              CU_FUNCTION_LOADING_STATE_UNLOADED);
    }
    OK(cuFuncLoad(functions[0]));
    CHECK(GET(CUfunctionLoadingState, cuFuncIsLoaded(&out, functions[0])) ==
          CU_FUNCTION_LOADING_STATE_LOADED);
    FAILS(NOT_FOUND, cuModuleGetFunction(&functions[0], module, "absent"));

    CUkernel mixed = GET(CUkernel, cuLibraryGetKernel(&out, library, "sum_parameters"));
    size_t offset, size;
    OK(cuKernelGetParamInfo(mixed, 1, &offset, &size));
    CHECK(offset == 8 && size == 16);
    OK(cuFuncGetParamInfo(GET(CUfunction, cuKernelGetFunction(&out, mixed)), 3, &offset, &size));
    CHECK(offset == 32 && size == 8);
    FAILS(INVALID_VALUE, cuKernelGetParamInfo(mixed, 4, &offset, &size));
}

CASE(linking_joins_parts_into_an_image_that_can_be_stored) {
    std::string caller = header + R"(.extern .global .u32 answer;
        .visible .entry fetch(.param .u64 out) {
            .reg .b64 %address; .reg .b32 %value;
            ld.param.u64 %address, [out]; ld.global.u32 %value, [answer]; st.u32 [%address], %value;
        })";
    write_file(scratch_path("answer.ptx"), header + ".visible .global .u32 answer = 42;\n");
    CUlinkState link = GET(CUlinkState, cuLinkCreate(0, nullptr, nullptr, &out));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, caller.data(), caller.size() + 1, "caller", 0, nullptr,
                     nullptr));
    OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, scratch_path("answer.ptx").c_str(), 0, nullptr, nullptr));
    OK(cuLinkAddFile(link, CU_JIT_INPUT_OBJECT, kernels_path("o").c_str(), 0, nullptr, nullptr));
    void *image;
    size_t size;
    OK(cuLinkComplete(link, &image, &size));
    std::string stored((char *)image, size);
    check_adds(GET(CUmodule, cuModuleLoadData(&out, image)));
    OK(cuLinkDestroy(link));

    write_file(scratch_path("linked"), stored);
    CUmodule module = GET(CUmodule, cuModuleLoad(&out, scratch_path("linked").c_str()));
    CUdeviceptr data = upload({0});
    OK(launch(GET(CUfunction, cuModuleGetFunction(&out, module, "fetch")), {}, nullptr, data));
    CHECK(download(data, 1) == Ints{42});
    write_file(scratch_path("linked"), stored.substr(0, size / 2));
    ON_REDWARP(FAILS(INVALID_IMAGE, cuModuleLoad(&module, scratch_path("linked").c_str())));
}

CASE(a_failed_link_is_explained_in_its_log) {
    char errors[256];
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {errors, (void *)sizeof errors}, *image;
    CUlinkState link = GET(CUlinkState, cuLinkCreate(2, names, values, &out));
    std::string text = header + ".visible .global .u32 twice = 1;\n";
    for (int i = 0; i < 2; i++, text += "// Not the same input.\n")
        OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, text.data(), text.size(), nullptr, 0, nullptr, nullptr));
    FAILS(INVALID_PTX, cuLinkComplete(link, &image, nullptr));
    CHECK(strstr(errors, "twice"));
    OK(cuLinkDestroy(link));
}
