/* The shapes of launches: grid, block, memory and occupancy, worked out once for each. */
#ifndef INJECT_WRITER_SHAPES_H
#define INJECT_WRITER_SHAPES_H

#include "common/format/events.h"
#include "inject/writer/dictionary.h"

/* The entry of @event's kernel and shape. Its value holds the members of a kernel_detail. */
struct dictionary_entry *shapes_enter(const struct kernel_event *event, uint32_t kernel_id);
/* Writes GPUFlight's execution_signature record for the scope that covers the process. */
void shapes_write_signature(const char *scope_name);

#endif
