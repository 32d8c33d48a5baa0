// Streams, events and host functions.
#include <unistd.h>

#include <thread>

#include "harness.h"

CASE(a_stream_describes_itself) {
    int least, greatest;
    OK(cuCtxGetStreamPriorityRange(&least, &greatest));
    CHECK(greatest < least);
    CUstream stream = GET(CUstream, cuStreamCreateWithPriority(&out, CU_STREAM_NON_BLOCKING, -100));
    CHECK(GET(int, cuStreamGetPriority(stream, &out)) == greatest);
    CHECK(GET(unsigned, cuStreamGetFlags(stream, &out)) == CU_STREAM_NON_BLOCKING);
    CHECK(GET(CUdevice, cuStreamGetDevice(stream, &out)) == 0);
    CHECK(GET(CUcontext, cuStreamGetCtx(stream, &out)) == current_context());
    CUgreenCtx green = (CUgreenCtx)1;
    CHECK(GET(CUcontext, cuStreamGetCtx_v2(nullptr, &out, &green)) == current_context() && !green);

    CUstreamAttrValue value = {};
    value.syncPolicy = CU_SYNC_POLICY_YIELD;
    OK(cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    CUstream copy = new_stream();
    OK(cuStreamCopyAttributes(copy, stream));
    value =
        GET(CUstreamAttrValue, cuStreamGetAttribute(copy, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &out));
    CHECK(value.syncPolicy == CU_SYNC_POLICY_YIELD);
    FAILS(INVALID_VALUE, cuStreamCreate(&copy, 2));
}

CASE(the_legacy_stream_waits_for_blocking_streams_only) {
    CUdeviceptr data = upload({1});
    CUstream blocking = new_stream(), independent = new_stream(CU_STREAM_NON_BLOCKING);
    OK(apply("multiply", data, 1));
    OK(apply("add", data, 0));
    Gate never_in_the_way(independent), gate(blocking);
    OK(apply("add", data, 2, blocking));
    OK(apply("multiply", data, 10, CU_STREAM_LEGACY));
    OK(apply("add", data, 4, blocking));
    FAILS(NOT_READY, cuStreamQuery(nullptr));
    gate.open();
    CHECK(download(data, 1) == Ints{34});
    FAILS(NOT_READY, cuStreamQuery(independent));
    never_in_the_way.open();
    OK(cuCtxSynchronize());
    OK(cuStreamQuery(independent));
}

CASE(each_thread_has_a_default_stream_of_its_own) {
    auto id_of = [](CUstream stream) { return GET(unsigned long long, cuStreamGetId(stream, &out)); };
    auto per_thread_id = (decltype(&cuStreamGetId))find_entry_point(
        "cuStreamGetId", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    unsigned long long mine = id_of(CU_STREAM_PER_THREAD);
    CHECK(mine != id_of(nullptr) && id_of(nullptr) == id_of(CU_STREAM_LEGACY));
    CHECK(GET(unsigned long long, per_thread_id(nullptr, &out)) == mine);
    CHECK(GET(unsigned long long, per_thread_id(CU_STREAM_LEGACY, &out)) == id_of(nullptr));

    CUcontext context = current_context();
    CUdeviceptr data = upload({8});
    Gate gate(CU_STREAM_PER_THREAD);
    std::thread([&] {
        OK(cuCtxSetCurrent(context));
        CHECK(id_of(CU_STREAM_PER_THREAD) != mine);
        auto copy = (decltype(&cuMemcpyDtoH))find_entry_point("cuMemcpyDtoH", 12000,
                                                              CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
        CHECK(GET(int, copy(&out, data, 4)) == 8);  // The legacy stream would wait at the gate.
    }).join();
    gate.open();
    OK(cuCtxSynchronize());
}

CASE(events_order_streams) {
    CUdeviceptr data = upload({1});
    CUstream first = new_stream(CU_STREAM_NON_BLOCKING), second = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event(CU_EVENT_DISABLE_TIMING);
    kernel("add"), kernel("multiply");
    OK(cuEventQuery(event));
    OK(cuStreamWaitEvent(second, event, 0));
    Gate gate(first);
    OK(apply("add", data, 2, first));
    OK(cuEventRecordWithFlags(event, first, CU_EVENT_RECORD_DEFAULT));
    OK(cuStreamWaitEvent(second, event, 0));
    OK(apply("multiply", data, 10, second));
    FAILS(NOT_READY, cuEventQuery(event));
    FAILS(NOT_READY, cuStreamQuery(second));
    OK(cuEventDestroy(event));
    gate.open();
    OK(cuStreamDestroy(first));
    OK(cuStreamSynchronize(second));
    CHECK(download(data, 1) == Ints{30});
}

CASE(events_measure_time) {
    CUevent start = new_event(), end = new_event(), untimed = new_event(CU_EVENT_DISABLE_TIMING);
    float milliseconds;
    FAILS(INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, end));
    OK(cuEventRecord(start, nullptr));
    OK(cuEventSynchronize(start));
    Gate gate(nullptr);
    OK(cuEventRecord(end, nullptr));
    OK(cuEventRecord(untimed, nullptr));
    FAILS(NOT_READY, cuEventElapsedTime(&milliseconds, start, end));
    gate.open();
    OK(cuEventSynchronize(untimed));
    CHECK(GET(float, cuEventElapsedTime(&out, start, end)) > 0);
    FAILS(INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, untimed));
}

CASE(events_order_whole_contexts) {
    CUcontext first = current_context();
    int *value = new_pinned(1);
    CUevent event = new_event();
    OK(apply("add", (CUdeviceptr)value, 3, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuCtxRecordEvent(first, event));
    OK(cuCtxWaitEvent(new_context(), event));
    OK(apply("multiply", (CUdeviceptr)value, 2, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuCtxSynchronize());
    CHECK(*value == 6);
}

CASE(host_functions_run_in_stream_order) {
    static CUstream stream = new_stream();
    int *value = new_pinned(1);
    OK(apply("add", (CUdeviceptr)value, 2, stream));
    auto triple = [](void *data) {
        *(int *)data *= 3;
        ON_REDWARP(FAILS(NOT_PERMITTED, cuStreamSynchronize(stream)));
    };
    OK(cuLaunchHostFunc(stream, triple, value));
    OK(apply("add", (CUdeviceptr)value, 1, stream));
    auto negate = [](CUstream from, CUresult status, void *data) {
        CHECK(from == stream && status == CUDA_SUCCESS);
        *(int *)data *= -1;
    };
    OK(cuStreamAddCallback(stream, negate, value, 0));
    OK(cuStreamSynchronize(stream));
    CHECK(*value == -7);
}

CASE(a_host_function_that_blocks_holds_up_only_its_own_stream) {
    int *value = new_pinned(1);
    kernel("add");
    CUstream held = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_NON_BLOCKING);
    Gate gate(held);
    OK(apply("multiply", (CUdeviceptr)value, 10, held));
    for (int i = 0; i < 20; i++) {
        OK(apply("add", (CUdeviceptr)value, 1, other));
        OK(cuLaunchHostFunc(other, [](void *data) { *(int *)data += 2; }, value));
        OK(cuStreamSynchronize(other));
    }
    gate.open();
    OK(cuStreamSynchronize(held));
    CHECK(*value == 600);
}

CASE(destroying_a_stream_does_not_wait_for_its_work) {
    CUdeviceptr data = upload({1});
    kernel("add");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    Gate gate(stream);
    OK(apply("add", data, 2, stream));
    OK(cuStreamDestroy(stream));
    OK(cuStreamSynchronize(new_stream(CU_STREAM_NON_BLOCKING)));
    gate.open();
    OK(cuCtxSynchronize());
    CHECK(download(data, 1) == Ints{3});
}

// The wait must hold with `unmet` in memory, and end with `met`.
template <typename Word, typename Wait, typename Write>
static void check_wait(Wait wait, Write write, unsigned condition, Word value, Word unmet, Word met) {
    static CUstream waiter = new_stream(CU_STREAM_NON_BLOCKING), writer = new_stream(CU_STREAM_NON_BLOCKING);
    static CUdeviceptr word = upload({0, 0});
    OK(write(waiter, word, unmet, 0));
    OK(cuStreamSynchronize(waiter));
    OK(wait(waiter, word, value, condition));
    usleep(5000);
    FAILS(NOT_READY, cuStreamQuery(waiter));
    OK(write(writer, word, met, 0));
    OK(cuStreamSynchronize(waiter));
}

CASE(streams_wait_for_values) {
    auto narrow = [](auto... rest) {
        check_wait<cuuint32_t>(cuStreamWaitValue32, cuStreamWriteValue32, rest...);
    };
    auto wide = [](auto... rest) {
        check_wait<cuuint64_t>(cuStreamWaitValue64, cuStreamWriteValue64, rest...);
    };
    narrow(CU_STREAM_WAIT_VALUE_GEQ, 5u, 4u, 6u);
    narrow(CU_STREAM_WAIT_VALUE_GEQ, 0xffffffffu, 0xfffffffeu, 1u);  // The comparison is cyclic.
    narrow(CU_STREAM_WAIT_VALUE_EQ, 5u, 6u, 5u);
    narrow(CU_STREAM_WAIT_VALUE_AND, 6u, 9u, 2u);
    narrow(CU_STREAM_WAIT_VALUE_NOR, ~4u, 4u, 3u);
    wide(CU_STREAM_WAIT_VALUE_GEQ, 1ul << 40, 7ul, 1ul << 41);
    wide(CU_STREAM_WAIT_VALUE_NOR, ~4ul, 4ul, 3ul);

    CUdeviceptr data = upload({0, 0});
    CUstreamBatchMemOpParams steps[2] = {};
    steps[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, data + 4, {7}};
    steps[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, data + 4, {7}, CU_STREAM_WAIT_VALUE_EQ};
    OK(cuStreamBatchMemOp(nullptr, 2, steps, 0));
    CHECK(download(data, 2) == Ints{0, 7});
    FAILS(INVALID_VALUE, cuStreamWriteValue32(nullptr, data + 8, 0, 0));
}
