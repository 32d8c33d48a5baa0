"""cuFFT and cuDNN."""

from ctypes import byref, c_int, c_size_t

import numpy as np

from redwarp.tools.conformance.libraries.algebra import ONE, ZERO
from redwarp.tools.conformance.libraries.operands import DATA_TYPES, Buffer, blank, drawn, expect, opened

C2C, R2C, C2R, FORWARD = 0x29, 0x2A, 0x2C, -1
NCHW, CROSS_CORRELATION, PRECOMPUTED_PRODUCT, ACCURATE, BY_INSTANCE = 0, 1, 1, 1, 0


def complex_transform() -> None:
    fft, x, y = opened("cufft"), np.dot(drawn(3, 1024, 2), [1, 1j]), blank(np.complex64, 3, 1024)
    given = Buffer(x.astype(np.complex64))
    fft.ExecC2C(fft.get("Plan1d", 1024, C2C, 3, kind=c_int), given, y, FORWARD)
    expect(y.read(), np.fft.fft(x))


def real_transforms() -> None:
    fft, x = opened("cufft"), drawn(6, 14, 20)
    signal, spectrum = Buffer(x.astype(np.float32)), blank(np.complex64, 6, 14, 11)
    fft.ExecR2C(fft.get("Plan3d", *x.shape, R2C, kind=c_int), signal, spectrum)
    expect(spectrum.read(), np.fft.rfftn(x))
    fft.ExecC2R(fft.get("Plan3d", *x.shape, C2R, kind=c_int), spectrum, signal)
    expect(signal.read(), x * x.size)


def described(data: Buffer) -> tuple[int, Buffer]:
    dnn, array = opened("cudnn"), data.initial
    descriptor = dnn.get("CreateTensorDescriptor")
    dnn.SetTensor4dDescriptor(descriptor, NCHW, DATA_TYPES[array.dtype.type], *array.shape)
    return descriptor, data


def convolution(kind: type) -> None:
    dnn, x, w, size = opened("cudnn"), drawn(2, 16, 9, 8), drawn(24, 16, 3, 3), c_size_t()
    handle, taps, how = map(dnn.get, ("Create", "CreateFilterDescriptor", "CreateConvolutionDescriptor"))
    dnn.SetFilter4dDescriptor(taps, DATA_TYPES[kind], NCHW, *w.shape)
    dnn.SetConvolution2dDescriptor(how, 0, 0, 1, 1, 1, 1, CROSS_CORRELATION, DATA_TYPES[np.float32])
    image, y = described(Buffer(x.astype(kind))), described(blank(kind, 2, 24, 7, 6))
    dnn.GetConvolutionForwardWorkspaceSize(
        handle, image[0], taps, how, y[0], PRECOMPUTED_PRODUCT, byref(size)
    )
    weights, work = Buffer(w.astype(kind)), Buffer(np.zeros(size.value, np.uint8))
    dnn.ConvolutionForward(handle, ONE, *image, taps, weights, how, PRECOMPUTED_PRODUCT, work, size, ZERO, *y)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    expect(y[1].read(), np.einsum("nchwrs,kcrs->nkhw", windows, w))


def softmax() -> None:
    dnn, x, y = opened("cudnn"), 4 * drawn(5, 100, 1, 1), blank(np.float32, 5, 100, 1, 1)
    given = Buffer(x.astype(np.float32))
    dnn.SoftmaxForward(dnn.get("Create"), ACCURATE, BY_INSTANCE, ONE, *described(given), ZERO, *described(y))
    expect(y.read(), np.exp(x) / np.exp(x).sum(1, keepdims=True))
