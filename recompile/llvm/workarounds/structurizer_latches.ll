; Each lane counts its rounds of the inner loop. An odd lane makes one pass, of (lane & 3) + 1 rounds.
; An even one leaves its first round early, and then makes two passes.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %rounds = and i32 %lane, 3
  br label %outer

outer:
  %restarted = phi i1 [ false, %entry ], [ true, %check ], [ false, %after ]
  %may_restart = phi i32 [ 1, %entry ], [ 0, %check ], [ 0, %after ]
  br label %inner

inner:
  %count = phi i32 [ 0, %outer ], [ %next, %latch ]
  %allowed = phi i32 [ %may_restart, %outer ], [ %allowed, %latch ]
  %old = load volatile i32, ptr addrspace(1) %own
  %new = add i32 %old, 1
  store volatile i32 %new, ptr addrspace(1) %own
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %latch, label %check

check:
  store volatile i32 %new, ptr addrspace(1) %own
  %restarts = icmp sgt i32 %allowed, 0
  br i1 %restarts, label %outer, label %latch

latch:
  %next = add i32 %count, 1
  %done = icmp uge i32 %count, %rounds
  br i1 %done, label %after, label %inner

after:
  br i1 %restarted, label %outer, label %end

end:
  ret void
}
