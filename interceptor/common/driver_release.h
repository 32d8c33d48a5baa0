// The first release of NVIDIA's driver that offers the CUDA version which ours reports.
#pragma once

#define DRIVER_RELEASE "580.65.06"
