; The load must be issued before the barrier, after which another wave may overwrite the word.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
  %partner = xor i32 %lane, 32
  %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %partner
  %value = load i32, ptr addrspace(3) %theirs
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %reads = icmp eq i32 %block, 0
  br i1 %reads, label %use, label %end

use:
  store i32 %value, ptr addrspace(1) %own
  br label %end

end:
  store i32 %lane, ptr addrspace(3) %mine
  ret void
}
