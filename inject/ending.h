/* Finishing the session, however the process ends. */
#ifndef INJECT_ENDING_H
#define INJECT_ENDING_H

#include "common/setup/settings.h"

/* From now on exit() finishes the session; with the preload shim, so does every other ending. */
void ending_arm(const struct settings *settings);

#endif
