#include "launcher/base/users_file.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/base/message.h"

bool users_file_read(struct text *contents, const char *path, const char *what)
{
	int error = file_read(path, contents);
	size_t mark_size = strlen(UTF8_BYTE_ORDER_MARK);

	if (error) {
		message_error("cannot read the %s %s: %s", what, path,
			      error == -EFBIG ? "it is over the limit of 16 MiB"
					      : strerror(-error));
		return false;
	}
	if (strlen(text_string(contents)) != contents->length) {
		message_error("the %s %s is UTF-16, or no text at all; save it as UTF-8", what,
			      path);
		return false;
	}
	if (string_starts(text_string(contents), UTF8_BYTE_ORDER_MARK))
		memset(contents->data, ' ', mark_size);
	return true;
}
