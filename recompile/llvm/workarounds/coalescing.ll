; Each lane should end with 7. The optimiser can leave this form, but would simplify so small a case.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %slot = alloca [16 x i32], addrspace(5)
  %place = getelementptr i8, ptr addrspace(5) %slot, i32 48
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %then, label %else

then:
  %first = call ptr @llvm.amdgcn.addrspacecast.nonnull.p0.p5(ptr addrspace(5) %place)
  br label %join

else:
  %second = call ptr @llvm.amdgcn.addrspacecast.nonnull.p0.p5(ptr addrspace(5) %place)
  br label %join

join:
  %generic = phi ptr [ %first, %then ], [ %second, %else ]
  store i32 7, ptr %generic
  %value = load volatile i32, ptr addrspace(5) %place
  store i32 %value, ptr addrspace(1) %own
  ret void
}
