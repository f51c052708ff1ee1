/*
 * A growing string. A zeroed struct is empty. When memory runs out, appends do nothing and
 * @failed is set, so callers check once at the end.
 */
#ifndef COMMON_BASE_TEXT_H
#define COMMON_BASE_TEXT_H

#include "common/base/util.h"

#define UTF8_BYTES_MAX 4
#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TEXT_INTEGER_MAX 21 /* characters in any 64-bit integer, with its sign */

struct text {
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
};

bool text_grow(struct text *text, size_t extra);

/* Room for @extra more bytes and a terminator, at data + length. */
static inline bool text_reserve(struct text *text, size_t extra)
{
	return text->capacity - text->length > extra || text_grow(text, extra);
}

static inline void text_add(struct text *text, const void *bytes, size_t count)
{
	if (!count || !text_reserve(text, count))
		return;
	memcpy(text->data + text->length, bytes, count);
	text->length += count;
}

static inline void text_put(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

static inline void text_clear(struct text *text)
{
	text->length = 0;
	text->failed = false;
}

/* Write digits at @to, unterminated, and return the end. */
char *digits_u64(char *to, uint64_t value);
char *digits_i64(char *to, int64_t value);

void text_u64(struct text *text, uint64_t value);
void text_i64(struct text *text, int64_t value);
/* A non-negative number with a full stop, whatever locale the traced program has set. */
void text_fixed(struct text *text, double value, int decimals);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
/* Appends @string with every control character and invalid byte shown as '?'. */
void text_put_printable(struct text *text, const char *string);
/* The contents, terminated; valid until the next append. */
const char *text_string(struct text *text);
void text_free(struct text *text);

/* Length of the well-formed UTF-8 sequence at @at, or 0. */
size_t utf8_length(const char *at, size_t available);
/* Writes @code, or U+FFFD if it is NUL or no character, and returns how many bytes it took. */
size_t utf8_encode(char *to, uint32_t code);

#endif
