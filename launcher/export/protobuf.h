/* The protocol buffers wire format, as far as a writer needs it. Each call appends one field. */
#ifndef LAUNCHER_EXPORT_PROTOBUF_H
#define LAUNCHER_EXPORT_PROTOBUF_H

#include "common/base/text.h"

/* A bare number, seven bits to a byte. */
void protobuf_varint(struct text *out, uint64_t value);

void protobuf_number(struct text *out, unsigned field, uint64_t value);
void protobuf_fixed(struct text *out, unsigned field, uint64_t value);
void protobuf_double(struct text *out, unsigned field, double value);
/* Bytes that are not UTF-8, which parsers refuse in a string, become '?'. */
void protobuf_string(struct text *out, unsigned field, const char *string);
/* The fields between these two form a message. Pass the first's result to the second. */
size_t protobuf_open(struct text *out, unsigned field);
void protobuf_close(struct text *out, size_t start);

#endif
