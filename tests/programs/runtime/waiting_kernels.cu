// Kernels that wait for each other all run, in as many streams or branches as CUDA has connections.
#include "../check.cuh"

constexpr int CONNECTIONS = 8;

// It ends once `count` kernels have arrived, and then says how many it saw.
__global__ void meet(unsigned *arrivals, unsigned count, unsigned *seen) {
    atomicAdd(arrivals, 1);
    while (*(volatile unsigned *)arrivals < count) {
    }
    *seen = *(volatile unsigned *)arrivals;
}

struct Meeting {
    DeviceArray<unsigned> arrivals{1}, seen{CONNECTIONS};

    Meeting() { CUDA(cudaDeviceSynchronize()); }

    void attend(int place, cudaStream_t stream) {
        meet<<<1, 1, 0, stream>>>(arrivals, CONNECTIONS, seen + place);
    }

    void expect_everyone(const char *what) {
        CUDA(cudaDeviceSynchronize());
        expect_equal(what, seen.read(), std::vector<unsigned>(CONNECTIONS, CONNECTIONS));
        CUDA(cudaMemset(arrivals, 0, sizeof(unsigned)));
        CUDA(cudaMemset(seen, 0, CONNECTIONS * sizeof(unsigned)));
        CUDA(cudaDeviceSynchronize());
    }
};

static cudaStream_t streams[CONNECTIONS];

// Each of these streams gives the graph a branch.
static cudaGraph_t capture_branches(Meeting &meeting, int first, int end) {
    cudaEvent_t event;
    cudaGraph_t graph;
    CUDA(cudaEventCreate(&event));
    CUDA(cudaStreamBeginCapture(streams[first], cudaStreamCaptureModeGlobal));
    CUDA(cudaEventRecord(event, streams[first]));
    for (int i = first; i < end; i++) {
        CUDA(cudaStreamWaitEvent(streams[i], event));
        meeting.attend(i, streams[i]);
    }
    for (int i = first + 1; i < end; i++) {
        CUDA(cudaEventRecord(event, streams[i]));
        CUDA(cudaStreamWaitEvent(streams[first], event));
    }
    CUDA(cudaStreamEndCapture(streams[first], &graph));
    return graph;
}

static void launch(cudaGraph_t graph, cudaStream_t stream) {
    cudaGraphExec_t executable;
    CUDA(cudaGraphInstantiate(&executable, graph));
    CUDA(cudaGraphLaunch(executable, stream));
}

int main() {
    cudaFuncAttributes attributes;  // CUDA's lazy loading would wait for running kernels.
    CUDA(cudaFuncGetAttributes(&attributes, meet));
    Meeting meeting;
    for (int round = 0; round < 2; round++) {
        for (auto &stream : streams) {
            if (stream)
                CUDA(cudaStreamDestroy(stream));
            CUDA(cudaStreamCreateWithFlags(&stream, round ? cudaStreamNonBlocking : cudaStreamDefault));
        }
        for (int i = 0; i < CONNECTIONS; i++)
            meeting.attend(i, streams[i]);
        meeting.expect_everyone("streams");
    }
    for (int i = 0; i < CONNECTIONS; i++)
        meeting.attend(i, i ? streams[i] : cudaStreamLegacy);
    meeting.expect_everyone("streams and the legacy stream");

    cudaGraph_t whole = capture_branches(meeting, 0, CONNECTIONS), parent;
    for (cudaStream_t stream : {streams[0], cudaStreamLegacy}) {
        launch(whole, stream);
        meeting.expect_everyone("branches");
    }
    cudaGraph_t halves[] = {capture_branches(meeting, 0, 4), capture_branches(meeting, 4, CONNECTIONS)};
    launch(halves[0], streams[0]);
    launch(halves[1], streams[1]);
    meeting.expect_everyone("the branches of two graphs");
    CUDA(cudaGraphCreate(&parent, 0));
    for (cudaGraph_t half : halves) {
        cudaGraphNode_t node;
        CUDA(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, half));
    }
    launch(parent, streams[2]);
    meeting.expect_everyone("the branches of child graphs");
    return finish();
}
