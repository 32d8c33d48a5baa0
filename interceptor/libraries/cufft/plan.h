// Plans, which the program knows by number.
#pragma once

#include "fft.h"

int plan_create(int *handle);
int plan_destroy(int handle);
// `work_size` is optional.
int plan_make(int handle, const struct problem *problem, size_t *work_size);
bool plan_exists(int handle);
