; No ordinary copy may stand between the instruction that switches all lanes on and the one that restores them.
; The empty assembly uses up registers: %scalar is spilled to a lane of v63, which the callee overwrites.
target triple = "amdgcn-amd-amdhsa"

define internal void @callee() noinline "amdgpu-agpr-alloc"="64" {
  call void asm sideeffect "", "~{v[0:31]},~{v[32:47]},~{v[48:59]},~{v[60:62]},~{a[0:31]}"()
  call void asm sideeffect "", "~{s[4:19]},~{s[20:27]},~{s[28:31]},~{s[34:35]},~{s[36:67]},~{s[68:99]}"()
  ret void
}

define i32 @caller(i32 %value) "amdgpu-agpr-alloc"="64" {
entry:
  %scalar = call i32 asm sideeffect "", "=s"()
  call void asm sideeffect "", "~{s[4:19]},~{s[20:27]},~{s[28:31]},~{s[34:35]},~{s[36:67]},~{s[68:99]},~{vcc},~{a0}"()
  call void asm sideeffect "", "s"(i32 %scalar)
  %lower = icmp ult i32 %value, 36
  br i1 %lower, label %loop, label %end

loop:
  call void asm sideeffect "", "s"(i32 %scalar)
  %again = load volatile i1, ptr addrspace(3) null
  br i1 %again, label %loop, label %call

call:
  call void @callee()
  br label %end

end:
  call void asm sideeffect "", "s"(i32 %scalar)
  ret i32 %value
}
