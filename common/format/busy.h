/*
 * How long a device had work, with overlap counted once, in bounded memory. Spans may come in any
 * order. The figure is exact unless a span arrives after BUSY_KEPT_MAX / 2 later, separate ones;
 * such a span is counted whole. A zeroed struct is empty.
 */
#ifndef COMMON_FORMAT_BUSY_H
#define COMMON_FORMAT_BUSY_H

#include "common/base/util.h"

#define BUSY_KEPT_MAX ((size_t)65536)

struct busy_span {
	int64_t start_ns;
	int64_t end_ns;
};

struct busy {
	struct busy_span *spans; /* @merged_count sorted and disjoint ones, then the newcomers */
	size_t merged_count;
	size_t count;
	size_t capacity;
	uint64_t merged_ns; /* of the merged spans, those no longer kept included */
	int64_t first_ns;
	int64_t last_ns;
	/* If set, gets each gap between spans once it is too old to change, oldest first. */
	void (*on_gap)(void *context, struct busy_span gap);
	void *context;
};

void busy_add(struct busy *busy, int64_t start_ns, int64_t end_ns);
uint64_t busy_total_ns(struct busy *busy);
/* From the first start to the last end. */
uint64_t busy_extent_ns(const struct busy *busy);
/* After the last span: gives @on_gap the gaps that it has not had. */
void busy_report_last_gaps(struct busy *busy);
void busy_free(struct busy *busy);
/* For qsort(). */
int busy_compare_starts(const void *left, const void *right);

#endif
