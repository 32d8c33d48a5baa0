; Each caller sets the word that its callee returns, so the first two words should both become 1.
target triple = "amdgcn-amd-amdhsa"

%Node = type { ptr, ptr }

; The toolchain fills this in for every kernel that recurses.
@redwarp.deepest_frame = hidden addrspace(4) externally_initialized constant i32 0

define internal ptr @visit(ptr %node) noinline {
entry:
  %field = getelementptr %Node, ptr %node, i32 0, i32 1
  %mine = load ptr, ptr %field
  %next = load ptr, ptr %node
  %last = icmp eq ptr %next, null
  br i1 %last, label %end, label %deeper

deeper:
  %theirs = call ptr @visit(ptr %next)
  store i32 1, ptr %theirs
  br label %end

end:
  ret ptr %mine
}

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %words = addrspacecast ptr addrspace(1) %data to ptr
  %second_word = getelementptr i32, ptr %words, i32 1
  %first = getelementptr %Node, ptr %words, i32 1
  %second = getelementptr %Node, ptr %words, i32 2
  %first_field = getelementptr %Node, ptr %first, i32 0, i32 1
  %second_field = getelementptr %Node, ptr %second, i32 0, i32 1
  store ptr %second, ptr %first
  store ptr %words, ptr %first_field
  store ptr null, ptr %second
  store ptr %second_word, ptr %second_field
  %theirs = call ptr @visit(ptr %first)
  store i32 1, ptr %theirs
  ret void
}
