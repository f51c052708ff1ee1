/* `trace diff`. */
#include <unistd.h>

#include "common/base/message.h"
#include "launcher/base/destination.h"
#include "launcher/base/quantity.h"
#include "launcher/check/changes.h"
#include "launcher/check/compare.h"
#include "launcher/output/escape.h"
#include "launcher/output/formats.h"

enum {
	OPTION_OUTPUT,
	OPTION_THRESHOLD,
	OPTION_FULL_NAMES,
	OPTION_FORMAT,
};

static const struct option options[] = {
	[OPTION_OUTPUT] = { "output", 'o', "FILE", NULL, "write to FILE, not to standard output" },
	[OPTION_THRESHOLD] = { "threshold", 0, "PERCENT", NULL,
			       "the least change in a time or a count to show (default: 5%)" },
	[OPTION_FULL_NAMES] = { "full-names", 0, NULL, NULL, "do not shorten names" },
	[OPTION_FORMAT] = { "format", 0, "text|json|csv|markdown", NULL,
			    "how to write it (default: by FILE's ending, or text)" },
	FILTER_OPTIONS,
	{ 0 },
};

static const struct column columns[] = {
	{ "name", "kernel", UNIT_KERNEL, 0 },
	{ "change", "change", UNIT_WORD, 0 },
	{ "slowdown", "each", UNIT_CHANGE, 0 },
	{ "old_p50_ns", "old p50", UNIT_NS, 0 },
	{ "new_p50_ns", "new p50", UNIT_NS, 0 },
	{ "old_count", "old count", UNIT_COUNT, 0 },
	{ "new_count", "new count", UNIT_COUNT, 0 },
	{ "old_total_ns", "old total", UNIT_NS, COLUMN_SPARE | COLUMN_ALWAYS },
	{ "new_total_ns", "new total", UNIT_NS, COLUMN_SPARE | COLUMN_ALWAYS },
	{ 0 },
};

/* Blank for launches that were counted but not timed. */
static void put_total_time(struct sheet *sheet, const struct launches *launches)
{
	sheet_number_if(sheet, launches->total_ns || !launches->count, launches->total_ns);
}

void comparison_fill_sheet(struct sheet *sheet, const struct comparison *comparison)
{
	sheet_init(sheet, "kernels", "Kernels that changed", columns, SIZE_MAX);
	for (size_t i = 0; i < comparison->changed_count; i++) {
		const struct kernel_change *kernel = comparison->changed[i];

		sheet_text(sheet, kernel->name);
		sheet_text(sheet, change_names[kernel->change]);
		sheet_share(sheet, kernel->ratio - 1, kernel->ratio > 0);
		sheet_number_if(sheet, kernel->old.total_ns, launches_median_ns(&kernel->old));
		sheet_number_if(sheet, kernel->new.total_ns, launches_median_ns(&kernel->new));
		sheet_number(sheet, kernel->old.count);
		sheet_number(sheet, kernel->new.count);
		put_total_time(sheet, &kernel->old);
		put_total_time(sheet, &kernel->new);
	}
}

void comparison_put_overview(struct text *out, const struct comparison *comparison)
{
	if (comparison->obstacle.length) {
		text_printf(out, "Times cannot be compared, because %.*s.",
			    (int)comparison->obstacle.length, comparison->obstacle.data);
		return;
	}
	text_printf(out, "%zu of %zu kernel%s changed. All together: ", comparison->changed_count,
		    comparison->kernels.count, plural(comparison->kernels.count));
	comparison_put_total(out, comparison);
	text_put(out, ".");
	if (comparison->distortion.length)
		text_printf(out, " But %.*s.", (int)comparison->distortion.length,
			    comparison->distortion.data);
}

struct difference {
	struct comparison comparison;
	struct sheet sheets[1 + CHANGE_TABLE_COUNT]; /* the first is of the kernels' times */
};

static void write_text(struct page *page, const struct difference *difference)
{
	struct text overview = { 0 };

	comparison_put_overview(&overview, &difference->comparison);
	page_put_wrapped(page, "", text_string(&overview));
	for (size_t i = 0; i < ARRAY_SIZE(difference->sheets); i++)
		sheet_write_text(page, &difference->sheets[i]);
	text_free(&overview);
}

static void write_markdown(struct page *page, const struct difference *difference)
{
	struct text overview = { 0 };

	comparison_put_overview(&overview, &difference->comparison);
	escape_markdown(&page->text, text_string(&overview));
	text_put(&page->text, "\n");
	for (size_t i = 0; i < ARRAY_SIZE(difference->sheets); i++)
		sheet_write_markdown(page, &difference->sheets[i]);
	text_free(&overview);
}

static void write_csv(struct page *page, const struct difference *difference)
{
	const struct text *obstacle = &difference->comparison.obstacle,
			  *distortion = &difference->comparison.distortion;

	/* The format has no place to say so. */
	if (obstacle->length)
		message_error("%.*s", (int)obstacle->length, obstacle->data);
	if (distortion->length)
		message_error("%.*s", (int)distortion->length, distortion->data);
	sheet_write_csv(&page->text, difference->sheets);
}

static void write_json(struct page *page, const struct difference *difference)
{
	const struct comparison *comparison = &difference->comparison;
	struct text *out = &page->text;

	text_put(out, "{");
	json_put_int(out, "schema", REPORT_SCHEMA);
	json_put_string(out, "change", change_names[comparison->total_change]);
	text_printf(out, ",\"old_ns\":%.0f,\"new_ns\":%.0f", comparison->old_ns,
		    comparison->new_ns);
	if (comparison->obstacle.length)
		json_put_string(out, "why_unknown", comparison->obstacle.data);
	json_put_bool(out, "gpus_differ", comparison->gpu_warning.length);
	json_put_bool(out, "distorted", comparison->distortion.length);
	for (size_t i = 0; i < ARRAY_SIZE(difference->sheets); i++)
		sheet_write_json(out, &difference->sheets[i]);
	text_put(out, "}\n");
}

static const struct format {
	struct choice choice;
	void (*write)(struct page *page, const struct difference *difference);
} formats[] = {
	{ { "text", ".txt" }, write_text },
	{ { "json", ".json" }, write_json },
	{ { "csv", ".csv" }, write_csv },
	{ { "markdown", ".md" }, write_markdown },
};

static bool load(struct profile *profile, const struct invocation *invocation, const char *path)
{
	struct text problems = { 0 };

	if (profile_load(profile, invocation, path, NULL) != RUN_FOUND)
		return false;
	if (profile_put_problems(&problems, profile))
		message_error("%s is incomplete: %s", path, text_string(&problems));
	text_free(&problems);
	return true;
}

static bool show(const struct profile profiles[2], double threshold, const struct format *format,
		 const struct invocation *invocation)
{
	const char *file = invocation->values[OPTION_OUTPUT];
	struct page page = page_for(file ? -1 : STDOUT_FILENO);
	struct difference difference;
	struct comparison *comparison = &difference.comparison;
	bool written;

	page.full_names = invocation->values[OPTION_FULL_NAMES];
	compare(comparison, &profiles[0], &profiles[1], threshold);
	if (comparison->gpu_warning.length)
		message_error("%s", text_string(&comparison->gpu_warning));
	comparison_fill_sheet(difference.sheets, comparison);
	for (size_t i = 0; i < CHANGE_TABLE_COUNT; i++)
		change_tables[i](&difference.sheets[1 + i], &profiles[0], &profiles[1], threshold);
	format->write(&page, &difference);
	written = destination_save(file, &page.text);
	for (size_t i = 0; i < ARRAY_SIZE(difference.sheets); i++)
		sheet_free(&difference.sheets[i]);
	comparison_free(comparison);
	text_free(&page.text);
	return written;
}

static int run_diff(const struct invocation *invocation)
{
	const struct format *format =
		INVOCATION_CHOICE(invocation, "format", invocation->values[OPTION_OUTPUT], formats);
	const char *typed = invocation->values[OPTION_THRESHOLD];
	struct profile profiles[2] = { 0 };
	uint64_t threshold = SHARE_WHOLE * COMPARE_USUAL_THRESHOLD;
	bool shown;

	if (!format)
		return STATUS_USAGE;
	if (invocation->operand_count != 2)
		return command_usage_error(invocation->command,
					   "name two runs or JSON reports, the old one first");
	if (typed && !quantity_parse(typed, DIMENSION_SHARE, &threshold))
		return command_reject_value(invocation, "threshold",
					    quantity_expected(DIMENSION_SHARE));
	shown = load(&profiles[0], invocation, invocation->operands[0]) &&
		load(&profiles[1], invocation, invocation->operands[1]) &&
		show(profiles, (double)threshold / SHARE_WHOLE, format, invocation);
	profile_free(&profiles[0]);
	profile_free(&profiles[1]);
	return shown ? STATUS_OK : STATUS_USAGE;
}

const struct command diff_command = {
	.name = "diff",
	.usage = "trace diff OLD NEW [OPTIONS]",
	.summary = "Show how the kernels of two runs differ",
	.options = options,
	.operands_max = 2,
	.run = run_diff,
};
