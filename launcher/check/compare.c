#include "launcher/check/compare.h"

#include <math.h>
#include <stdlib.h>

#include "launcher/base/memory.h"
#include "launcher/output/units.h"

#define ERRORS_LEAST 3.0	/* standard errors that a change must exceed */
#define EFFECT_LEAST_NS 250.0	/* for each launch */
#define EFFECT_LEAST_SHARE 0.01 /* of all kernel time */

const char *const change_names[] = {
	"same", "slower", "faster", "new", "gone", "count", "unknown"
};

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
			launches_read(is_new ? &kernel->new : &kernel->old, &row);
			*(is_new ? &kernel->new_sizes : &kernel->old_sizes) =
				json_get(&row, "sizes");
		}
	}
	text_free(&name);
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
	const struct estimate *estimate = &kernel->estimate;
	double effect_ns = fabs(estimate->at_new_speed_ns - estimate->at_old_speed_ns);

	kernel->ratio = estimate->at_new_speed_ns / estimate->at_old_speed_ns;
	if (effect_ns < EFFECT_LEAST_NS * (double)kernel->new.count ||
	    effect_ns < EFFECT_LEAST_SHARE * all_ns)
		return CHANGE_NONE;
	return direction_of(kernel->ratio, sqrt(estimate->variance) / estimate->at_old_speed_ns,
			    threshold);
}

static void judge_kernel(struct comparison *comparison, struct kernel_change *kernel,
			 double threshold)
{
	if (kernel->estimate.at_old_speed_ns > 0) {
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
	double variance = 0, launch_count = 0, real_old_ns = 0, real_new_ns = 0;
	enum change change;

	for (size_t i = 0; i < comparison->kernels.count; i++) {
		struct kernel_change *kernel = table_at(&comparison->kernels, i);

		kernel->estimate = launches_compare(kernel->old, kernel->old_sizes, kernel->new,
						    kernel->new_sizes);
		comparison->old_ns += kernel->estimate.old_ns;
		comparison->new_ns += kernel->estimate.new_ns;
		variance += kernel->estimate.variance;
		real_old_ns += (double)kernel->old.total_ns;
		real_new_ns += (double)kernel->new.total_ns;
		launch_count += (double)MIN(kernel->old.count, kernel->new.count);
	}
	comparison->real_ratio = real_old_ns > 0 ? real_new_ns / real_old_ns : 1;
	if (comparison->old_ns <= 0 || comparison->new_ns <= 0 ||
	    fabs(comparison->new_ns - comparison->old_ns) < EFFECT_LEAST_NS * launch_count)
		return;
	change = direction_of(comparison->new_ns / comparison->old_ns,
			      sqrt(variance) / fmax(comparison->old_ns, comparison->new_ns),
			      threshold);
	/* What outliers hide, and what only leaving them out shows, are both too doubtful. */
	if (change == direction_of(comparison->real_ratio, 0, threshold))
		comparison->total_change = change;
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

/* Whether either run lacks the total @key, and so shows zeros that are no measurements. */
static bool note_lack(struct text *obstacle, const struct profile *old, const struct profile *new,
		      const char *key, const char *deed)
{
	bool old_lacks = profile_lacks(old, NULL, key), new_lacks = profile_lacks(new, NULL, key);

	if (old_lacks || new_lacks)
		text_printf(obstacle,
			    "kernels were not %s in %s run; record it with a plain pass, as in "
			    "--passes=Trace,SassMetrics, and keep them in --events",
			    deed,
			    !old_lacks	? "the new"
			    : new_lacks ? "either"
					: "the old");
	return old_lacks || new_lacks;
}

void compare(struct comparison *comparison, const struct profile *old, const struct profile *new,
	     double threshold)
{
	*comparison = (struct comparison){ .kernels.value_size = sizeof(struct kernel_change) };
	if (!note_lack(&comparison->obstacle, old, new, "kernels", "traced")) {
		note_lack(&comparison->obstacle, old, new, "kernel_ns", "timed");
		read_sides(&comparison->kernels, old, false);
		read_sides(&comparison->kernels, new, true);
	}
	comparison->changed =
		must(calloc(comparison->kernels.count + 1, sizeof(*comparison->changed)));
	judge_total(comparison, threshold);
	if (comparison->obstacle.length)
		comparison->total_change = CHANGE_UNKNOWN;
	for (size_t i = 0; i < comparison->kernels.count; i++)
		judge_kernel(comparison, table_at(&comparison->kernels, i), threshold);
	qsort(comparison->changed, comparison->changed_count, sizeof(*comparison->changed),
	      compare_changes);
	compare_gpus(&comparison->gpu_warning, old, new);
	profile_put_distortion(&comparison->distortion, "the old times", old);
	profile_put_distortion(
		&comparison->distortion,
		comparison->distortion.length ? ", and the new ones" : "the new times", new);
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
	text_free(&comparison->obstacle);
	text_free(&comparison->gpu_warning);
	text_free(&comparison->distortion);
}
