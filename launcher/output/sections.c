#include "launcher/output/sections.h"

#include <stdlib.h>
#include <sys/ioctl.h>

#include "launcher/base/memory.h"
#include "launcher/output/shorten.h"
#include "launcher/output/units.h"

#define WIDTH_LEAST 80
#define WIDTH_MOST 200
#define SUSPECT_NAME_WIDTH 160

struct page page_for(int fd)
{
	struct winsize terminal = { 0 };

	ioctl(fd, TIOCGWINSZ, &terminal);
	return (struct page){ .width = MIN(MAX(terminal.ws_col, WIDTH_LEAST), WIDTH_MOST) };
}

void page_put_wrapped(struct page *page, const char *lead, const char *words)
{
	size_t indent = strlen(lead), column = indent;
	struct text safe = { 0 };

	text_put_printable(&safe, words);
	text_put(&page->text, lead);
	for (const char *at = text_string(&safe); *at;) {
		size_t length = strcspn(at, " ");

		if (column > indent && column + 1 + length > page->width) {
			text_printf(&page->text, "\n%*s", (int)indent, "");
			column = indent;
		} else if (column > indent) {
			text_put(&page->text, " ");
			column++;
		}
		text_add(&page->text, at, length);
		column += length;
		at += length + (at[length] == ' ');
	}
	text_put(&page->text, "\n");
	text_free(&safe);
}

void section_counts(struct page *page, const struct model *model)
{
	const struct figures *figures = &model->figures;
	uint64_t copy_count = figures_all_copies(figures).count;

	text_printf(&page->text, "%s kernel%s, %s cop%s", units_count(figures->kernels.count).text,
		    plural(figures->kernels.count), units_count(copy_count).text,
		    copy_count == 1 ? "y" : "ies");
	if (figures->graphs.count)
		text_printf(&page->text, ", %s graph replay%s",
			    units_count(figures->graphs.count).text, plural(figures->graphs.count));
	if (model->process_count > 1)
		text_printf(&page->text, " in %zu processes", model->process_count);
}

static void put_device_times(struct page *page, const struct figures *figures, const char *indent)
{
	for (int device = 0; device < DEVICE_COUNT_MAX; device++) {
		const struct device_time *time = &figures->devices[device];

		if (time->extent_ns)
			text_printf(
				&page->text,
				"%sGPU %d busy %s: %s of the %s from its first to its last work\n",
				indent, device, units_share(time->busy_ns, time->extent_ns).text,
				units_time(time->busy_ns).text, units_time(time->extent_ns).text);
	}
}

static void put_process_row(struct page *page, const struct process *process)
{
	struct device_time all = { 0 };
	struct text label = { 0 };

	for (int device = 0; device < DEVICE_COUNT_MAX; device++) {
		all.busy_ns += process->figures.devices[device].busy_ns;
		all.extent_ns += process->figures.devices[device].extent_ns;
	}
	process_put_label(&label, process);
	text_printf(&label, " on %s, %s", process->origin.hostname, process_ending(process));
	text_printf(&page->text, "%11s %9s %9s  ", units_count(process->figures.kernels.count).text,
		    units_time(process->figures.kernels.total_ns).text,
		    units_share(all.busy_ns, all.extent_ns).text);
	shorten_text(&page->text, text_string(&label), page->width);
	text_put(&page->text, "\n");
	text_free(&label);
}

void section_processes(struct page *page, const struct model *model, size_t rows_max)
{
	if (model->process_count == 1) {
		put_device_times(page, &model->processes[0].figures, "  ");
		return;
	}
	text_printf(&page->text, "\n%11s %9s %9s  process\n", "kernels", "total", "GPU busy");
	for (size_t i = 0; i < MIN(model->process_count, rows_max); i++)
		put_process_row(page, &model->processes[i]);
	if (model->process_count > rows_max)
		text_printf(&page->text, "%33sand %zu more\n", "", model->process_count - rows_max);
}

static struct figure time_if_known(const struct tally *tally, uint64_t ns)
{
	return tally->count > tally->untimed ? units_time(ns) : (struct figure){ "-" };
}

static void put_kernel_row(struct page *page, const struct model *model,
			   const struct kernel_stats *kernel, const char *const *names,
			   bool percentiles)
{
	const struct tally *tally = &kernel->tally;
	size_t start = page->text.length;

	text_printf(&page->text, "%11s %9s %9s", units_count(tally->count).text,
		    time_if_known(tally, tally->total_ns).text,
		    time_if_known(tally, tally_mean_ns(tally)).text);
	if (percentiles)
		text_printf(
			&page->text, " %9s",
			time_if_known(tally, durations_percentile(&kernel->durations, 99)).text);
	text_printf(&page->text, " %6s  ",
		    units_share(tally->total_ns, model->figures.kernels.total_ns).text);
	shorten_kernel(&page->text, table_key(&model->kernels, kernel), names,
		       page->width - MIN(page->text.length - start, page->width));
	text_put(&page->text, "\n");
}

void section_kernels(struct page *page, const struct model *model, size_t rows_max,
		     bool percentiles)
{
	const struct tally **ranked = must(tallies_ranked(&model->kernels));
	struct tally rest = model->figures.kernels;
	const char **names = must(calloc(rows_max + 1, sizeof(*names)));

	for (size_t i = 0; ranked[i] && i < rows_max; i++)
		names[i] = table_key(&model->kernels, ranked[i]);
	if (rest.count)
		text_printf(&page->text, "\n%11s %9s %9s%s %6s  kernel\n", "count", "total", "mean",
			    percentiles ? "       p99" : "", "share");
	for (size_t i = 0; ranked[i] && i < rows_max; i++) {
		if (!ranked[i]->count)
			continue;
		put_kernel_row(page, model, (const struct kernel_stats *)ranked[i], names,
			       percentiles);
		rest.count -= ranked[i]->count;
		rest.total_ns -= ranked[i]->total_ns;
	}
	if (rest.count)
		text_printf(&page->text, "%11s %9s %*s %6s  all others\n",
			    units_count(rest.count).text, units_time(rest.total_ns).text,
			    percentiles ? 19 : 9, "",
			    units_share(rest.total_ns, model->figures.kernels.total_ns).text);
	free(names);
	free(ranked);
}

static void put_transfer_row(struct page *page, const struct tally *tally, const char *name)
{
	if (tally->count)
		text_printf(&page->text, "%11s %9s %9s %10s  %s\n", units_count(tally->count).text,
			    units_time(tally->total_ns).text, units_bytes(tally->bytes).text,
			    units_rate(tally->bytes, tally->total_ns).text, name);
}

void section_transfers(struct page *page, const struct model *model)
{
	const struct figures *figures = &model->figures;

	if (figures_all_copies(figures).count || figures->memsets.count)
		text_printf(&page->text, "\n%11s %9s %9s %10s  copy\n", "count", "total", "size",
			    "rate");
	for (int kind = 0; kind < COPY_KIND_COUNT; kind++)
		put_transfer_row(page, &figures->copies[kind], copy_kind_names[kind]);
	put_transfer_row(page, &figures->memsets, "memset");
}

static void describe_suspect(struct text *out, const struct suspect *suspect)
{
	shorten_kernel(out, suspect->kernel, NULL, SUSPECT_NAME_WIDTH);
	text_printf(out, " on GPU %ld, stream %ld", (long)suspect->device, (long)suspect->stream);
	if (suspect->range[0])
		text_printf(out, ", in range \"%s\"", suspect->range);
	if (suspect->others)
		text_printf(out,
			    ", or one of the %ld launched after it; run again with --fault-safe to "
			    "tell which",
			    (long)suspect->others);
}

static void put_suspects(struct page *page, const struct model *model,
			 const struct process *process)
{
	const struct outcome *outcome = &process->outcome;
	struct text words = { 0 };

	if (!outcome->gpu_fault[0] && !outcome->suspect_count)
		return;
	if (model->process_count > 1) {
		process_put_label(&words, process);
		text_put(&words, ": ");
	}
	if (outcome->gpu_fault[0])
		text_printf(&words, "%s%s", outcome->gpu_fault,
			    outcome->suspect_count ? " in " : "");
	for (size_t i = 0; i < outcome->suspect_count; i++) {
		text_put(&words, !i ? "" : outcome->gpu_fault[0] ? "; or in " : "; and ");
		describe_suspect(&words, &outcome->suspects[i]);
	}
	page_put_wrapped(page, outcome->gpu_fault[0] ? "  GPU fault: " : "  Still running: ",
			 text_string(&words));
	text_free(&words);
}

void section_trouble(struct page *page, const struct model *model, size_t problems_max)
{
	const struct table *problems = &model->problems;

	for (size_t i = 0; i < model->process_count; i++)
		put_suspects(page, model, &model->processes[i]);
	for (size_t i = 0; i < MIN(problems->count, problems_max); i++)
		page_put_wrapped(page,
				 "  Incomplete: ", table_key(problems, table_at(problems, i)));
	if (problems->count > problems_max)
		text_printf(&page->text, "  Incomplete: the report lists %zu more reasons\n",
			    problems->count - problems_max);
}
