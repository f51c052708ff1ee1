/* One-line messages on stderr. They bypass stdio, whose buffers belong to the traced program. */
#ifndef COMMON_BASE_MESSAGE_H
#define COMMON_BASE_MESSAGE_H

#include "common/base/text.h"

#define MESSAGE_PREFIX "[gputrace] "

enum message_level {
	MESSAGE_QUIET,
	MESSAGE_NORMAL,
	MESSAGE_VERBOSE,
};

void message_set_level(enum message_level level);
bool message_shows(enum message_level level);
/* For a thread that cannot reach stderr itself. */
void message_divert_this_thread(void (*print)(const struct text *line));
void message_at(enum message_level level, const char *format, ...) PRINTF_LIKE(2);

#define message_error(...) message_at(MESSAGE_QUIET, __VA_ARGS__)
#define message_note(...) message_at(MESSAGE_NORMAL, __VA_ARGS__)
#define message_debug(...) message_at(MESSAGE_VERBOSE, __VA_ARGS__)

#endif
