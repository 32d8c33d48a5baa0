; Each lane allocates as many bytes as its word says, twice, and should find the blocks that far apart.
; The rule for alloca takes from a reserve of its own.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %size = load i32, ptr addrspace(1) %own
  %first = alloca i8, i32 %size, addrspace(5)
  %second = alloca i8, i32 %size, addrspace(5)
  %start = ptrtoint ptr addrspace(5) %first to i32
  %end = ptrtoint ptr addrspace(5) %second to i32
  %distance = sub i32 %end, %start
  store i32 %distance, ptr addrspace(1) %own
  ret void
}
