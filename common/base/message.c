#include "common/base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/base/file.h"

static _Atomic enum message_level shown_level = MESSAGE_NORMAL;
static _Thread_local void (*diversion)(const struct text *line);

void message_divert_this_thread(void (*print)(const struct text *line))
{
	diversion = print;
}

void message_set_level(enum message_level level)
{
	shown_level = level;
}

bool message_shows(enum message_level level)
{
	return level <= shown_level;
}

void message_at(enum message_level level, const char *format, ...)
{
	int saved_errno = errno;
	struct text line = { 0 };
	char words[2 * PATH_MAX];
	va_list arguments;

	if (!message_shows(level))
		return;
	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	text_put(&line, MESSAGE_PREFIX);
	text_put_printable(&line, words);
	text_put(&line, "\n");
	if (diversion)
		diversion(&line);
	else
		file_write_all(STDERR_FILENO, line.data, line.length);
	text_free(&line);
	errno = saved_errno;
}
