/* Which kernels of two runs differ by more than noise. docs/ci.md gives the method. */
#ifndef LAUNCHER_CHECK_COMPARE_H
#define LAUNCHER_CHECK_COMPARE_H

#include "launcher/check/launches.h"
#include "launcher/check/profile.h"
#include "launcher/output/sheet.h"

#define COMPARE_USUAL_THRESHOLD 0.05

enum change {
	CHANGE_NONE,
	CHANGE_SLOWER,
	CHANGE_FASTER,
	CHANGE_NEW,
	CHANGE_GONE,
	CHANGE_COUNT,	/* launched more or less often, at the same speed */
	CHANGE_UNKNOWN, /* of the total alone: see @obstacle */
};

extern const char *const change_names[];

struct kernel_change {
	const char *name;
	struct launches old, new;
	struct json old_sizes, new_sizes;
	struct estimate estimate;
	double ratio; /* of the time of a launch, new over old; 0 unless both have one */
	enum change change;
};

struct comparison {
	struct table kernels;		/* name -> struct kernel_change */
	struct kernel_change **changed; /* by the time that they gained or lost */
	size_t changed_count;
	size_t shared_count; /* of kernels that have times in both runs */
	/* Of all kernels together, without outliers. */
	double old_ns;
	double new_ns;
	enum change total_change;
	double real_ratio;	 /* of all their time, new over old; 1 if there was none */
	struct text obstacle;	 /* why times cannot be compared; empty if they can */
	struct text gpu_warning; /* empty if the GPUs are alike */
	struct text distortion;	 /* empty if both have true times */
};

/* @threshold: the share by which a time must grow or shrink to have changed. */
void compare(struct comparison *comparison, const struct profile *old, const struct profile *new,
	     double threshold);
void comparison_free(struct comparison *comparison);
/* Appends "from 3.58 ms to 4.30 ms (+20.1%) without outliers". */
void comparison_put_total(struct text *out, const struct comparison *comparison);
/* The sentence and the table of `trace diff`. */
void comparison_put_overview(struct text *out, const struct comparison *comparison);
void comparison_fill_sheet(struct sheet *sheet, const struct comparison *comparison);

#endif
