#include <stdlib.h>
#include <time.h>

#include "common/base/clock.h"
#include "launcher/base/memory.h"
#include "launcher/output/formats.h"
#include "launcher/output/shorten.h"
#include "launcher/output/units.h"

#define KERNEL_ROWS 20
#define RANGE_ROWS 12

static void put_heading(struct page *page, const struct model *model)
{
	const struct process *first = &model->processes[0];
	time_t start_s = first->origin.start_ns / NS_PER_S;
	struct text words = { 0 };
	char date[32] = "";
	struct tm local;

	text_put_printable(&page->text,
			   first->origin.app[0] ? first->origin.app : "unknown program");
	text_put(&page->text, ": ");
	section_counts(page, model);
	text_put(&page->text, "\n");
	if (start_s > 0 && localtime_r(&start_s, &local))
		strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S, ", &local);
	text_printf(&words, "%s%s", date, first->gpu_names[0] ? first->gpu_names : "no GPU named");
	if (model->process_count == 1) {
		text_put(&words, ", ");
		process_put_label(&words, first);
		text_printf(&words, " on %s", first->origin.hostname);
		if (first->running || first->outcome.ending[0])
			text_printf(&words, ", %s", process_ending(first));
	}
	page_put_wrapped(page, "  ", text_string(&words));
	text_free(&words);
}

static void put_range_row(struct page *page, const struct table *ranges,
			  const struct range_stats *range)
{
	size_t start = page->text.length;

	text_printf(&page->text, "%11s %9s %9s %9s  ", units_count(range->on_host.count).text,
		    units_time(range->on_host.total_ns).text,
		    range->kernels.count ? units_count(range->kernels.count).text : "-",
		    range->kernels.count ? units_time(range->kernels.total_ns).text : "-");
	shorten_text(&page->text, table_key(ranges, range),
		     page->width - MIN(page->text.length - start, page->width));
	text_put(&page->text, "\n");
}

static void put_ranges(struct page *page, const struct table *ranges)
{
	const struct tally **ranked = must(tallies_ranked(ranges));

	if (ranges->count)
		text_printf(&page->text, "\n%11s %9s %9s %9s  range\n", "count", "on host",
			    "kernels", "on GPU");
	for (size_t i = 0; ranked[i] && i < RANGE_ROWS; i++)
		put_range_row(page, ranges, (const struct range_stats *)ranked[i]);
	if (ranges->count > RANGE_ROWS)
		text_printf(&page->text, "%43sand %zu more\n", "", ranges->count - RANGE_ROWS);
	free(ranked);
}

static void put_timed_row(struct page *page, const struct tally *tally, const char *name)
{
	if (tally->count)
		text_printf(&page->text, "%11s %9s  %s\n", units_count(tally->count).text,
			    units_time(tally->total_ns).text, name);
}

static void put_other_events(struct page *page, const struct model *model)
{
	if (model->figures.graphs.count || model->syncs.count || model->api_calls.count ||
	    model->allocations.count)
		text_printf(&page->text, "\n%11s %9s  other\n", "count", "total");
	put_timed_row(page, &model->figures.graphs, "graph replays");
	put_timed_row(page, &model->syncs, "synchronisations");
	put_timed_row(page, &model->api_calls, "API calls");
	if (model->allocations.count)
		text_printf(&page->text, "%11s %9s  allocations\n",
			    units_count(model->allocations.count).text,
			    units_bytes(model->allocations.bytes).text);
}

void format_text(struct page *page, const struct model *model)
{
	put_heading(page, model);
	section_trouble(page, model, SIZE_MAX);
	section_processes(page, model, SIZE_MAX);
	section_kernels(page, model, KERNEL_ROWS, true);
	section_transfers(page, model);
	put_ranges(page, &model->ranges);
	put_other_events(page, model);
}
