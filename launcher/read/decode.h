/* Turns the reader's rows and records into events, whole and unfiltered. */
#ifndef LAUNCHER_READ_DECODE_H
#define LAUNCHER_READ_DECODE_H

#include "launcher/read/events.h"

void decode_session(struct run *run, size_t session, unsigned channels,
		    const struct event_sink *sink);

#endif
