// Hands transforms to hipFFT, if it is installed and can plan them for the card.
#pragma once

#include "fft.h"

// rocFFT may overwrite any input, and cuFFT only that of a transform to real numbers. So hipFFT's work area
// is followed by room for a copy.
struct hipfft_plan {
    void *handle;  // Null if hipFFT is not there, or cannot do this.
    size_t work_bytes, copy_bytes;
    // Optional. It serves the first stream that needs it, and others take theirs in stream order.
    CUdeviceptr area;
    bool is_area_taken;
    uint64_t area_stream;
};

// The caller frees the area.
struct hipfft_plan hipfft_plan(const struct problem *problem, bool with_area);
void hipfft_destroy(struct hipfft_plan plan);
// CUDA_ERROR_NOT_SUPPORTED leaves the transform to our kernels.
CUresult hipfft_execute(struct hipfft_plan *plan, const struct problem *problem, struct execution execution);
