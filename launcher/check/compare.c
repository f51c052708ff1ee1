#include "launcher/check/compare.h"

#include <math.h>
#include <stdlib.h>

#include "launcher/base/memory.h"
#include "launcher/output/units.h"

#define ERRORS_LEAST 3.0	/* standard errors that a change must exceed */
#define EFFECT_LEAST_NS 250.0	/* for each launch */
#define EFFECT_LEAST_SHARE 0.01 /* of all kernel time */
/* What one launch is taken to vary by, however alike a few of them look. */
#define JITTER_NS 300.0
#define JITTER_SHARE 0.01
#define MEDIAN (DECILE_COUNT / 2)

const char *const change_names[] = { "same", "slower", "faster", "new", "gone", "count" };

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

static void read_side(struct kernel_side *side, const struct json_object *row)
{
	size_t count = 0;

	side->count = (uint64_t)json_int(json_get(row, "count"));
	side->total_ns = (uint64_t)json_int(json_get(row, "total_ns"));
	json_for_each(walk, json_get(row, "deciles_ns")) {
		if (count < DECILE_COUNT)
			side->deciles_ns[count++] = fmax((double)json_int(walk.value), 1);
	}
	/* A report that was trimmed to the keys that every version has. */
	for (size_t i = 0; count < DECILE_COUNT && i < DECILE_COUNT; i++)
		side->deciles_ns[i] = fmax((double)json_int(json_get(row, "p50_ns")), 0);
}

static void read_sides(struct table *kernels, const struct profile *profile, bool is_new)
{
	static const char *const arrays[] = { "kernels", "graphs" };
	struct text name = { 0 };
	struct json_object row;

	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		json_for_each(walk, json_get(&profile->report, arrays[i])) {
			struct kernel_change *kernel;

			json_object_parse(&row, walk.value);
			kernel = must_insert(kernels, json_string(json_get(&row, "name"), &name));
			kernel->name = table_key(kernels, kernel);
			read_side(is_new ? &kernel->new : &kernel->old, &row);
		}
	}
	text_free(&name);
}

static bool is_timed(const struct kernel_side *side)
{
	return side->count && side->deciles_ns[MEDIAN] > 0;
}

/* The mean of the deciles: the time of a launch, without the slowest and the fastest. */
static double typical_ns(const struct kernel_side *side)
{
	double sum_ns = 0;

	for (int i = 0; i < DECILE_COUNT; i++)
		sum_ns += side->deciles_ns[i];
	return sum_ns / DECILE_COUNT;
}

/*
 * The relative standard error of a median is 0.5 / sqrt(n) over the density there, and a tenth of
 * all launches lie between two deciles. The median spacing is used because a kernel that is
 * launched in several sizes has a few wide ones, which are no noise.
 */
static double relative_error(const struct kernel_side *side)
{
	const double *deciles_ns = side->deciles_ns;
	double spacings[DECILE_COUNT - 1], spacing;

	if (!is_timed(side))
		return 0;
	for (int i = 0; i < DECILE_COUNT - 1; i++)
		spacings[i] = log(deciles_ns[i + 1] / deciles_ns[i]);
	spacing = side->count > DECILE_COUNT ? median_of(spacings, DECILE_COUNT - 1)
					     : log(deciles_ns[DECILE_COUNT - 1] / deciles_ns[0]) /
						       (double)MAX(side->count - 1, 1) / 2;
	return fmax(5 * spacing, JITTER_SHARE + JITTER_NS / deciles_ns[MEDIAN]) /
	       sqrt((double)side->count);
}

static enum change direction_of(double ratio, double error, double threshold)
{
	if (fabs(log(ratio)) <= ERRORS_LEAST * error)
		return CHANGE_NONE;
	return ratio > 1 + threshold   ? CHANGE_SLOWER
	       : ratio < 1 - threshold ? CHANGE_FASTER
				       : CHANGE_NONE;
}

static enum change judge_speed(struct kernel_change *kernel, double all_ns, double threshold)
{
	double ratios[DECILE_COUNT], effect_ns;

	for (int i = 0; i < DECILE_COUNT; i++)
		ratios[i] = kernel->new.deciles_ns[i] / kernel->old.deciles_ns[i];
	kernel->ratio = median_of(ratios, DECILE_COUNT);
	effect_ns = fabs(kernel->ratio - 1) * typical_ns(&kernel->old);
	if (effect_ns < EFFECT_LEAST_NS ||
	    effect_ns * (double)kernel->new.count < EFFECT_LEAST_SHARE * all_ns)
		return CHANGE_NONE;
	return direction_of(kernel->ratio,
			    hypot(relative_error(&kernel->old), relative_error(&kernel->new)),
			    threshold);
}

static void judge_kernel(struct comparison *comparison, struct kernel_change *kernel,
			 double threshold)
{
	if (is_timed(&kernel->old) && is_timed(&kernel->new)) {
		comparison->shared_count++;
		kernel->change = judge_speed(kernel, comparison->old_ns, threshold);
	}
	if (!kernel->change && kernel->old.count != kernel->new.count)
		kernel->change = !kernel->old.count   ? CHANGE_NEW
				 : !kernel->new.count ? CHANGE_GONE
						      : CHANGE_COUNT;
	if (kernel->change)
		comparison->changed[comparison->changed_count++] = kernel;
}

static void judge_total(struct comparison *comparison, double threshold)
{
	double variance = 0, launch_count = 0;

	for (size_t i = 0; i < comparison->kernels.count; i++) {
		const struct kernel_change *kernel = table_at(&comparison->kernels, i);
		double old_ns = typical_ns(&kernel->old) * (double)kernel->old.count;
		double new_ns = typical_ns(&kernel->new) * (double)kernel->new.count;

		comparison->old_ns += old_ns;
		comparison->new_ns += new_ns;
		launch_count += (double)MIN(kernel->old.count, kernel->new.count);
		variance += pow(old_ns * relative_error(&kernel->old), 2) +
			    pow(new_ns * relative_error(&kernel->new), 2);
	}
	if (comparison->old_ns > 0 && comparison->new_ns > 0 &&
	    fabs(comparison->new_ns - comparison->old_ns) >= EFFECT_LEAST_NS * launch_count)
		comparison->total_change = direction_of(
			comparison->new_ns / comparison->old_ns,
			sqrt(variance) / fmax(comparison->old_ns, comparison->new_ns), threshold);
}

static uint64_t moved_ns(const struct kernel_change *kernel)
{
	return MAX(kernel->old.total_ns, kernel->new.total_ns) -
	       MIN(kernel->old.total_ns, kernel->new.total_ns);
}

static int compare_changes(const void *left, const void *right)
{
	const struct kernel_change *a = *(struct kernel_change *const *)left,
				   *b = *(struct kernel_change *const *)right;

	if (moved_ns(a) != moved_ns(b))
		return moved_ns(a) > moved_ns(b) ? -1 : 1;
	return strcmp(a->name, b->name);
}

static void compare_gpus(struct text *warning, const struct profile *old, const struct profile *new)
{
	struct text old_names = { 0 }, new_names = { 0 };

	json_string(json_get(&old->report, "gpu_names"), &old_names);
	json_string(json_get(&new->report, "gpu_names"), &new_names);
	if (old_names.length && new_names.length &&
	    strcmp(text_string(&old_names), text_string(&new_names)) != 0)
		text_printf(warning,
			    "the GPUs differ, %s before and %s now, so times may differ for that "
			    "reason alone",
			    text_string(&old_names), text_string(&new_names));
	text_free(&old_names);
	text_free(&new_names);
}

void compare(struct comparison *comparison, const struct profile *old, const struct profile *new,
	     double threshold)
{
	*comparison = (struct comparison){ .kernels.value_size = sizeof(struct kernel_change) };
	read_sides(&comparison->kernels, old, false);
	read_sides(&comparison->kernels, new, true);
	comparison->changed =
		must(calloc(comparison->kernels.count + 1, sizeof(*comparison->changed)));
	judge_total(comparison, threshold);
	for (size_t i = 0; i < comparison->kernels.count; i++)
		judge_kernel(comparison, table_at(&comparison->kernels, i), threshold);
	qsort(comparison->changed, comparison->changed_count, sizeof(*comparison->changed),
	      compare_changes);
	compare_gpus(&comparison->gpu_warning, old, new);
}

void comparison_put_total(struct text *out, const struct comparison *comparison)
{
	text_printf(out, "from %s to %s", units_time((uint64_t)fmin(comparison->old_ns, 1e19)).text,
		    units_time((uint64_t)fmin(comparison->new_ns, 1e19)).text);
	if (comparison->old_ns > 0)
		text_printf(out, " (%+.1f%%)", 100 * (comparison->new_ns / comparison->old_ns - 1));
	text_put(out, " without outliers");
}

void comparison_free(struct comparison *comparison)
{
	table_clear(&comparison->kernels);
	free(comparison->changed);
	text_free(&comparison->gpu_warning);
}
