"""A program whose only GPU code is PTX text, so that nothing that redwarp stores of it is a built binary."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

PTX = b""".version 7.1
.target sm_86
.address_size 64
.visible .global .u32 factor = 3;
.visible .entry scale(.param .u64 numbers) {
    .reg .u32 %thread, %number, %factor;
    .reg .u64 %place;
    ld.param.u64 %place, [numbers];
    mov.u32 %thread, %tid.x;
    mad.wide.u32 %place, %thread, 4, %place;
    ld.u32 %number, [%place];
    ld.global.u32 %factor, [factor];
    mul.lo.u32 %number, %number, %factor;
    st.u32 [%place], %number;
    ret;
}
.visible .entry count_events(.param .u64 out) {
    .reg .u32 %count;
    .reg .u64 %place;
    ld.param.u64 %place, [out];
    mov.u32 %count, %pm0;
    st.u32 [%place], %count;
    ret;
}
"""

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel, buffer = c_void_p(), c_void_p(), c_void_p(), c_uint64()
numbers = (ctypes.c_uint32 * 4)(1, 2, 3, 4)
parameters = (c_void_p * 1)(ctypes.addressof(buffer))


def launch(name):
    return cuda.cuModuleGetFunction(byref(kernel), module, name) or cuda.cuLaunchKernel(
        kernel, 1, 1, 1, len(numbers), 1, 1, 0, None, parameters, None
    )


assert not cuda.cuInit(0)
assert not cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
assert not cuda.cuCtxSetCurrent(context)
assert not cuda.cuModuleLoadData(byref(module), PTX)
assert not cuda.cuMemAlloc_v2(byref(buffer), c_size_t(16))
assert not cuda.cuMemcpyHtoD_v2(buffer, numbers, c_size_t(16))
assert not launch(b"scale")
assert not cuda.cuMemcpyDtoH_v2(numbers, buffer, c_size_t(16))
assert list(numbers) == [3, 6, 9, 12]
assert launch(b"count_events"), "a performance counter is refused"
