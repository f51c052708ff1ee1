/*
 * A JSON scanner that allocates nothing and keeps integers exact: epoch times and addresses do
 * not fit the doubles of a general parser. It does not recurse, so nesting costs no stack.
 */
#ifndef COMMON_FORMAT_JSON_READ_H
#define COMMON_FORMAT_JSON_READ_H

#include "common/base/text.h"

#define JSON_MEMBERS_MAX 96

/* The text of one value. An absent value is empty, and reads as zero or "". */
struct json {
	const char *at;
	const char *end;
};

/* An object's members, found once. Those past JSON_MEMBERS_MAX are ignored. */
struct json_object {
	size_t count;
	struct json keys[JSON_MEMBERS_MAX];
	struct json values[JSON_MEMBERS_MAX];
};

/* A walk over an array's items or an object's members. */
struct json_walk {
	struct json key;
	struct json value;
	const char *at;
	const char *end;
	char closer;
	bool started;
	bool failed;
};

struct json_walk json_walk_begin(struct json container);
bool json_walk_next(struct json_walk *walk);

#define json_for_each(walk, container) \
	for (struct json_walk walk = json_walk_begin(container); json_walk_next(&(walk));)

/* False unless @value is one whole object. */
bool json_object_parse(struct json_object *object, struct json value);
struct json json_get(const struct json_object *object, const char *key);

static inline struct json json_of_text(const struct text *text)
{
	return text->length ? (struct json){ text->data, text->data + text->length }
			    : (struct json){ 0 };
}

static inline bool json_present(struct json value)
{
	return value.at != value.end;
}

/* Whether @value is the string @plain, which needs no escapes. */
bool json_is(struct json value, const char *plain);
bool json_true(struct json value);
/* A number, or a string of digits. A fraction is cut off; unsigned values keep their bits. */
int64_t json_int(struct json value);
double json_double(struct json value);
/* Replaces @out with the string's decoded text, and returns it. */
const char *json_string(struct json value, struct text *out);
void json_copy(struct json value, char *to, size_t size);

/* Reads the number at @at as json_int() does. Returns its end, or NULL if it is none or too big. */
const char *json_scan_int(const char *at, const char *end, int64_t *value);
/* The end of the value that starts at @at, or NULL. */
const char *json_skip_value(const char *at, const char *end);
const char *json_skip_blanks(const char *at, const char *end);

#endif
