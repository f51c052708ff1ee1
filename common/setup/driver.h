/* The CUDA driver's description of its devices, for the library and for `trace info`. */
#ifndef COMMON_SETUP_DRIVER_H
#define COMMON_SETUP_DRIVER_H

#include "common/format/events.h"

#define DRIVER_LIBRARY "libcuda.so.1"
#define NVML_LIBRARY "libnvidia-ml.so.1"

/* @driver is the handle of a loaded libcuda. None of these initialises CUDA. */
int driver_version(void *driver);
/* False until cuInit() has succeeded. */
bool driver_list_devices(void *driver, struct device_list *list);
/* The value of a CUdevice_attribute, or -1. */
int driver_attribute(void *driver, int device, int attribute);

#endif
