/*
 * A hash table from byte strings to fixed-size values, in insertion order. Entries never move, so
 * a value's address is good until table_clear(). Set @value_size and zero the rest to make one.
 */
#ifndef COMMON_BASE_TABLE_H
#define COMMON_BASE_TABLE_H

#include "common/base/util.h"

struct table_entry;

struct table {
	size_t value_size;
	size_t count;
	size_t key_bytes;
	struct table_entry **entries;
	size_t entry_capacity;
	struct table_entry **slots;
	size_t slot_count;
};

void *table_find(const struct table *table, const void *key, size_t key_size);
/* Finds the value or adds a zeroed one. NULL when memory runs out. @added may be NULL. */
void *table_insert(struct table *table, const void *key, size_t key_size, bool *added);
void *table_at(const struct table *table, size_t index);
/* The table's copy of a value's key, aligned like malloc's memory and followed by a NUL. */
const void *table_key(const struct table *table, const void *value);
/* Frees every entry. The table can be used again. */
void table_clear(struct table *table);

uint64_t hash_bytes(const void *bytes, size_t count, uint64_t seed);

#endif
