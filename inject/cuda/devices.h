/* The program's CUDA driver and devices. */
#ifndef INJECT_CUDA_DEVICES_H
#define INJECT_CUDA_DEVICES_H

#include "common/format/events.h"

/* Finds the driver that the program has loaded. Call it from inside the driver's own call. */
void devices_attach(void);
void *devices_driver(void);
/* NULL until the program's cuInit() has returned; after that the list does not change. */
const struct device_list *devices_list(void);

#endif
