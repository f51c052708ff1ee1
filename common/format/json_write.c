#include "common/format/json_write.h"

void json_put_key(struct text *out, const char *key)
{
	const char *last = out->length ? &out->data[out->length - 1] : "{";

	if (*last != '{' && *last != '[' && *last != '\n')
		text_put(out, ",");
	if (!key)
		return;
	text_put(out, "\"");
	text_put(out, key);
	text_put(out, "\":");
}

static bool is_plain(unsigned char byte)
{
	return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Writes the character at @at, which is not plain, and returns how many bytes it took. */
static size_t put_special(struct text *out, const char *at)
{
	const unsigned char *bytes = (const unsigned char *)at;
	size_t length = utf8_length(at, strnlen(at, 4));

	if (!length)
		text_put(out, "\\ufffd");
	else if (*at == '"' || *at == '\\')
		text_printf(out, "\\%c", *at);
	else if (length == 1 || (bytes[0] == 0xc2 && bytes[1] < 0xa0))
		text_printf(out, "\\u%04x", bytes[length - 1]);
	else
		text_add(out, at, length);
	return MAX(length, (size_t)1);
}

void json_put_quoted(struct text *out, const char *string)
{
	text_put(out, "\"");
	while (*string) {
		const char *run = string;

		while (is_plain((unsigned char)*string))
			string++;
		text_add(out, run, (size_t)(string - run));
		if (*string)
			string += put_special(out, string);
	}
	text_put(out, "\"");
}

void json_put_string(struct text *out, const char *key, const char *string)
{
	json_put_key(out, key);
	json_put_quoted(out, string);
}

void json_put_int(struct text *out, const char *key, int64_t value)
{
	json_put_key(out, key);
	text_i64(out, value);
}

void json_put_u64(struct text *out, const char *key, uint64_t value)
{
	json_put_key(out, key);
	text_u64(out, value);
}

void json_put_bool(struct text *out, const char *key, bool value)
{
	json_put_raw(out, key, value ? "true" : "false");
}

void json_put_fixed(struct text *out, const char *key, double value, int decimals)
{
	json_put_key(out, key);
	text_fixed(out, value, decimals);
}

void json_put_raw(struct text *out, const char *key, const char *raw)
{
	json_put_key(out, key);
	text_put(out, raw);
}
