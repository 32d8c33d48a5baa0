; The first branch leads to both entries of a loop. Each lane adds 1, 10 or 100 in each block.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %first, label %third

first:
  %in1 = phi i32 [ 0, %entry ], [ %out2, %second ]
  %out1 = add i32 %in1, 1
  store volatile i32 %out1, ptr addrspace(1) %own
  br label %second

second:
  %in2 = phi i32 [ %out1, %first ], [ %out3, %third ]
  %out2 = add i32 %in2, 10
  store volatile i32 %out2, ptr addrspace(1) %own
  %back = icmp ult i32 %out2, %lane
  br i1 %back, label %first, label %third

third:
  %in3 = phi i32 [ 0, %entry ], [ %out2, %second ]
  %out3 = add i32 %in3, 100
  store volatile i32 %out3, ptr addrspace(1) %own
  %again = icmp ult i32 %out3, 200
  br i1 %again, label %second, label %end

end:
  ret void
}
