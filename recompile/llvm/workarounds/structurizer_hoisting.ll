; Lanes 0, 2 and 4 should end with 7, and the others with the second word.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %pair = load <2 x i32>, ptr addrspace(1) %data
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %else, label %loop

loop:
  %count = phi i32 [ 0, %entry ], [ %next, %latch ]
  %next = add i32 %count, 1
  %leaves = icmp ugt i32 %lane, 4
  store volatile i32 %count, ptr addrspace(1) %own
  br i1 %leaves, label %else, label %latch

latch:
  store volatile i16 2, ptr addrspace(1) %own
  %more = icmp ult i32 %count, %lane
  br i1 %more, label %loop, label %join

else:
  %free = extractelement <2 x i32> %pair, i32 1
  store volatile i8 3, ptr addrspace(1) %own
  br label %join

join:
  %result = phi i32 [ 7, %latch ], [ %free, %else ]
  store volatile i32 %result, ptr addrspace(1) %own
  ret void
}
