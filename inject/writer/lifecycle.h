/* The records that open and close a session, and the telemetry between them. */
#ifndef INJECT_WRITER_LIFECYCLE_H
#define INJECT_WRITER_LIFECYCLE_H

#include "common/format/events.h"
#include "common/setup/settings.h"

/* Makes the session's folder, so that even a process that is killed at once leaves one. */
void lifecycle_claim(const struct settings *settings, int64_t start_ns);
/* Writes job_start and repeats the dictionaries. @cupti_version is 0 when there is none. */
void lifecycle_open(unsigned cupti_version);
void lifecycle_close(void);
/* Keeps @sample for those records, and writes its rows if a session is open. */
void lifecycle_take_sample(const struct system_sample *sample);
bool lifecycle_has_sample(void);

#endif
