// Graphs that are built node by node, and graphs that are captured.
#include <atomic>
#include <random>
#include <thread>

#include "harness.h"

using Nodes = std::vector<CUgraphNode>;

static CUgraph new_graph() { return GET(CUgraph, cuGraphCreate(&out, 0)); }

static CUgraphExec instantiate(CUgraph graph, unsigned long long flags = 0) {
  return GET(CUgraphExec, cuGraphInstantiateWithFlags(&out, graph, flags));
}

static void run(CUgraphExec executable) {
  OK(cuGraphLaunch(executable, nullptr));
  OK(cuCtxSynchronize());
}

// What the graph makes of `start`.
static int result_of(CUgraphExec executable, CUdeviceptr data, int start) {
  OK(cuMemsetD32(data, start, 1));
  run(executable);
  return download(data, 1)[0];
}

// The parameters of a node that applies `add` or `multiply` to one int.
struct Step : CUDA_KERNEL_NODE_PARAMS {
  CUdeviceptr data;
  int count = 1, operand;
  void *pointers[3] = {&data, &count, &operand};

  Step(const char *name, CUdeviceptr data, int operand)
      : CUDA_KERNEL_NODE_PARAMS{kernel(name), 1, 1, 1, 1, 1, 1, 0, pointers},
        data(data), operand(operand) {}
};

static CUgraphNode add_step(CUgraph graph, Nodes after, const Step &step) {
  return GET(CUgraphNode, cuGraphAddKernelNode(&out, graph, after.data(),
                                               after.size(), &step));
}

static size_t count_nodes(CUgraph graph) {
  return GET(size_t, cuGraphGetNodes(graph, nullptr, &out));
}

CASE(edges_decide_the_order_of_nodes) {
  CUdeviceptr data = upload({0});
  CUgraph graph = new_graph();
  CUgraphNode add = add_step(graph, {}, {"add", data, 1}),
              multiply = add_step(graph, {}, {"multiply", data, 10});
  OK(cuGraphAddDependencies(graph, &multiply, &add, nullptr, 1));
  FAILS(INVALID_VALUE,
        cuGraphAddDependencies(graph, &multiply, &add, nullptr, 1));
  CUgraphExec multiply_first = instantiate(graph), cyclic;
  OK(OLD(cuGraphAddDependencies, 10000, graph, &add, &multiply, 1ul));
  CUDA_GRAPH_INSTANTIATE_PARAMS request = {};
  FAILS(INVALID_VALUE, cuGraphInstantiateWithParams(&cyclic, graph, &request));
  CHECK(request.result_out == CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
  OK(cuGraphRemoveDependencies(graph, &multiply, &add, nullptr, 1));
  FAILS(INVALID_VALUE,
        OLD(cuGraphRemoveDependencies, 10000, graph, &multiply, &add, 1ul));
  CUgraphExec add_first = GET(CUgraphExec, OLD(cuGraphInstantiate, 11000, &out,
                                               graph, nullptr, nullptr, 0ul));
  OK(cuGraphDestroy(graph));
  OK(cuGraphUpload(add_first, nullptr));
  CHECK(result_of(multiply_first, data, 2) == 21 &&
        result_of(add_first, data, 2) == 30);
  OK(cuGraphExecDestroy(add_first));
  FAILS(INVALID_VALUE, cuGraphLaunch(add_first, nullptr));
}

CASE(a_graph_describes_its_shape) {
  CUgraph graph = new_graph();
  CUgraphNode top =
      GET(CUgraphNode, cuGraphAddEmptyNode(&out, graph, nullptr, 0));
  CUgraphNode left = add_step(graph, {top}, {"add", 0, 0}),
              right = add_step(graph, {top}, {"add", 0, 0});
  CHECK(GET(CUgraphNodeType, cuGraphNodeGetType(top, &out)) ==
        CU_GRAPH_NODE_TYPE_EMPTY);
  Nodes from(3, top), to(3, top);
  size_t count = 3;
  OK(cuGraphGetRootNodes(graph, from.data(), &count));
  CHECK(count == 1 && from == Nodes{top, nullptr, nullptr});
  OK(OLD(cuGraphGetEdges, 10000, graph, from.data(), to.data(), &(count = 3)));
  CHECK(count == 2 && from == Nodes{top, top, nullptr} &&
        to == Nodes{left, right, nullptr});
  CHECK(GET(size_t,
            OLD(cuGraphNodeGetDependentNodes, 10000, top, nullptr, &out)) == 2);

  CUgraphEdgeData early = {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0,
                           CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC},
                  data[3];
  OK(cuGraphAddDependencies(graph, &left, &right, &early, 1));
  OK(cuGraphNodeGetDependencies(right, from.data(), data, &(count = 3)));
  CHECK(count == 2 && from[1] == left && data[1].type == early.type);
  FAILS(LOSSY_QUERY,
        OLD(cuGraphNodeGetDependencies, 10000, right, from.data(), &count));
  OK(cuGraphDebugDotPrint(graph, scratch_path("graph.dot").c_str(), 0));
  CHECK(read_file(scratch_path("graph.dot")).find("add") != std::string::npos);

  CUgraph clone = GET(CUgraph, cuGraphClone(&out, graph));
  CUgraphNode twin =
      GET(CUgraphNode, cuGraphNodeFindInClone(&out, left, clone));
  OK(cuGraphDestroyNode(left));
  CHECK(count_nodes(graph) == 2 &&
        GET(size_t, cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &out)) ==
            1);
  CHECK(count_nodes(clone) == 3 &&
        GET(size_t,
            cuGraphNodeGetDependentNodes(twin, nullptr, nullptr, &out)) == 1);
  FAILS(INVALID_VALUE, cuGraphAddEmptyNode(&top, graph, &twin, 1));
}

CASE(kernel_nodes_change_before_and_after_instantiation) {
  CUdeviceptr data = upload({0});
  CUgraph graph = new_graph();
  Step add_1("add", data, 1), add_2("add", data, 2),
      times_3("multiply", data, 3);
  CUgraphNode node = GET(CUgraphNode, OLD(cuGraphAddKernelNode, 10000, &out,
                                          graph, nullptr, 0ul, &add_1));
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphKernelNodeSetParams(node, &add_2));
  CUDA_KERNEL_NODE_PARAMS seen =
      GET(CUDA_KERNEL_NODE_PARAMS, cuGraphKernelNodeGetParams(node, &out));
  CHECK(seen.func == add_2.func && *(int *)seen.kernelParams[2] == 2 &&
        seen.ctx == current_context());
  CHECK(result_of(executable, data, 10) == 11 &&
        result_of(instantiate(graph), data, 10) == 12);
  OK(cuGraphExecKernelNodeSetParams(executable, node, &times_3));
  CHECK(result_of(executable, data, 10) == 30);
  OK(cuGraphNodeSetEnabled(executable, node, 0));
  OK(OLD(cuGraphExecKernelNodeSetParams, 10010, executable, node, &add_2));
  CHECK(!GET(unsigned, cuGraphNodeGetEnabled(executable, node, &out)) &&
        result_of(executable, data, 10) == 10);
  OK(cuGraphNodeSetEnabled(executable, node, 1));
  CHECK(result_of(executable, data, 10) == 12);

  OK(OLD(cuGraphKernelNodeSetParams, 10000, node, &times_3));
  seen = GET(CUDA_KERNEL_NODE_PARAMS,
             OLD(cuGraphKernelNodeGetParams, 10000, node, &out));
  CHECK(seen.func == times_3.func &&
        !seen.ctx); // The older structure ends before that field.
  CUkernelNodeAttrValue value = {};
  value.priority = -1;
  OK(cuGraphKernelNodeSetAttribute(node, CU_KERNEL_NODE_ATTRIBUTE_PRIORITY,
                                   &value));
  CUgraphNode other = add_step(graph, {}, add_1);
  OK(cuGraphKernelNodeCopyAttributes(other, node));
  OK(cuGraphKernelNodeGetAttribute(other, CU_KERNEL_NODE_ATTRIBUTE_PRIORITY,
                                   &(value = {})));
  CHECK(value.priority == -1);
}

CASE(fill_copy_and_host_nodes_pass_data_along) {
  static int seen;
  CUdeviceptr data = upload({0, 0});
  int pageable = 0;
  CUcontext context = current_context();
  CUDA_MEMSET_NODE_PARAMS fill = {data, 0, 5, 4, 2, 1};
  CUDA_MEMCPY3D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE, copy.srcDevice = data;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = &pageable;
  copy.WidthInBytes = 4, copy.Height = copy.Depth = 1;
  CUDA_HOST_NODE_PARAMS host = {[](void *value) { seen = *(int *)value; },
                                &pageable};
  CUgraph graph = new_graph();
  CUgraphNode filling =
      GET(CUgraphNode,
          cuGraphAddMemsetNode(&out, graph, nullptr, 0, &fill, context));
  CUgraphNode copying =
      GET(CUgraphNode,
          cuGraphAddMemcpyNode(&out, graph, &filling, 1, &copy, context));
  CUgraphNode calling =
      GET(CUgraphNode, cuGraphAddHostNode(&out, graph, &copying, 1, &host));
  CUgraphExec executable = instantiate(graph);
  run(executable);
  CHECK(seen == 5);

  int elsewhere = 0;
  fill.value = 6, copy.dstHost = host.userData = &elsewhere;
  OK(cuGraphExecMemsetNodeSetParams(executable, filling, &fill, context));
  OK(cuGraphExecMemcpyNodeSetParams(executable, copying, &copy, context));
  OK(cuGraphExecHostNodeSetParams(executable, calling, &host));
  run(executable);
  CHECK(seen == 6 && pageable == 5);
  OK(cuGraphMemsetNodeSetParams(filling, &fill));
  OK(cuGraphMemcpyNodeSetParams(copying, &copy));
  OK(cuGraphHostNodeSetParams(calling, &host));
  CHECK(GET(CUDA_MEMSET_NODE_PARAMS, cuGraphMemsetNodeGetParams(filling, &out))
            .value == 6);
  CHECK(GET(CUDA_MEMCPY3D, cuGraphMemcpyNodeGetParams(copying, &out)).dstHost ==
        &elsewhere);
  CHECK(GET(CUDA_HOST_NODE_PARAMS, cuGraphHostNodeGetParams(calling, &out))
            .userData == &elsewhere);
  FAILS(INVALID_VALUE, cuGraphHostNodeSetParams(filling, &host));
  fill.width = 3;
  FAILS(INVALID_VALUE, cuGraphMemsetNodeSetParams(filling, &fill));
}

CASE(event_nodes_tie_a_graph_to_other_streams) {
  CUevent unused = new_event(), before = new_event(), after = new_event();
  CUgraph graph = new_graph();
  CUgraphNode wait = GET(
      CUgraphNode, cuGraphAddEventWaitNode(&out, graph, nullptr, 0, unused));
  CUgraphNode record = GET(
      CUgraphNode, cuGraphAddEventRecordNode(&out, graph, &wait, 1, unused));
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphExecEventWaitNodeSetEvent(executable, wait, before));
  OK(cuGraphExecEventRecordNodeSetEvent(executable, record, after));
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  Gate gate(stream);
  OK(cuEventRecord(before, stream));
  OK(cuGraphLaunch(executable, nullptr));
  FAILS(NOT_READY, cuEventQuery(after));
  gate.open();
  OK(cuEventSynchronize(after));
  OK(cuGraphEventWaitNodeSetEvent(wait, before));
  OK(cuGraphEventRecordNodeSetEvent(record, after));
  CHECK(GET(CUevent, cuGraphEventWaitNodeGetEvent(wait, &out)) == before);
  CHECK(GET(CUevent, cuGraphEventRecordNodeGetEvent(record, &out)) == after);
}

CASE(value_nodes_write_to_memory) {
  CUdeviceptr data = upload({0});
  CUstreamBatchMemOpParams step = {};
  step.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, data, {1}};
  CUDA_BATCH_MEM_OP_NODE_PARAMS batch = {current_context(), 1, &step};
  CUgraph graph = new_graph();
  CUgraphNode node = GET(
      CUgraphNode, cuGraphAddBatchMemOpNode(&out, graph, nullptr, 0, &batch));
  CUgraphExec executable = instantiate(graph);
  step.writeValue.value = 2;
  CHECK(result_of(executable, data, 0) == 1);
  OK(cuGraphExecBatchMemOpNodeSetParams(executable, node, &batch));
  CHECK(result_of(executable, data, 0) == 2);
  OK(cuGraphBatchMemOpNodeSetParams(node, &batch));
  OK(cuGraphBatchMemOpNodeGetParams(node, &batch));
  CHECK(batch.paramArray != &step && batch.paramArray->writeValue.value == 2);
}

CASE(child_graphs_are_copied_into_their_nodes) {
  CUdeviceptr data = upload({0});
  CUgraph inner = new_graph(), outer = new_graph();
  CUgraphNode step = add_step(inner, {}, {"add", data, 1});
  CUgraphNode child = GET(
      CUgraphNode, cuGraphAddChildGraphNode(&out, outer, nullptr, 0, inner));
  add_step(outer, {child}, {"multiply", data, 10});
  Step add_2("add", data, 2);
  OK(cuGraphKernelNodeSetParams(step, &add_2));
  CUgraphExec executable = instantiate(outer);
  CHECK(result_of(executable, data, 0) == 10);
  OK(cuGraphExecChildGraphNodeSetParams(executable, child, inner));
  CHECK(result_of(executable, data, 0) == 20);
  CUgraph embedded = GET(CUgraph, cuGraphChildGraphNodeGetGraph(child, &out));
  CHECK(embedded != inner && count_nodes(embedded) == 1);
  FAILS(INVALID_VALUE, cuGraphDestroy(embedded));
}

CASE(one_structure_describes_any_node) {
  CUdeviceptr data = upload({0});
  CUgraph graph = new_graph();
  CUgraphNodeParams fill = {CU_GRAPH_NODE_TYPE_MEMSET},
                    kernel = {CU_GRAPH_NODE_TYPE_KERNEL};
  fill.memset = {data, 0, 5, 4, 1, 1, current_context()};
  Step step("add", data, 1);
  memcpy(&kernel.kernel, &step, sizeof kernel.kernel);
  CUgraphNode first = GET(CUgraphNode, OLD(cuGraphAddNode, 12020, &out, graph,
                                           nullptr, 0ul, &fill));
  CUgraphNode second = GET(
      CUgraphNode, cuGraphAddNode(&out, graph, &first, nullptr, 1, &kernel));
  fill.memset.value = 50;
  OK(cuGraphNodeSetParams(first, &fill));
  CUgraphExec executable = instantiate(graph);
  step.operand = 2;
  OK(cuGraphExecNodeSetParams(executable, second, &kernel));
  CHECK(result_of(executable, data, 0) == 52);
}

CASE(an_update_takes_new_parameters_but_not_a_new_shape) {
  CUdeviceptr data = upload({0});
  auto chain = [&](int amount, bool linked) {
    CUgraph graph = new_graph();
    CUgraphNode first = add_step(graph, {}, {"add", data, amount});
    add_step(graph, linked ? Nodes{first} : Nodes{}, {"multiply", data, 2});
    return graph;
  };
  CUgraphExec executable = instantiate(chain(1, true));
  CUgraphExecUpdateResultInfo outcome;
  OK(cuGraphExecUpdate(executable, chain(5, true), &outcome));
  CHECK(outcome.result == CU_GRAPH_EXEC_UPDATE_SUCCESS &&
        result_of(executable, data, 0) == 10);
  FAILS(GRAPH_EXEC_UPDATE_FAILURE,
        cuGraphExecUpdate(executable, chain(7, false), &outcome));
  CHECK(outcome.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED &&
        outcome.errorNode);
  CUgraph other_kinds = new_graph();
  add_step(
      other_kinds,
      {GET(CUgraphNode, cuGraphAddEmptyNode(&out, other_kinds, nullptr, 0))},
      {"add", data, 1});
  FAILS(GRAPH_EXEC_UPDATE_FAILURE,
        OLD(cuGraphExecUpdate, 10020, executable, other_kinds,
            &outcome.errorNode, &outcome.result));
  CHECK(outcome.result == CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED &&
        result_of(executable, data, 0) == 10);
}

CASE(launches_of_one_graph_take_turns) {
  CUgraph graph = new_graph();
  add_step(graph, {}, {"add", upload({0}), 1});
  CUgraphExec executable = instantiate(graph);
  CUstream first = new_stream(CU_STREAM_NON_BLOCKING),
           second = new_stream(CU_STREAM_NON_BLOCKING);
  Gate gate(first);
  OK(cuGraphLaunch(executable, first));
  OK(cuGraphLaunch(executable, second));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  FAILS(NOT_READY, cuStreamQuery(second));
  gate.open();
  OK(cuCtxSynchronize());
}

static cuuint64_t graph_memory(CUgraphMem_attribute which) {
  return GET(cuuint64_t, cuDeviceGetGraphMemAttribute(0, which, &out));
}

CASE(memory_nodes_keep_an_allocation_until_it_is_freed) {
  CUDA_MEM_ALLOC_NODE_PARAMS request = {{CU_MEM_ALLOCATION_TYPE_PINNED}};
  request.poolProps.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  request.bytesize = 4096;
  CUgraph allocating = new_graph(), freeing = new_graph();
  CUgraphNode node =
      GET(CUgraphNode,
          cuGraphAddMemAllocNode(&out, allocating, nullptr, 0, &request));
  CUdeviceptr data = request.dptr;
  CHECK(
      GET(CUDA_MEM_ALLOC_NODE_PARAMS, cuGraphMemAllocNodeGetParams(node, &out))
          .dptr == data);
  node =
      GET(CUgraphNode, cuGraphAddMemFreeNode(&out, freeing, nullptr, 0, data));
  CHECK(GET(CUdeviceptr, cuGraphMemFreeNodeGetParams(node, &out)) == data);
  CUgraphExec allocate = instantiate(allocating),
              release = instantiate(freeing);
  run(allocate);
  FAILS(INVALID_VALUE, cuGraphLaunch(allocate, nullptr));
  run(release);
  OK(cuGraphExecDestroy(
      allocate)); // CUDA allows such a graph one instance at a time.
  CUgraphExec again =
      instantiate(allocating, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  CHECK(GET(cuuint64_t, cuGraphExecGetFlags(again, &out)) ==
        CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  run(again);
  run(again);
  for (CUgraphExec executable : {release, again})
    OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(allocating));
  OK(cuGraphDestroy(freeing));
  OK(cuMemsetD32(data, 1, 1024));
  CHECK(graph_memory(CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT) >= 4096);
  OK(cuMemFreeAsync(data, nullptr));
  OK(cuCtxSynchronize());
  OK(cuDeviceGraphMemTrim(0));
  CHECK(!graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT) &&
        graph_memory(CU_GRAPH_MEM_ATTR_USED_MEM_HIGH));
  cuuint64_t zero = 0;
  OK(cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, &zero));
  CHECK(!graph_memory(CU_GRAPH_MEM_ATTR_USED_MEM_HIGH));
}

CASE(memory_nodes_use_again_what_their_ancestors_have_freed) {
  const size_t bytes = 4 << 20;
  CUdeviceptr totals = upload(Ints(20));
  CUstream stream = new_stream(), other = new_stream();
  CUevent event = new_event();
  kernel("add");
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuEventRecord(event, stream));
  OK(cuStreamWaitEvent(other, event, 0));
  // The two branches may run together, so neither may have the other's memory.
  for (int i = 0; i < 20; i++) {
    CUstream branch = i % 2 ? stream : other;
    CUdeviceptr data =
        GET(CUdeviceptr, cuMemAllocAsync(&out, bytes - i, branch));
    OK(cuMemsetD32Async(data, i, 1, branch));
    OK(apply("add", data, 100, branch));
    OK(cuMemcpyDtoDAsync(totals + 4 * i, data, 4, branch));
    OK(cuMemFreeAsync(data, branch));
  }
  OK(cuEventRecord(event, other));
  OK(cuStreamWaitEvent(stream, event, 0));
  CUgraph graph = GET(CUgraph, cuStreamEndCapture(stream, &out));
  CUgraphExec executable = instantiate(graph);
  for (int launch = 0; launch < 2; launch++) {
    run(executable);
    for (int i = 0; i < 20; i++)
      CHECK(download(totals + 4 * i, 1) == Ints{100 + i});
  }
  ON_REDWARP(CHECK(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) ==
                   2 * bytes - 1));
  size_t one = 1;
  CHECK(cuGraphDestroyNode(GET(
            CUgraphNode, cuGraphGetNodes(graph, &out, &one))) != CUDA_SUCCESS);
}

CASE(graphs_take_the_memory_that_other_graphs_have_freed) {
  size_t available, total;
  OK(cuMemGetInfo(&available, &total));
  const size_t bytes = available / 8 * 3;
  CUdeviceptr results = upload(Ints(4));
  CUstream stream = new_stream();
  kernel("add");
  std::vector<CUgraphExec> executables;
  for (int i = 0; i < 4; i++) {
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocAsync(&out, bytes, stream));
    OK(cuMemsetD32Async(data, i, 1, stream));
    OK(apply("add", data, 100, stream));
    OK(cuMemcpyDtoDAsync(results + 4 * i, data, 4, stream));
    OK(cuMemFreeAsync(data, stream));
    executables.push_back(
        instantiate(GET(CUgraph, cuStreamEndCapture(stream, &out))));
  }
  for (int round = 0; round < 2; round++) {
    OK(cuMemsetD32Async(results, 0, 4, stream));
    for (CUgraphExec executable : executables)
      OK(cuGraphLaunch(executable, stream));
    OK(cuStreamSynchronize(stream));
    CHECK((download(results, 4) == Ints{100, 101, 102, 103}));
  }
  OK(cuDeviceGraphMemTrim(0));
  CHECK(!graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT));
  OK(cuGraphLaunch(executables[0], stream));
  ON_REDWARP(OK(cuMemFree(GET(CUdeviceptr, cuMemAlloc(&out, 2 * bytes)))));
}

CASE(memory_nodes_that_grow_a_little_use_memory_again) {
  const size_t bytes = 4 << 20;
  CUstream stream = new_stream();
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (size_t size = bytes; size < bytes + 20 * 4096; size += 4096) {
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocAsync(&out, size, stream));
    OK(cuMemsetD8Async(data + size - 1, 1, 1, stream));
    OK(cuMemFreeAsync(data, stream));
  }
  run(instantiate(GET(CUgraph, cuStreamEndCapture(stream, &out))));
  ON_REDWARP(
      CHECK(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) < 3 * bytes));
}

CASE(branches_that_wait_for_each_other_can_each_end_in_a_pageable_copy) {
  CUdeviceptr arrivals = upload({0});
  CUgraph graph = new_graph();
  Ints seen(8);
  for (int &own : seen) {
    CUgraphNode meeting = add_step(graph, {}, {"meet", arrivals, 8});
    CUDA_MEMCPY3D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE, copy.srcDevice = arrivals;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = &own;
    copy.WidthInBytes = 4, copy.Height = copy.Depth = 1;
    GET(CUgraphNode, cuGraphAddMemcpyNode(&out, graph, &meeting, 1, &copy,
                                          current_context()));
  }
  run(instantiate(graph));
  CHECK(seen == Ints(8, 8));
}

CASE(branches_wait_for_each_other_in_launches_that_queue_up_across_streams) {
  CUdeviceptr arrivals = upload({0});
  CUgraph graph = new_graph();
  for (int i = 0; i < 8; i++)
    add_step(graph, {}, {"meet", arrivals, 8});
  CUgraphExec executable = instantiate(graph), other = instantiate(graph);
  CUstream first = new_stream(), second = new_stream(), third = new_stream();
  CUevent event = new_event();
  Gate gate(first);
  OK(cuGraphLaunch(executable, first));
  OK(cuGraphLaunch(executable, second));
  OK(cuEventRecord(event, second));
  OK(cuStreamWaitEvent(third, event, 0));
  OK(cuGraphLaunch(other, third));
  gate.open();
  CHECK(download(arrivals, 1) == Ints{24});
}

CASE(every_edge_holds_in_a_graph_with_many_branches) {
  static std::atomic<int> clock;
  struct Times {
    int start, end;
  } times[60];
  auto stamp = [](void *data) {
    ((Times *)data)->start = ++clock;
    std::this_thread::sleep_for(
        std::chrono::microseconds((uintptr_t)data % 7 * 300));
    ((Times *)data)->end = ++clock;
  };
  std::minstd_rand random;
  CUgraph graph = new_graph();
  Nodes nodes;
  std::vector<std::pair<size_t, size_t>> edges;
  for (Times &own : times) {
    Nodes after;
    for (size_t i = 0; i < nodes.size(); i++) {
      if (random() % 20 == 0) {
        after.push_back(nodes[i]);
        edges.emplace_back(i, nodes.size());
      }
    }
    CUDA_HOST_NODE_PARAMS call = {stamp, &own};
    nodes.push_back(
        GET(CUgraphNode, cuGraphAddHostNode(&out, graph, after.data(),
                                            after.size(), &call)));
  }
  CUgraphExec executable = instantiate(graph);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  for (int launches = 1; launches <= 2; launches++) {
    OK(cuGraphLaunch(executable, stream));
    OK(cuStreamSynchronize(stream));
    CHECK(clock == launches * 120);
    for (auto [from, to] : edges)
      CHECK(times[from].end < times[to].start);
  }
}

CASE(a_graph_copies_pageable_memory_when_it_runs_and_not_when_it_is_launched) {
  CUdeviceptr data = upload({0});
  CUstream stream = new_stream();
  int source = 1, result = 0;
  kernel("add");
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuMemcpyHtoDAsync(data, &source, 4, stream));
  OK(apply("add", data, 10, stream));
  OK(cuMemcpyDtoHAsync(&result, data, 4, stream));
  CUgraphExec executable =
      instantiate(GET(CUgraph, cuStreamEndCapture(stream, &out)));
  Gate gate(stream);
  OK(cuGraphLaunch(executable, stream));
  source = 2;
  gate.open();
  OK(cuStreamSynchronize(stream));
  CHECK(result == 12);
}

CASE(a_user_object_lasts_as_long_as_any_graph_that_holds_it) {
  int destroyed = 0;
  auto destroy = [](void *count) { ++*(int *)count; };
  CUuserObject object =
      GET(CUuserObject, cuUserObjectCreate(&out, &destroyed, destroy, 1,
                                           CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  CUgraph graph = new_graph();
  OK(cuUserObjectRetain(object, 1));
  OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  OK(cuGraphRetainUserObject(graph, object, 2, 0));
  OK(cuGraphReleaseUserObject(graph, object, 1));
  OK(cuUserObjectRelease(object, 1));
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphDestroy(graph));
  CHECK(destroyed == 0);
  OK(cuGraphExecDestroy(executable));
  CHECK(destroyed == 1);
}

// Conditions

static CUgraphConditionalHandle new_condition(CUgraph graph,
                                              unsigned initial = 0) {
  return GET(CUgraphConditionalHandle,
             cuGraphConditionalHandleCreate(&out, graph, current_context(),
                                            initial,
                                            CU_GRAPH_COND_ASSIGN_DEFAULT));
}

// Adds a node that sets the condition to the int at `data`, modulo `modulus`.
static CUgraphNode add_choice(CUgraph graph, Nodes after,
                              CUgraphConditionalHandle condition,
                              CUdeviceptr data, int modulus) {
  void *pointers[] = {&condition, &data, &modulus};
  CUDA_KERNEL_NODE_PARAMS choice = {kernel("choose"), 1, 1, 1, 1, 1, 1, 0,
                                    pointers};
  return GET(CUgraphNode, cuGraphAddKernelNode(&out, graph, after.data(),
                                               after.size(), &choice));
}

static CUgraph *add_bodies(CUgraph graph, Nodes after,
                           CUgraphConditionalHandle condition,
                           CUgraphConditionalNodeType type, unsigned count) {
  CUgraphNodeParams node = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
  node.conditional = {condition, type, count, nullptr, current_context()};
  GET(CUgraphNode,
      cuGraphAddNode(&out, graph, after.data(), nullptr, after.size(), &node));
  return node.conditional.phGraph_out;
}

CASE(a_kernel_chooses_among_the_bodies_of_a_node) {
  CUdeviceptr data = upload({0});
  auto results = [&](CUgraphConditionalNodeType type, unsigned count) {
    CUgraph graph = new_graph();
    CUgraphConditionalHandle condition = new_condition(graph);
    CUgraph *bodies =
        add_bodies(graph, {add_choice(graph, {}, condition, data, 4)},
                   condition, type, count);
    for (unsigned i = 0; i < count; i++)
      add_step(bodies[i], {}, {"add", data, 100 * int(i + 1)});
    CUgraphExec executable = instantiate(graph);
    OK(cuGraphDestroy(graph));
    Ints found = {result_of(executable, data, 0),
                  result_of(executable, data, 2),
                  result_of(executable, data, 3)};
    OK(cuGraphExecDestroy(executable));
    return found;
  };
  CHECK(results(CU_GRAPH_COND_TYPE_IF, 1) == Ints{0, 102, 103});
  CHECK(results(CU_GRAPH_COND_TYPE_IF, 2) == Ints{200, 102, 103});
  CHECK(results(CU_GRAPH_COND_TYPE_SWITCH, 3) == Ints{100, 302, 3});
}

CASE(a_loop_starts_from_its_default_at_each_launch) {
  CUdeviceptr data = upload({0});
  CUgraph graph = new_graph();
  CUgraphConditionalHandle condition = new_condition(graph, 1);
  CUgraph body = *add_bodies(graph, {}, condition, CU_GRAPH_COND_TYPE_WHILE, 1);
  CUstream stream = new_stream();
  CUfunction choose = kernel("choose");
  kernel("add");
  OK(cuStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                 CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(apply("add", data, 1, stream));
  OK(launch(choose, {}, stream, condition, data, 10));
  OK(cuStreamEndCapture(stream, nullptr));
  ON_REDWARP(FAILS(INVALID_VALUE, cuGraphDestroy(body)));
  CUgraphExec executable = instantiate(graph);
  CHECK(result_of(executable, data, 3) == 10 &&
        result_of(executable, data, 10) == 20);

  CUgraphNodeParams second = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
  second.conditional = {condition, CU_GRAPH_COND_TYPE_IF, 1, nullptr,
                        current_context()};
  CUgraphNode node;
  FAILS(INVALID_VALUE,
        cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &second));
}

// Capture

static CUstreamCaptureStatus capture_status(CUstream stream) {
  return GET(CUstreamCaptureStatus, cuStreamIsCapturing(stream, &out));
}

static CUstream
capturing_stream(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
  CUstream stream = new_stream();
  OK(cuStreamBeginCapture(stream, mode));
  return stream;
}

static void make_wait(CUstream waiting, CUstream awaited) {
  CUevent event = new_event();
  OK(cuEventRecord(event, awaited));
  OK(cuStreamWaitEvent(waiting, event, 0));
}

// A loop that counts its laps in two branches, one of them in a body of its
// own, until the host clears `going`.
struct Loop {
  volatile int *going = new_pinned(3), *laps = going + 1;
  CUgraph graph = new_graph(), body;

  Loop() {
    *going = 1;
    CUgraphConditionalHandle condition = new_condition(graph, 1),
                             always = new_condition(graph, 1);
    body = *add_bodies(graph, {}, condition, CU_GRAPH_COND_TYPE_WHILE, 1);
    add_choice(body, {add_step(body, {}, {"add", (CUdeviceptr)laps, 1})},
               condition, (CUdeviceptr)going, 2);
    CUgraph inner = *add_bodies(body, {}, always, CU_GRAPH_COND_TYPE_IF, 1);
    add_step(inner, {}, {"add", (CUdeviceptr)(laps + 1), 1});
  }

  void await_laps(int count) {
    while (*laps < count)
      std::this_thread::yield();
  }
};

CASE(a_launch_returns_before_the_host_ends_its_loop) {
  Loop loop;
  kernel("multiply");
  CUgraphExec executable = instantiate(loop.graph);
  for (CUstream stream : {new_stream(), CU_STREAM_LEGACY}) {
    loop.laps[0] = loop.laps[1] = 0;
    *loop.going = 1;
    OK(cuGraphLaunch(executable, stream));
    OK(apply("multiply", (CUdeviceptr)loop.laps, -1, stream));
    loop.await_laps(5);
    FAILS(NOT_READY, cuStreamQuery(stream));
    *loop.going = 0;
    OK(cuStreamSynchronize(stream));
    CHECK(loop.laps[1] >= 5 && loop.laps[0] == -loop.laps[1]);
  }
}

CASE(two_loops_of_one_graph_run_side_by_side) {
  volatile int *going = new_pinned(3), *laps = going + 1;
  *going = 1;
  CUgraph graph = new_graph();
  for (int i = 0; i < 2; i++) {
    CUgraphConditionalHandle condition = new_condition(graph, 1);
    CUgraph body =
        *add_bodies(graph, {}, condition, CU_GRAPH_COND_TYPE_WHILE, 1);
    CUgraphNode count = add_step(body, {}, {"add", (CUdeviceptr)(laps + i), 1});
    add_choice(body, {count}, condition, (CUdeviceptr)going, 2);
  }
  OK(cuGraphLaunch(instantiate(graph), nullptr));
  while (laps[0] < 3 || laps[1] < 3)
    std::this_thread::yield();
  *going = 0;
  OK(cuCtxSynchronize());
}

CASE(branches_that_wait_for_each_other_can_each_end_in_a_conditional_node) {
  CUdeviceptr data = upload(Ints(9));
  CUgraph graph = new_graph();
  for (int i = 1; i <= 8; i++) {
    CUgraphNode meeting = add_step(graph, {}, {"meet", data, 8});
    CUgraph body = *add_bodies(graph, {meeting}, new_condition(graph, 1),
                               CU_GRAPH_COND_TYPE_IF, 1);
    add_step(body, {}, {"add", data + 4 * i, 8});
  }
  run(instantiate(graph));
  CHECK(download(data, 9) == Ints(9, 8));
}

CASE(
    launches_with_conditional_nodes_queue_up_with_the_parameters_that_they_had) {
  CUdeviceptr data = upload({0});
  CUgraph graph = new_graph();
  CUgraph body =
      *add_bodies(graph, {}, new_condition(graph, 1), CU_GRAPH_COND_TYPE_IF, 1);
  CUgraphNode node = add_step(body, {}, {"add", data, 0});
  CUgraphExec executable = instantiate(graph);
  CUstream stream = new_stream();
  kernel("multiply");
  Gate gate(stream);
  int expected = 0;
  for (int i = 1; i <= 20; i++) {
    Step step("add", data, i);
    OK(cuGraphExecKernelNodeSetParams(executable, node, &step));
    OK(cuGraphLaunch(executable, stream));
    OK(apply("multiply", data, 2, stream));
    expected = (expected + i) * 2;
  }
  gate.open();
  CHECK(download(data, 1) == Ints{expected});
}

CASE(a_trap_ends_the_loop_that_it_is_in) {
  Loop loop;
  CUDA_KERNEL_NODE_PARAMS trap = {kernel("give_up"), 1, 1, 1, 1, 1, 1};
  GET(CUgraphNode, cuGraphAddKernelNode(&out, loop.body, nullptr, 0, &trap));
  OK(cuGraphLaunch(instantiate(loop.graph), nullptr));
  FAILS(LAUNCH_FAILED, cuCtxSynchronize());
}

CASE(the_process_can_exit_while_a_graph_loops) {
  Loop loop;
  OK(cuGraphLaunch(instantiate(loop.graph),
                   new_stream(CU_STREAM_NON_BLOCKING)));
  Gate never_opened(new_stream(CU_STREAM_NON_BLOCKING));
  loop.await_laps(2);
}

CASE(a_capture_forks_and_joins_across_streams) {
  CUdeviceptr data = upload({1, 1});
  int *result = new_pinned(2);
  CUstream side = new_stream(), origin = capturing_stream();
  OK(launch(kernel("add"), {1, 2}, origin, data, 2, 1));
  make_wait(side, origin);
  CHECK(capture_status(side) == CU_STREAM_CAPTURE_STATUS_ACTIVE);
  OK(apply("multiply", data, 3, origin));
  CUdeviceptr temporary = GET(CUdeviceptr, cuMemAllocAsync(&out, 4, side));
  OK(cuMemcpyAsync(temporary, data + 4, 4, side));
  OK(apply("multiply", temporary, 5, side));
  OK(cuMemcpyAsync(data + 4, temporary, 4, side));
  OK(cuMemFreeAsync(temporary, side));
  make_wait(origin, side);
  OK(cuMemcpyDtoHAsync(result, data, 8, origin));
  CUgraph graph = GET(CUgraph, cuStreamEndCapture(origin, &out));
  CHECK(capture_status(side) == CU_STREAM_CAPTURE_STATUS_NONE &&
        download(data, 2) == Ints{1, 1});
  CHECK(count_nodes(graph) == 8 &&
        GET(size_t, cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &out)) ==
            8);
  CUgraphExec executable = instantiate(graph);
  run(executable);
  run(executable);
  CHECK(result[0] == 21 && result[1] == 55);
}

CASE(a_capture_can_be_mixed_with_explicit_nodes) {
  CUdeviceptr data = upload({0});
  CUgraph graph = new_graph(), seen;
  CUgraphNode first = add_step(graph, {}, {"add", data, 1});
  CUstream stream = new_stream();
  OK(cuStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1,
                                 CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(apply("multiply", data, 10, stream));
  CUstreamCaptureStatus status;
  cuuint64_t id;
  const CUgraphNode *last;
  size_t count;
  OK(cuStreamGetCaptureInfo(stream, &status, &id, &seen, &last, nullptr,
                            &count));
  CHECK(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && seen == graph &&
        count == 1);
  CUgraphNode added = add_step(graph, {*last}, {"add", data, 2});
  OK(cuStreamUpdateCaptureDependencies(stream, &added, nullptr, 1,
                                       CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  OK(OLD(cuStreamUpdateCaptureDependencies, 11030, stream, &first, 1ul,
         CU_STREAM_ADD_CAPTURE_DEPENDENCIES));
  OK(OLD(cuStreamGetCaptureInfo, 11030, stream, &status, &id, &seen, &last,
         &count));
  CHECK(count == 2 && last[0] == added &&
        GET(cuuint64_t,
            OLD(cuStreamGetCaptureInfo, 10010, stream, &status, &out)) == id);
  OK(apply("multiply", data, 10, stream));
  CHECK(GET(CUgraph, cuStreamEndCapture(stream, &out)) == graph &&
        result_of(instantiate(graph), data, 0) == 120);
}

static void check_invalidated(CUstream stream) {
  CHECK(capture_status(stream) == CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  CUgraph graph = (CUgraph)1;
  FAILS(STREAM_CAPTURE_INVALIDATED,
        cuLaunchHostFunc(stream, [](void *) {}, nullptr));
  FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
  CHECK(!graph && capture_status(stream) == CU_STREAM_CAPTURE_STATUS_NONE);
}

CASE(what_a_graph_cannot_express_invalidates_the_capture) {
  CUdeviceptr data = upload({0}), more;
  CUevent outside = new_event(), inside = new_event();
  OK(cuEventRecord(outside, nullptr));
  CUstream stream, other;
  FAILS(STREAM_CAPTURE_UNSUPPORTED,
        cuStreamSynchronize(stream = capturing_stream()));
  check_invalidated(stream);
  stream = capturing_stream();
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuCtxSynchronize());
  check_invalidated(stream);
  stream = capturing_stream();
  FAILS(STREAM_CAPTURE_IMPLICIT, cuMemsetD8(data, 0, 1));
  check_invalidated(stream);
  stream = capturing_stream();
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc(&more, 4));
  check_invalidated(stream);
  other = new_stream(CU_STREAM_NON_BLOCKING), stream = capturing_stream();
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(other));
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuStreamQuery(other));
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuEventQuery(outside));
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuEventSynchronize(outside));
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuMemAllocAsync(&more, 4, other));
  check_invalidated(stream);
  FAILS(STREAM_CAPTURE_ISOLATION,
        cuStreamWaitEvent(stream = capturing_stream(), outside, 0));
  check_invalidated(stream);
  OK(cuEventRecord(inside, stream = capturing_stream()));
  FAILS(CAPTURED_EVENT, cuEventQuery(inside));
  check_invalidated(stream);
  OK(cuEventRecord(inside, stream = capturing_stream()));
  FAILS(STREAM_CAPTURE_MERGE,
        cuStreamWaitEvent(other = capturing_stream(), inside, 0));
  check_invalidated(stream);
  check_invalidated(other);
}

CASE(a_capture_must_end_as_it_began) {
  CUdeviceptr data = upload({0});
  CUgraph graph;
  FAILS(STREAM_CAPTURE_UNSUPPORTED,
        cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CUstream side = new_stream(), origin = capturing_stream();
  FAILS(ILLEGAL_STATE,
        cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
  FAILS(ILLEGAL_STATE, cuStreamEndCapture(side, &graph));
  FAILS(INVALID_VALUE,
        cuMemFreeAsync(data, origin)); // This leaves the capture whole.
  make_wait(side, origin);
  OK(apply("add", data, 1, side));
  FAILS(STREAM_CAPTURE_UNJOINED, cuStreamEndCapture(origin, &graph));
  make_wait(side, origin = capturing_stream());
  FAILS(STREAM_CAPTURE_UNMATCHED, cuStreamEndCapture(side, &graph));
  OK(cuStreamDestroy(origin));
  origin = capturing_stream();
  std::thread([&] {
    FAILS(STREAM_CAPTURE_WRONG_THREAD, cuStreamEndCapture(origin, &graph));
  }).join();
  CHECK(download(data, 1) == Ints{0});
}

CASE(the_capture_mode_decides_who_may_allocate) {
  CUcontext context = current_context();
  CUdeviceptr data;
  CUstream stream = capturing_stream(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  std::thread([&] {
    OK(cuCtxSetCurrent(context));
    OK(cuMemAlloc(&data, 4));
  }).join();
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  OK(cuThreadExchangeStreamCaptureMode(&mode));
  CHECK(mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
  OK(cuMemAlloc(&data, 4));
  CHECK(count_nodes(GET(CUgraph, cuStreamEndCapture(stream, &out))) == 0);
  OK(OLD(cuStreamBeginCapture, 10000, stream));
  CHECK(capture_status(stream) == CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CASE(a_chain_of_launches_follows_each_change_between_its_replays) {
  CUdeviceptr data = upload({0});
  CUstream stream = new_stream();
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int pair = 0; pair < 3; pair++) {
    OK(apply("multiply", data, 2, stream));
    OK(apply("add", data, 1, stream));
  }
  CUgraph graph = GET(CUgraph, cuStreamEndCapture(stream, &out));
  CUgraphExec executable = GET(CUgraphExec, cuGraphInstantiate(&out, graph, 0));
  auto replays_give = [&](int expected) {
    for (int replay = 0; replay < 4; replay++) {
      OK(cuMemsetD32(data, 1, 1));
      OK(cuGraphLaunch(executable, replay % 2 ? stream : nullptr));
      CHECK(download(data, 1) == Ints{expected});
    }
  };
  replays_give(15);
  new_pinned(1); // All plans are then made again.
  replays_give(15);

  size_t count = 1;
  CUgraphNode first =
      GET(CUgraphNode, cuGraphGetRootNodes(graph, &out, &count));
  auto changed =
      GET(CUDA_KERNEL_NODE_PARAMS, cuGraphKernelNodeGetParams(first, &out));
  int one = 1, factor = 10;
  void *parameters[] = {&data, &one, &factor};
  changed.kernelParams = parameters;
  OK(cuGraphExecKernelNodeSetParams(executable, first, &changed));
  replays_give(47);
  OK(cuGraphNodeSetEnabled(executable, first, 0));
  replays_give(11);
  OK(cuGraphNodeSetEnabled(executable, first, 1));
  replays_give(47);
  GET(CUgraphExecUpdateResultInfo, cuGraphExecUpdate(executable, graph, &out));
  replays_give(15);

  Gate gate(stream);
  OK(cuGraphLaunch(executable, stream));
  OK(cuGraphExecDestroy(executable));
  gate.open();
  CHECK(download(data, 1) == Ints{15 * 8 + 7});
}

CASE(a_long_chain_of_launches_needs_little_stack) {
  static CUdeviceptr data = upload({0});
  static CUstream stream = new_stream();
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  unsigned expected = 0;
  for (int pair = 0; pair < 700; pair++) {
    OK(apply("multiply", data, 3, stream));
    OK(apply("add", data, pair, stream));
    expected = expected * 3 + pair;
  }
  static CUgraph graph = GET(CUgraph, cuStreamEndCapture(stream, &out));
  auto run = [](void *context) -> void * {
    OK(cuCtxSetCurrent((CUcontext)context));
    OK(cuGraphLaunch(GET(CUgraphExec, cuGraphInstantiate(&out, graph, 0)),
                     stream));
    OK(cuStreamSynchronize(stream));
    return nullptr;
  };
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  CHECK(!pthread_create(&thread, &small, run,
                        GET(CUcontext, cuCtxGetCurrent(&out))));
  pthread_join(thread, nullptr);
  CHECK(download(data, 1) == Ints{(int)expected});
}

CASE(a_kernel_that_stops_in_a_chain_of_launches_fails_the_stream) {
  CUstream stream = new_stream();
  CUfunction insist = kernel("insist"), give_up = kernel("give_up");
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int node = 0; node < 6; node++)
    OK(node == 1 ? launch(give_up, {}, stream) : launch(insist, {}, stream, 1));
  CUgraph graph = GET(CUgraph, cuStreamEndCapture(stream, &out));
  OK(cuGraphLaunch(GET(CUgraphExec, cuGraphInstantiate(&out, graph, 0)),
                   stream));
  FAILS(LAUNCH_FAILED, cuStreamSynchronize(stream));
}
