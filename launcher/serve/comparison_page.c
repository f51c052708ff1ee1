/* What `trace diff` says of two runs, as a page. */
#include <stdlib.h>
#include <unistd.h>

#include "launcher/base/memory.h"
#include "launcher/check/changes.h"
#include "launcher/check/compare.h"
#include "launcher/output/escape.h"
#include "launcher/serve/cache.h"
#include "launcher/serve/frame.h"
#include "launcher/serve/pages.h"
#include "launcher/viewer/html.h"

#define REPORT_BYTES_MAX (32 * MIB)
#define ROWS_MAX 5000

enum {
	OLD,
	NEW,
	SIDE_COUNT
};

static const char *const side_names[SIDE_COUNT] = { "old", "new" };

struct side {
	struct text title;
	struct text subtitle; /* markup */
	struct profile profile;
};

static const struct total {
	const char *key;
	const char *heading;
	struct figure (*show)(uint64_t value);
} totals[] = {
	{ "kernel_ns", "kernel time", units_time },
	{ "kernels", "kernels", units_count },
	{ "copies", "copies", units_count },
	{ "copy_bytes", "copied", units_bytes },
};

static bool load(struct side *side, struct request *request, const struct selection *selection)
{
	const struct extent *parts;
	struct profile *profile = &side->profile;
	struct cached cached;

	if (!cache_get(&cached, request, selection))
		return false;
	parts = cached.digest.head.parts;
	digest_put(&side->title, &cached.digest, parts[DIGEST_TITLE]);
	digest_put(&side->subtitle, &cached.digest, parts[DIGEST_SUBTITLE]);
	if (parts[DIGEST_REPORT].bytes <= REPORT_BYTES_MAX)
		digest_put(&profile->json, &cached.digest, parts[DIGEST_REPORT]);
	close(cached.digest.fd);
	return profile_parse(profile) ||
	       request_refuse(request, HTTP_TOO_LARGE, "too_large",
			      "a report of over %s is not compared here; use 'trace diff'",
			      units_bytes(REPORT_BYTES_MAX).text);
}

static void put_figures(struct text *out, const struct side *side, const struct side *old)
{
	text_put(out, "<dl class=\"figures\">");
	for (const struct total *total = totals; total < &totals[ARRAY_SIZE(totals)]; total++) {
		int64_t value = json_int(json_get(&side->profile.totals, total->key));
		int64_t before = json_int(json_get(&old->profile.totals, total->key));
		bool is_known = !profile_lacks(&side->profile, NULL, total->key);

		text_printf(out, "<div><dt>%s<dd>%s", total->heading,
			    is_known ? total->show((uint64_t)value).text : "not recorded");
		if (is_known && !profile_lacks(&old->profile, NULL, total->key) && before &&
		    before != value)
			text_printf(out, " <small>%+.1f%%</small>",
				    100 * ((double)value / (double)before - 1));
		text_put(out, "</div>");
	}
	text_put(out, "</dl>");
}

static void put_side(struct text *out, struct side *sides, size_t index)
{
	struct side *side = &sides[index];
	struct text problems = { 0 };

	text_printf(out, "<section><h2><span class=\"tag\">%s</span> <a id=\"%s\">",
		    side_names[index], side_names[index]);
	escape_markup(out, text_string(&side->title));
	text_put(out, "</a></h2>");
	text_printf(out, "<p class=\"hint\">%s</p>", text_string(&side->subtitle));
	text_put(&problems, "Incomplete: ");
	if (profile_put_problems(&problems, &side->profile))
		html_put_element(out, "p class=\"trouble\"", text_string(&problems));
	put_figures(out, side, &sides[OLD]);
	text_put(out, "</section>\n");
	text_free(&problems);
}

/* Of @row_count rows, @sheet need hold no more than are shown. Frees it. */
static void put_table(struct page *page, struct sheet *sheet, size_t row_count)
{
	struct sheet shown = *sheet;

	shown.cell_count = MIN(row_count, (size_t)ROWS_MAX) * shown.column_count;
	if (row_count > ROWS_MAX)
		snprintf(strchr(shown.title, '\0'), sizeof(shown.title) - strlen(shown.title),
			 ": the first %d of %zu", ROWS_MAX, row_count);
	if (row_count)
		html_put_sheet(page, &shown);
	sheet_free(sheet);
}

static void put_changes(struct page *page, const struct side *sides)
{
	struct sheet sheet;

	for (size_t i = 0; i < CHANGE_TABLE_COUNT; i++) {
		change_tables[i](&sheet, &sides[OLD].profile, &sides[NEW].profile,
				 COMPARE_USUAL_THRESHOLD);
		put_table(page, &sheet, sheet_row_count(&sheet));
	}
}

/* @title is NULL for the table's own. */
static void put_kernels(struct page *page, struct comparison shown, const char *key,
			const char *title)
{
	size_t count = shown.changed_count;
	struct sheet sheet;

	shown.changed_count = MIN(count, (size_t)ROWS_MAX);
	comparison_fill_sheet(&sheet, &shown);
	sheet.key = key;
	if (title)
		string_copy(sheet.title, sizeof(sheet.title), title);
	put_table(page, &sheet, count);
}

static void put_unchanged(struct page *page, struct comparison others)
{
	others.changed = must(calloc(others.kernels.count + 1, sizeof(*others.changed)));
	others.changed_count = 0;
	for (size_t i = 0; i < others.kernels.count; i++) {
		struct kernel_change *kernel = table_at(&others.kernels, i);

		if (kernel->change == CHANGE_NONE)
			others.changed[others.changed_count++] = kernel;
	}
	put_kernels(page, others, "unchanged", "Kernels that did not change beyond noise");
	free(others.changed);
}

static void put_page(struct page *page, struct side *sides)
{
	static const char *const verdicts[] = {
		[CHANGE_NONE] = "Kernel time is about the same",
		[CHANGE_SLOWER] = "The new run's kernels take longer",
		[CHANGE_FASTER] = "The new run's kernels take less time",
		[CHANGE_UNKNOWN] = "Kernel times cannot be compared"
	};
	struct text *out = &page->text, overview = { 0 };
	struct comparison comparison;

	compare(&comparison, &sides[OLD].profile, &sides[NEW].profile, COMPARE_USUAL_THRESHOLD);
	comparison_put_overview(&overview, &comparison);
	frame_open(out, "comparison", "Comparison");
	text_printf(out,
		    "<header><div class=\"bar\"><h1>%s</h1><a id=\"swap\" class=\"button\">Swap "
		    "old and new</a></div>",
		    comparison.shared_count || comparison.obstacle.length
			    ? verdicts[comparison.total_change]
			    : "The runs have no timed kernel in common");
	html_put_element(out, "p", text_string(&overview));
	if (comparison.gpu_warning.length)
		html_put_element(out, "p class=\"trouble\"", text_string(&comparison.gpu_warning));
	text_put(out, "</header>\n<main>\n");
	put_side(out, sides, OLD);
	put_side(out, sides, NEW);
	put_kernels(page, comparison, "kernels", NULL);
	put_changes(page, sides);
	put_unchanged(page, comparison);
	text_put(out, "</main>\n");
	frame_close(out);
	text_free(&overview);
	comparison_free(&comparison);
}

void pages_comparison(struct request *request)
{
	struct selection selections[SIDE_COUNT] = { 0 };
	struct side sides[SIDE_COUNT] = { 0 };
	struct page page = { 0 };

	if (runs_select(&selections[OLD], request, side_names[OLD]) &&
	    runs_select(&selections[NEW], request, side_names[NEW]) &&
	    load(&sides[OLD], request, &selections[OLD]) &&
	    load(&sides[NEW], request, &selections[NEW])) {
		put_page(&page, sides);
		*request_answer(request, HTTP_OK, TYPE_HTML) = page.text;
	}
	for (size_t i = 0; i < SIDE_COUNT; i++) {
		text_free(&selections[i].paths);
		text_free(&sides[i].title);
		text_free(&sides[i].subtitle);
		profile_free(&sides[i].profile);
	}
}
