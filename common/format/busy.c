#include "common/format/busy.h"

#include <stdlib.h>

#include "common/base/array.h"

#define NEWCOMERS_MAX ((size_t)8192)

static uint64_t length_ns(const struct busy_span *span)
{
	return (uint64_t)span->end_ns - (uint64_t)span->start_ns;
}

int busy_compare_starts(const void *left, const void *right)
{
	const struct busy_span *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Adds @span to the merged ones, none of which starts after it. */
static void append(struct busy *busy, struct busy_span span)
{
	struct busy_span *last = busy->merged_count ? &busy->spans[busy->merged_count - 1] : NULL;

	if (!last || span.start_ns > last->end_ns) {
		busy->spans[busy->merged_count++] = span;
		busy->merged_ns += length_ns(&span);
	} else if (span.end_ns > last->end_ns) {
		busy->merged_ns += (uint64_t)span.end_ns - (uint64_t)last->end_ns;
		last->end_ns = span.end_ns;
	}
}

static void merge_newcomers(struct busy *busy)
{
	size_t first_new = busy->merged_count;
	size_t new_count = busy->count - first_new;
	struct busy_span *sorted = new_count ? malloc(new_count * sizeof(*sorted)) : NULL;
	size_t to = busy->count;

	if (!sorted)
		return;
	memcpy(sorted, &busy->spans[first_new], new_count * sizeof(*sorted));
	qsort(sorted, new_count, sizeof(*sorted), busy_compare_starts);
	/* From the back, so that only the merged spans that the newcomers reach are touched. */
	while (new_count) {
		struct busy_span *old =
			busy->merged_count ? &busy->spans[busy->merged_count - 1] : NULL;

		if (old && old->start_ns > sorted[new_count - 1].start_ns) {
			busy->merged_ns -= length_ns(old);
			busy->merged_count--;
			busy->spans[--to] = *old;
		} else {
			busy->spans[--to] = sorted[--new_count];
		}
	}
	for (; to < busy->count; to++)
		append(busy, busy->spans[to]);
	busy->count = busy->merged_count;
	free(sorted);
}

/* Reports the gap after each of the first @count spans. */
static void report_gaps(const struct busy *busy, size_t count)
{
	for (size_t i = 0; busy->on_gap && i < count && i + 1 < busy->merged_count; i++)
		busy->on_gap(busy->context, (struct busy_span){ busy->spans[i].end_ns,
								busy->spans[i + 1].start_ns });
}

static void forget_oldest(struct busy *busy)
{
	size_t kept = BUSY_KEPT_MAX / 2;

	report_gaps(busy, busy->count - kept);

	memmove(busy->spans, &busy->spans[busy->count - kept], kept * sizeof(*busy->spans));
	busy->count = busy->merged_count = kept;
}

void busy_add(struct busy *busy, int64_t start_ns, int64_t end_ns)
{
	struct busy_span span = { start_ns, end_ns };

	if (end_ns < start_ns)
		return;
	if (busy->count - busy->merged_count >= NEWCOMERS_MAX || busy->count >= BUSY_KEPT_MAX) {
		merge_newcomers(busy);
		if (busy->merged_count > BUSY_KEPT_MAX - NEWCOMERS_MAX &&
		    busy->count == busy->merged_count)
			forget_oldest(busy);
	}
	if (!ARRAY_RESERVE(busy->spans, busy->capacity, busy->count + 1))
		return;
	busy->first_ns = busy->count ? MIN(busy->first_ns, start_ns) : start_ns;
	busy->last_ns = busy->count ? MAX(busy->last_ns, end_ns) : end_ns;
	if (busy->count == busy->merged_count &&
	    (!busy->count || start_ns >= busy->spans[busy->count - 1].start_ns)) {
		append(busy, span);
		busy->count = busy->merged_count;
	} else {
		busy->spans[busy->count++] = span;
	}
}

uint64_t busy_extent_ns(const struct busy *busy)
{
	return (uint64_t)busy->last_ns - (uint64_t)busy->first_ns;
}

uint64_t busy_total_ns(struct busy *busy)
{
	merge_newcomers(busy);
	return MIN(busy->merged_ns, busy_extent_ns(busy));
}

void busy_report_last_gaps(struct busy *busy)
{
	merge_newcomers(busy);
	report_gaps(busy, busy->count);
}

void busy_free(struct busy *busy)
{
	free(busy->spans);
	*busy = (struct busy){ 0 };
}
