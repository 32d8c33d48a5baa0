// Memory and events that two processes share.
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

// Forks before CUDA starts. Each side gets a context, and a pipe to the other.
struct Partner {
    int down[2], up[2];
    pid_t child;

    Partner() {
        CHECK(pipe(down) == 0 && pipe(up) == 0);
        child = fork();
        close(child ? up[1] : down[1]);
        OK(cuInit(0));
        new_context();
    }

    ~Partner() {
        if (!child)
            exit(failed_checks() != 0);
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }

    template <typename T = char>
    void send(T value = {}) {
        CHECK(write(child ? down[1] : up[1], &value, sizeof value) == sizeof value);
    }

    template <typename T = char>
    T receive() {
        T value;
        CHECK(read(child ? up[0] : down[0], &value, sizeof value) == sizeof value);
        return value;
    }
};

BARE_CASE(two_processes_share_device_memory) {
    Partner partner;
    const unsigned lazily = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
    if (partner.child) {
        CUdeviceptr data = upload({1, 2});
        CUipcMemHandle handle;
        FAILS(INVALID_VALUE, cuIpcGetMemHandle(&handle, (CUdeviceptr)new_pinned(1)));
        OK(cuCtxSynchronize());
        partner.send(GET(CUipcMemHandle, cuIpcGetMemHandle(&out, data)));
        partner.receive();
        CHECK(download(data, 2) == Ints{1, 20});
        OK(cuMemFree(data));
        return;
    }
    auto handle = partner.receive<CUipcMemHandle>();
    CUdeviceptr data = GET(CUdeviceptr, cuIpcOpenMemHandle(&out, handle, lazily));
    CHECK(GET(CUdeviceptr, cuIpcOpenMemHandle(&out, handle, lazily)) == data);
    OK(cuIpcCloseMemHandle(data));
    OK(apply("multiply", data + 4, 10));
    CHECK(download(data, 2) == Ints{1, 20});
    ON_REDWARP(FAILS(INVALID_VALUE, cuMemFree(data)));
    OK(cuIpcCloseMemHandle(data));
    FAILS(INVALID_VALUE, cuIpcCloseMemHandle(data));
    partner.send();
}

BARE_CASE(two_processes_share_an_event) {
    Partner partner;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    if (partner.child) {
        CUevent event = new_event(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
        CUipcEventHandle handle;
        FAILS(INVALID_HANDLE, cuIpcGetEventHandle(&handle, new_event()));
        Gate gate(stream);
        OK(cuEventRecord(event, stream));
        partner.send(GET(CUipcEventHandle, cuIpcGetEventHandle(&out, event)));
        partner.receive();
        gate.open();
        partner.receive();
        FAILS(NOT_READY, cuEventQuery(event));
        partner.send();
        OK(cuEventSynchronize(event));
        OK(cuEventQuery(event));
        partner.receive();
        OK(cuEventDestroy(event));
        return;
    }
    auto handle = partner.receive<CUipcEventHandle>();
    CUevent event = GET(CUevent, cuIpcOpenEventHandle(&out, handle));
    FAILS(NOT_READY, cuEventQuery(event));
    OK(cuStreamWaitEvent(stream, event, 0));  // The other process goes on only once this has returned.
    FAILS(NOT_READY, cuStreamQuery(stream));
    partner.send();
    OK(cuStreamSynchronize(stream));
    OK(cuEventQuery(event));
    Gate gate(stream);
    OK(cuEventRecord(event, stream));
    partner.send();
    partner.receive();
    gate.open();
    OK(cuEventSynchronize(event));
    OK(cuEventDestroy(event));
    partner.send();
}

BARE_CASE(a_wait_for_a_process_that_dies_is_an_error) {
    Partner partner;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    if (!partner.child) {
        CUevent event = new_event(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
        Gate never_opened(stream);
        OK(cuEventRecord(event, stream));
        partner.send(GET(CUipcEventHandle, cuIpcGetEventHandle(&out, event)));
        partner.receive();
        _exit(0);
    }
    auto handle = partner.receive<CUipcEventHandle>();
    CUevent event = GET(CUevent, cuIpcOpenEventHandle(&out, handle));
    OK(cuStreamWaitEvent(stream, event, 0));
    OK(cuEventDestroy(event));
    partner.send();
    FAILS(INVALID_HANDLE, cuStreamSynchronize(stream));  // It has not been reaped yet.
}
