/* Tracing through CUPTI, as the rest of the library sees it. */
#ifndef INJECT_CUPTI_TRACING_H
#define INJECT_CUPTI_TRACING_H

#include "inject/cupti/flusher.h"

/* Starts the writer and the collectors. On failure the session says why it is empty. */
bool tracing_start(const struct settings *settings);
/* For an ending; see flusher_drain(). */
bool tracing_drain(int64_t wait_ns, enum drain drain);
/* The function that the program should get in place of @real, CUPTI's function called @name. */
void *tracing_mediate(const char *name, void *real);

#endif
