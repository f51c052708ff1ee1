#include <stdlib.h>

#include "common/format/json_write.h"
#include "launcher/base/memory.h"
#include "launcher/output/formats.h"

#define REPORT_SCHEMA 1

static void put_totals(struct text *out, const struct model *model)
{
	const struct figures *figures = &model->figures;
	struct tally copies = figures_all_copies(figures);

	json_put_raw(out, "totals", "{");
	json_put_u64(out, "kernels", figures->kernels.count);
	json_put_u64(out, "kernel_ns", figures->kernels.total_ns);
	json_put_u64(out, "untimed_kernels", figures->kernels.untimed);
	json_put_u64(out, "unfinished_kernels", model->unfinished_kernel_count);
	json_put_u64(out, "copies", copies.count);
	json_put_u64(out, "copy_bytes", copies.bytes);
	json_put_u64(out, "copy_ns", copies.total_ns);
	json_put_u64(out, "memsets", figures->memsets.count);
	json_put_u64(out, "memset_bytes", figures->memsets.bytes);
	json_put_u64(out, "graph_replays", figures->graphs.count);
	json_put_u64(out, "graph_replay_ns", figures->graphs.total_ns);
	json_put_u64(out, "syncs", model->syncs.count);
	json_put_u64(out, "sync_ns", model->syncs.total_ns);
	json_put_u64(out, "allocations", model->allocations.count);
	json_put_u64(out, "allocated_bytes", model->allocations.bytes);
	json_put_u64(out, "api_calls", model->api_calls.count);
	text_put(out, "}");
}

static void put_shape(struct text *out, const struct launch_shape *shape)
{
	if (!shape->grid[0])
		return;
	json_put_string(out, "grid", shape->grid);
	json_put_string(out, "block", shape->block);
	json_put_int(out, "registers", shape->registers);
	json_put_int(out, "shared_bytes", shape->shared_bytes);
	json_put_int(out, "local_bytes", shape->local_bytes);
	json_put_string(out, "limiter", shape->limiter);
	if (shape->occupancy > 0)
		json_put_fixed(out, "occupancy", shape->occupancy, 6);
}

static void put_kernel(struct text *out, const struct tally *tally)
{
	const struct kernel_stats *kernel = (const struct kernel_stats *)tally;

	json_put_u64(out, "count", tally->count);
	json_put_u64(out, "total_ns", tally->total_ns);
	json_put_u64(out, "mean_ns", tally_mean_ns(tally));
	json_put_u64(out, "p50_ns", durations_percentile(&kernel->durations, 50));
	json_put_u64(out, "p99_ns", durations_percentile(&kernel->durations, 99));
	json_put_u64(out, "untimed", tally->untimed);
	json_put_u64(out, "unfinished", kernel->unfinished_count);
	put_shape(out, &kernel->shape);
}

static void put_range(struct text *out, const struct tally *tally)
{
	const struct range_stats *range = (const struct range_stats *)tally;

	json_put_u64(out, "count", range->on_host.count);
	json_put_u64(out, "host_ns", range->on_host.total_ns);
	json_put_u64(out, "kernels", range->kernels.count);
	json_put_u64(out, "kernel_ns", range->kernels.total_ns);
}

/* A name can be in a dictionary while its rows are in a window that is missing. */
static bool kernel_has_rows(const struct tally *tally)
{
	return tally->count || ((const struct kernel_stats *)tally)->unfinished_count;
}

static void put_ranked(struct text *out, const char *key, const struct table *table,
		       void (*put)(struct text *out, const struct tally *tally),
		       bool (*wanted)(const struct tally *tally))
{
	const struct tally **ranked = must(tallies_ranked(table));

	json_put_raw(out, key, "[");
	for (size_t i = 0; ranked[i]; i++) {
		if (wanted && !wanted(ranked[i]))
			continue;
		json_put_raw(out, NULL, "{");
		json_put_string(out, "name", table_key(table, ranked[i]));
		put(out, ranked[i]);
		text_put(out, "}");
	}
	text_put(out, "]");
	free(ranked);
}

static void put_copies(struct text *out, const struct figures *figures)
{
	json_put_raw(out, "copies", "[");
	for (int kind = 0; kind < COPY_KIND_COUNT; kind++) {
		if (!figures->copies[kind].count)
			continue;
		json_put_raw(out, NULL, "{");
		json_put_string(out, "direction", copy_kind_names[kind]);
		tally_write(out, &figures->copies[kind]);
		text_put(out, "}");
	}
	text_put(out, "]");
}

static void put_process(struct text *out, const struct process *process)
{
	const struct origin *origin = &process->origin;

	json_put_raw(out, NULL, "{");
	json_put_string(out, "session_id", origin->session_id);
	json_put_int(out, "pid", origin->pid);
	json_put_int(out, "start_ns", origin->start_ns);
	json_put_string(out, "ending", process_ending(process));
	json_put_string(out, "app", origin->app);
	json_put_string(out, "host", origin->hostname);
	if (origin->parent_pid)
		json_put_int(out, "parent_pid", origin->parent_pid);
	if (origin->rank != RANK_NONE)
		json_put_int(out, "rank", origin->rank);
	json_put_u64(out, "kernels", process->figures.kernels.count);
	json_put_u64(out, "kernel_ns", process->figures.kernels.total_ns);
	figures_write_devices(out, &process->figures);
	if (process->outcome.gpu_fault[0])
		json_put_string(out, "gpu_fault", process->outcome.gpu_fault);
	outcome_write_suspects(out, &process->outcome);
	text_put(out, "}");
}

void format_json(struct page *page, const struct model *model)
{
	struct text *out = &page->text;

	text_put(out, "{");
	json_put_int(out, "schema", REPORT_SCHEMA);
	json_put_string(out, "run_id", model->processes[0].origin.run_id);
	json_put_bool(out, "complete", !model->problems.count);
	json_put_raw(out, "problems", "[");
	for (size_t i = 0; i < model->problems.count; i++)
		json_put_string(out, NULL,
				table_key(&model->problems, table_at(&model->problems, i)));
	text_put(out, "]");
	put_totals(out, model);
	put_ranked(out, "kernels", &model->kernels, put_kernel, kernel_has_rows);
	put_copies(out, &model->figures);
	put_ranked(out, "ranges", &model->ranges, put_range, NULL);
	json_put_raw(out, "processes", "[");
	for (size_t i = 0; i < model->process_count; i++)
		put_process(out, &model->processes[i]);
	text_put(out, "]}\n");
}
