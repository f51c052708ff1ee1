#include "inject/writer/capabilities.h"

#include "common/base/clock.h"
#include "common/format/json_write.h"
#include "inject/writer/batch.h"
#include "inject/writer/log.h"
#include "inject/writer/markers.h"

struct feature {
	const char *name;
	const char *mode;
	bool requested;
	uint64_t count;
	const char *partial_reason; /* set when only some records have the feature */
};

static void put_status(struct text *line, const char *status, const char *reason,
		       const char *message)
{
	json_put_string(line, "status", status);
	json_put_string(line, "reason_code", reason);
	json_put_string(line, "message", message);
}

static void put_feature(struct text *line, const struct feature *feature)
{
	json_put_raw(line, NULL, "{");
	json_put_string(line, "feature", feature->name);
	json_put_bool(line, "requested", feature->requested);
	json_put_string(line, "mode", feature->requested ? feature->mode : "disabled");
	if (!feature->requested)
		put_status(line, "not_requested", "not_selected", "Not asked for.");
	else if (feature->partial_reason)
		put_status(line, "partial", feature->partial_reason,
			   "Recorded for some events only.");
	else if (feature->count)
		put_status(line, "collected", "", "Recorded.");
	else
		put_status(line, "enabled_no_data", "enabled_but_no_records",
			   "Asked for, but none occurred.");
	text_put(line, "}");
}

void capabilities_write(void)
{
	const struct figures *figures = &log_totals.figures;
	uint64_t kernel_count = figures->kernels.count;
	unsigned events = log_settings->events;
	bool kernels = events & EVENT_KERNEL;
	const struct feature features[] = {
		{ "kernel_events", "cupti_activity", kernels, kernel_count,
		  batch_row_count(BATCH_UNTIMED) ? "invalid_timestamps_dropped" : NULL },
		{ "kernel_names", "cupti_activity_name", kernels, kernel_count, NULL },
		{ "kernel_details", "cupti_activity_details", kernels, kernel_count,
		  kernel_count > log_settings->detail_count ? "disabled_by_option" : NULL },
		{ "memcpy_activity", "cupti_memcpy_activity", events & (EVENT_COPY | EVENT_MEMSET),
		  figures_all_copies(figures).count + figures->memsets.count, NULL },
		{ "sync_activity", "cupti_synchronization", events & EVENT_SYNC,
		  batch_row_count(BATCH_SYNC), NULL },
		{ "nvtx_markers", "cupti_marker_activity", events & EVENT_NVTX, markers_count(),
		  NULL },
		{ "graph_activity", "cupti_graph_trace", log_settings->whole_graphs,
		  figures->graphs.count, NULL },
		{ .name = "cubin_disassembly" },
		{ .name = "sass_metrics" },
		{ .name = "pc_sampling" },
		{ .name = "pm_sampling" },
		{ .name = "range_counters" },
		{ .name = "kernel_replay_counters" },
		{ .name = "source_correlation" },
		{ "memory_activity", "cupti_memory", events & EVENT_MEMORY,
		  batch_row_count(BATCH_MEMORY), NULL },
		{ .name = "external_correlation" },
	};
	struct text line = { 0 };

	log_begin_record(&line, 1, "capture_capabilities");
	json_put_int(&line, "ts_ns", clock_epoch_ns());
	json_put_string(&line, "requested_engine", ENGINE_NAME);
	json_put_string(&line, "selected_engine", ENGINE_NAME);
	json_put_raw(&line, "capabilities", "[");
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		put_feature(&line, &features[i]);
	text_put(&line, "]");
	log_end_record(&line);
	log_write_always(CHANNEL_ALL, &line);
	text_free(&line);
}
