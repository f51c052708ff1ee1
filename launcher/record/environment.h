/* The environment that makes a program trace itself. */
#ifndef LAUNCHER_RECORD_ENVIRONMENT_H
#define LAUNCHER_RECORD_ENVIRONMENT_H

#include <stdbool.h>

/* Points the driver, NVTX and the loader at our libraries. False, with a message, if they are
 * missing. */
bool environment_inject(void);

#endif
