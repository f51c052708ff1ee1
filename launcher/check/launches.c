#include "launcher/check/launches.h"

#include <math.h>
#include <stdlib.h>

#include "launcher/model/model.h"

/* What one launch is taken to vary by, however alike a few of them look. */
#define JITTER_NS 300.0
#define JITTER_SHARE 0.01
#define MIXED_JITTER_SHARE 0.25 /* for launches of sizes that only one run has */
#define AGREEMENT_FACTOR 4.0

struct size {
	char name[80];
	struct launches launches;
	bool is_paired;
};

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Sorts them. */
static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

void launches_read(struct launches *launches, const struct json_object *row)
{
	size_t count = 0;

	launches->count = (uint64_t)json_int(json_get(row, "count"));
	launches->total_ns = (uint64_t)json_int(json_get(row, "total_ns"));
	json_for_each(walk, json_get(row, "deciles_ns")) {
		if (count < DECILE_COUNT)
			launches->deciles_ns[count++] = fmax((double)json_int(walk.value), 1);
	}
	/* A report that was trimmed to the keys that every version has. */
	for (size_t i = 0; count < DECILE_COUNT && i < DECILE_COUNT; i++)
		launches->deciles_ns[i] = fmax((double)json_int(json_get(row, "p50_ns")), 0);
}

static bool has_deciles(const struct launches *launches)
{
	return launches->count && launches->deciles_ns[0] > 0;
}

/* The time of a launch: the mean of the deciles, or the plain mean if that is less. */
static double typical_ns(const struct launches *launches)
{
	double mean_ns = (double)launches->total_ns / (double)MAX(launches->count, 1), sum_ns = 0;

	for (int i = 0; i < DECILE_COUNT; i++)
		sum_ns += launches->deciles_ns[i];
	return has_deciles(launches) ? fmin(sum_ns / DECILE_COUNT, mean_ns) : mean_ns;
}

static double jitter_of(const struct launches *launches)
{
	double share = has_deciles(launches) ? JITTER_SHARE : MIXED_JITTER_SHARE;

	return (share + JITTER_NS / fmax(typical_ns(launches), 1)) / sqrt((double)launches->count);
}

/*
 * The relative standard error of a median is 0.5 / sqrt(n) over the density there, and a tenth of
 * all launches lie between two deciles. The median spacing is used because launches that do a few
 * different amounts of work have a few wide ones, which are no noise.
 */
static double spread_of(const struct launches *launches)
{
	const double *deciles_ns = launches->deciles_ns;
	double spacings[DECILE_COUNT - 1], spacing;

	for (int i = 0; i < DECILE_COUNT - 1; i++)
		spacings[i] = log(deciles_ns[i + 1] / deciles_ns[i]);
	if (launches->count > DECILE_COUNT)
		spacing = median_of(spacings, DECILE_COUNT - 1);
	else
		spacing = log(deciles_ns[DECILE_COUNT - 1] / deciles_ns[0]) /
			  (double)MAX(2 * (launches->count - 1), 1);
	return 5 * spacing / sqrt((double)launches->count);
}

/* The median ratio of the deciles. Noise would not move them all alike, however spread they are. */
static double ratio_of_deciles(const struct launches *old, const struct launches *new,
			       double *error)
{
	double shifts[DECILE_COUNT], shift, squares = 0;

	for (int i = 0; i < DECILE_COUNT; i++)
		shifts[i] = log(new->deciles_ns[i] / old->deciles_ns[i]);
	shift = median_of(shifts, DECILE_COUNT);
	for (int i = 0; i < DECILE_COUNT; i++)
		squares += pow(shifts[i] - shift, 2);
	*error = hypot(spread_of(old), spread_of(new));
	if (MIN(old->count, new->count) > DECILE_COUNT)
		*error = fmin(*error, AGREEMENT_FACTOR * sqrt(squares / DECILE_COUNT));
	return exp(shift);
}

static void add_pair(struct estimate *estimate, const struct launches *old,
		     const struct launches *new)
{
	double old_each_ns = typical_ns(old), new_each_ns = typical_ns(new), error = 0;
	double count = (double)new->count;

	estimate->old_ns += old_each_ns * (double)old->count;
	if (old->count && new->count && old_each_ns > 0 && new_each_ns > 0) {
		if (has_deciles(old) && has_deciles(new))
			new_each_ns = old_each_ns * ratio_of_deciles(old, new, &error);
		error = fmax(error, hypot(jitter_of(old), jitter_of(new)));
		estimate->at_old_speed_ns += old_each_ns * count;
		estimate->at_new_speed_ns += new_each_ns * count;
		estimate->variance += pow(old_each_ns * count * error, 2);
	}
	estimate->new_ns += new_each_ns * count;
}

static size_t read_sizes(struct size sizes[KERNEL_SIZES_MAX], struct json array)
{
	char grid[40], block[40];
	struct json_object row;
	size_t count = 0;

	json_for_each(walk, array) {
		if (count == KERNEL_SIZES_MAX)
			break;
		json_object_parse(&row, walk.value);
		json_copy(json_get(&row, "grid"), grid, sizeof(grid));
		json_copy(json_get(&row, "block"), block, sizeof(block));
		sizes[count] = (struct size){ 0 };
		snprintf(sizes[count].name, sizeof(sizes[count].name), "%s%s", grid, block);
		launches_read(&sizes[count++].launches, &row);
	}
	return count;
}

static void take_out(struct launches *rest, const struct launches *part)
{
	*rest = (struct launches){ .count = rest->count - MIN(part->count, rest->count),
				   .total_ns =
					   rest->total_ns - MIN(part->total_ns, rest->total_ns) };
}

struct estimate launches_compare(struct launches old, struct json old_sizes, struct launches new,
				 struct json new_sizes)
{
	struct size olds[KERNEL_SIZES_MAX], news[KERNEL_SIZES_MAX];
	size_t old_count = read_sizes(olds, old_sizes), new_count = read_sizes(news, new_sizes);
	struct estimate estimate = { 0 };

	for (struct size *before = olds; before < &olds[old_count]; before++) {
		struct size *after = news;

		while (after < &news[new_count] &&
		       (after->is_paired || strcmp(after->name, before->name) != 0))
			after++;
		if (after == &news[new_count])
			continue;
		after->is_paired = true;
		add_pair(&estimate, &before->launches, &after->launches);
		take_out(&old, &before->launches);
		take_out(&new, &after->launches);
	}
	add_pair(&estimate, &old, &new);
	return estimate;
}
