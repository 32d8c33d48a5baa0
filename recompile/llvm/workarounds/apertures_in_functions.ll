; On gfx803, a generic pointer that a function makes to the LDS should reach it: each lane ends with 7.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [64 x i32] poison

define internal ptr @widen(ptr addrspace(3) %slot) noinline {
  %generic = addrspacecast ptr addrspace(3) %slot to ptr
  ret ptr %generic
}

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
  %generic = call ptr @widen(ptr addrspace(3) %slot)
  store volatile i32 7, ptr %generic
  %value = load volatile i32, ptr addrspace(3) %slot
  store i32 %value, ptr addrspace(1) %own
  ret void
}
