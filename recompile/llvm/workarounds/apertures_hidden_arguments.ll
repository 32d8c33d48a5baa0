; On gfx803, a generic pointer that a kernel makes to the LDS should reach it: odd lanes end with 5.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
  %generic = call ptr @llvm.amdgcn.addrspacecast.nonnull.p0.p3(ptr addrspace(3) %slot)
  %global = addrspacecast ptr addrspace(1) %own to ptr
  store i32 5, ptr addrspace(3) %slot
  %odd = trunc i32 %lane to i1
  %either = select i1 %odd, ptr %generic, ptr %global
  %value = load i32, ptr %either
  store i32 %value, ptr addrspace(1) %own
  ret void
}
