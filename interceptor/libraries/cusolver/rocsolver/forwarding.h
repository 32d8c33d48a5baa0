// Hands jobs to rocSOLVER, if it is installed and has kernels for the card.
#pragma once

#include "../job.h"

// For a job's `forward`. Each takes the operands in the order that its `compute` does.
CUresult forward_getrf(const struct offer *offer);
CUresult forward_getrs(const struct offer *offer);
CUresult forward_potrf(const struct offer *offer);
CUresult forward_potrs(const struct offer *offer);
CUresult forward_potri(const struct offer *offer);
CUresult forward_trtri(const struct offer *offer);
CUresult forward_geqrf(const struct offer *offer);
CUresult forward_orgqr(const struct offer *offer);
CUresult forward_ormqr(const struct offer *offer);
CUresult forward_syevd(const struct offer *offer);
CUresult forward_gesvd(const struct offer *offer);
