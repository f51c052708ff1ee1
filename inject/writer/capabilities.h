/* GPUFlight's capture_capabilities record: for each feature, whether it was asked for and found. */
#ifndef INJECT_WRITER_CAPABILITIES_H
#define INJECT_WRITER_CAPABILITIES_H

#define ENGINE_NAME (log_settings->monitors ? "nvidia.none" : "nvidia.trace")

void capabilities_write(void);

#endif
