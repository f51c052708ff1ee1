/*
 * Compact JSON, appended to a text. Commas are placed for the caller. A NULL @key makes an array
 * item or a bare value. Keys are the project's own words and are not escaped.
 */
#ifndef COMMON_FORMAT_JSON_WRITE_H
#define COMMON_FORMAT_JSON_WRITE_H

#include "common/base/text.h"

void json_put_key(struct text *out, const char *key);
/* Invalid UTF-8 becomes U+FFFD, so that strict parsers take the line. */
void json_put_quoted(struct text *out, const char *string);

void json_put_string(struct text *out, const char *key, const char *string);
void json_put_int(struct text *out, const char *key, int64_t value);
void json_put_u64(struct text *out, const char *key, uint64_t value);
void json_put_bool(struct text *out, const char *key, bool value);
void json_put_fixed(struct text *out, const char *key, double value, int decimals);
/* @raw is JSON already, or its opening bracket. */
void json_put_raw(struct text *out, const char *key, const char *raw);

#endif
