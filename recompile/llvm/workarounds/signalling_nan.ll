; With a signalling NaN among the first three words, the least of the other two should replace the first.
; The rule for min and max makes its operands quiet first.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %words = load <3 x float>, ptr addrspace(1) %data
  %a = extractelement <3 x float> %words, i32 0
  %b = extractelement <3 x float> %words, i32 1
  %c = extractelement <3 x float> %words, i32 2
  %pair = call float @llvm.minimumnum.f32(float %a, float %b)
  %least = call float @llvm.minimumnum.f32(float %pair, float %c)
  store float %least, ptr addrspace(1) %data
  ret void
}
