/* How the launches of one kernel differ between two runs, and how sure that is. */
#ifndef LAUNCHER_CHECK_LAUNCHES_H
#define LAUNCHER_CHECK_LAUNCHES_H

#include "common/format/json_read.h"

#define DECILE_COUNT 9

struct launches {
	uint64_t count;
	uint64_t total_ns;
	double deciles_ns[DECILE_COUNT]; /* all 0 if they are unknown */
};

/* All without outliers. */
struct estimate {
	double old_ns;
	double new_ns;
	/* Of the new run's launches that have a counterpart in the old; 0 if none has. */
	double at_old_speed_ns;
	double at_new_speed_ns;
	double variance; /* of the difference between those two */
};

/* From a row of a JSON report, or one of its sizes. */
void launches_read(struct launches *launches, const struct json_object *row);
/* Size by size, where the two have sizes in common, since a larger grid is no slowdown. */
struct estimate launches_compare(struct launches old, struct json old_sizes, struct launches new,
				 struct json new_sizes);

static inline uint64_t launches_mean_ns(const struct launches *launches)
{
	return launches->total_ns / MAX(launches->count, 1);
}

static inline uint64_t launches_median_ns(const struct launches *launches)
{
	return (uint64_t)launches->deciles_ns[DECILE_COUNT / 2];
}

#endif
