#include "common/base/table.h"

#include <stdalign.h>
#include <stdlib.h>

#include "common/base/array.h"

/* The value comes first in @bytes, padded, then the key. */
struct table_entry {
	uint64_t hash;
	size_t key_size;
	alignas(max_align_t) char bytes[];
};

static uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	__uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15U;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t count, uint64_t seed)
{
	const unsigned char *at = bytes;
	uint64_t hash = seed + count;
	uint64_t word = 0;

	for (; count >= sizeof(word); count -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = hash_mix(hash, word) + seed;
	}
	for (word = 1; count; count--)
		word = word << 8 | *at++;
	return hash_mix(hash, word);
}

static uint64_t key_hash(const void *key, size_t key_size)
{
	return hash_bytes(key, key_size, 0x2545f4914f6cdd1dU);
}

static size_t key_offset(const struct table *table)
{
	return (table->value_size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
}

static struct table_entry **slot_of(const struct table *table, uint64_t hash, const void *key,
				    size_t key_size)
{
	for (size_t i = hash;; i++) {
		struct table_entry **slot = &table->slots[i & (table->slot_count - 1)];
		const struct table_entry *entry = *slot;

		if (!entry || (entry->hash == hash && entry->key_size == key_size &&
			       memcmp(entry->bytes + key_offset(table), key, key_size) == 0))
			return slot;
	}
}

static bool make_room(struct table *table)
{
	size_t slot_count = MAX(table->slot_count * 2, (size_t)16);
	struct table_entry **slots;

	if (!ARRAY_RESERVE(table->entries, table->entry_capacity, table->count + 1))
		return false;
	if (table->count * 2 < table->slot_count)
		return true;
	slots = calloc(slot_count, sizeof(*slots));
	if (!slots)
		return false;
	for (size_t i = 0; i < table->count; i++) {
		size_t at = table->entries[i]->hash & (slot_count - 1);

		while (slots[at])
			at = (at + 1) & (slot_count - 1);
		slots[at] = table->entries[i];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = slot_count;
	return true;
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	struct table_entry *entry;

	if (!table->count)
		return NULL;
	entry = *slot_of(table, key_hash(key, key_size), key, key_size);
	return entry ? entry->bytes : NULL;
}

void *table_insert(struct table *table, const void *key, size_t key_size, bool *added)
{
	void *value = table_find(table, key, key_size);
	struct table_entry *entry;

	if (added)
		*added = !value;
	if (value)
		return value;
	if (!make_room(table))
		return NULL;
	entry = calloc(1, sizeof(*entry) + key_offset(table) + key_size + 1);
	if (!entry)
		return NULL;
	entry->hash = key_hash(key, key_size);
	entry->key_size = key_size;
	memcpy(entry->bytes + key_offset(table), key, key_size);
	*slot_of(table, entry->hash, key, key_size) = entry;
	table->entries[table->count++] = entry;
	table->key_bytes += key_size;
	return entry->bytes;
}

void *table_at(const struct table *table, size_t index)
{
	return table->entries[index]->bytes;
}

const void *table_key(const struct table *table, const void *value)
{
	return (const char *)value + key_offset(table);
}

void table_clear(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->entries[i]);
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .value_size = table->value_size };
}
