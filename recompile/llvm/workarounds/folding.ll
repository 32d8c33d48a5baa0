; The upper half of each result should be all ones. The halves of the `or` part only at instruction selection.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %word = load i32, ptr addrspace(1) %own
  %wide = zext i32 %word to i64
  %inverted = xor i64 %wide, -1
  br label %loop

loop:
  %count = phi i64 [ 0, %entry ], [ %next, %loop ]
  %result = or i64 %count, %inverted
  %at = getelementptr i64, ptr addrspace(1) %data, i32 %lane
  store volatile i64 %result, ptr addrspace(1) %at
  %next = add i64 %count, 1
  %more = icmp ult i64 %count, %wide
  br i1 %more, label %loop, label %end

end:
  ret void
}
