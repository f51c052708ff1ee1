/* Fills the model from the reader. */
#include "common/format/busy.h"
#include "launcher/base/memory.h"
#include "launcher/model/names.h"
#include "launcher/read/reader.h"

#define MEMORY_ALLOCATED 1

struct loading {
	struct model *model;
	struct process *process;
	struct session_names names;
	struct busy busy[DEVICE_COUNT_MAX];
	uint64_t bad_time_count;
	bool is_ours;
};

/* False, with the fault counted, for a time that cannot be right. */
static bool count_span(struct loading *loading, struct tally *tally, int64_t start_ns,
		       int64_t duration_ns, int64_t bytes)
{
	if (start_ns <= 0 || duration_ns < 0 || duration_ns > INT64_MAX - start_ns) {
		loading->bad_time_count++;
		return false;
	}
	tally_add(tally, tally_timed((uint64_t)duration_ns, (uint64_t)bytes));
	return true;
}

static bool count_on_device(struct loading *loading, struct tally *tally, int64_t device,
			    int64_t start_ns, int64_t duration_ns, int64_t bytes)
{
	if (!count_span(loading, tally, start_ns, duration_ns, bytes))
		return false;
	if ((uint64_t)device < DEVICE_COUNT_MAX)
		busy_add(&loading->busy[device], start_ns, start_ns + duration_ns);
	return true;
}

static void take_kernel(struct loading *loading, const int64_t *row)
{
	struct tally launch = tally_timed((uint64_t)row[KERNEL_DURATION], 0);
	struct kernel_stats *kernel;

	if (!count_on_device(loading, &loading->process->figures.kernels, row[KERNEL_DEVICE],
			     row[KERNEL_TIME], row[KERNEL_DURATION], 0))
		return;
	kernel = names_kernel(&loading->names, row[KERNEL_NAME]);
	tally_add(&kernel->tally, launch);
	durations_add(&kernel->durations, launch.total_ns);
	names_count_shape(&loading->names, kernel, row);
	names_count_in_range(&loading->names, row[KERNEL_RANGE], launch);
}

static void take_untimed(struct loading *loading, const int64_t *row)
{
	struct kernel_stats *kernel = names_kernel(&loading->names, row[UNTIMED_NAME]);

	if (row[UNTIMED_FATE] != FATE_FINISHED) {
		kernel->unfinished_count++;
		loading->model->unfinished_kernel_count++;
		return;
	}
	tally_add(&kernel->tally, TALLY_UNTIMED);
	tally_add(&loading->process->figures.kernels, TALLY_UNTIMED);
	names_count_in_range(&loading->names, row[UNTIMED_RANGE], TALLY_UNTIMED);
}

static void take_copy(struct loading *loading, const int64_t *row)
{
	count_on_device(loading, &loading->process->figures.copies[copy_kind_of(row[COPY_KIND])],
			row[COPY_DEVICE], row[COPY_TIME], row[COPY_DURATION], row[COPY_BYTES]);
}

static void take_memset(struct loading *loading, const int64_t *row)
{
	count_on_device(loading, &loading->process->figures.memsets, row[MEMSET_DEVICE],
			row[MEMSET_TIME], row[MEMSET_DURATION], row[MEMSET_BYTES]);
}

static void take_sync(struct loading *loading, const int64_t *row)
{
	count_span(loading, &loading->model->syncs, row[SYNC_TIME], row[SYNC_DURATION], 0);
}

static void take_memory(struct loading *loading, const int64_t *row)
{
	if (row[MEMORY_OPERATION] == MEMORY_ALLOCATED)
		tally_add(&loading->model->allocations,
			  tally_timed(0, (uint64_t)row[MEMORY_BYTES]));
}

static void take_marker(struct loading *loading, const int64_t *row)
{
	struct range_stats *range = names_marker(&loading->names, row[MARKER_NAME]);

	if (range)
		count_span(loading, &range->on_host, row[MARKER_TIME], row[MARKER_DURATION], 0);
}

static void take_call(struct loading *loading, const int64_t *row)
{
	count_span(loading, &loading->model->api_calls, row[API_TIME], row[API_DURATION], 0);
}

static void take_row(void *context, enum batch_type type, const int64_t *row)
{
	static void (*const takers[BATCH_TYPE_COUNT])(struct loading * loading,
						      const int64_t *row) = {
		[BATCH_KERNEL] = take_kernel, [BATCH_UNTIMED] = take_untimed,
		[BATCH_COPY] = take_copy,     [BATCH_MEMSET] = take_memset,
		[BATCH_SYNC] = take_sync,     [BATCH_MEMORY] = take_memory,
		[BATCH_MARKER] = take_marker, [BATCH_API] = take_call,
	};

	if (takers[type])
		takers[type](context, row);
}

static int64_t member(const struct json_object *record, const char *key)
{
	return json_int(json_get(record, key));
}

static int64_t duration_of(const struct json_object *record)
{
	return (int64_t)((uint64_t)member(record, "end_ns") - (uint64_t)member(record, "start_ns"));
}

static void count_event(struct loading *loading, struct tally *tally,
			const struct json_object *record)
{
	count_on_device(loading, tally, member(record, "device_id"), member(record, "start_ns"),
			duration_of(record), member(record, "bytes"));
}

static void take_memset_event(struct loading *loading, const struct json_object *record)
{
	count_event(loading, &loading->process->figures.memsets, record);
}

static void take_graph_event(struct loading *loading, const struct json_object *record)
{
	count_event(loading, &loading->process->figures.graphs, record);
}

static void take_marker_event(struct loading *loading, const struct json_object *record)
{
	count_span(loading, &names_range_of(&loading->names, record)->on_host,
		   member(record, "start_ns"), duration_of(record), 0);
}

static void take_dictionaries(struct loading *loading, const struct json_object *record)
{
	names_update(&loading->names, record);
}

static void take_job_start(struct loading *loading, const struct json_object *record)
{
	struct text names = { 0 }, name = { 0 };
	struct json_object device;

	loading->is_ours = json_present(json_get(record, "gputrace_format"));
	json_for_each(walk, json_get(record, "gpu_static_devices")) {
		json_object_parse(&device, walk.value);
		if (!strstr(text_string(&names), json_string(json_get(&device, "name"), &name)))
			text_printf(&names, "%s%s", names.length ? ", " : "", text_string(&name));
	}
	string_copy(loading->process->gpu_names, sizeof(loading->process->gpu_names),
		    text_string(&names));
	text_free(&names);
	text_free(&name);
}

/* GPUFlight's way to say that it dropped kernels, or guessed their times. Ours have an outcome. */
static void take_capabilities(struct loading *loading, const struct json_object *record)
{
	struct json_object feature;

	json_for_each(walk, json_get(record, "capabilities")) {
		json_object_parse(&feature, walk.value);
		if (!loading->is_ours && json_is(json_get(&feature, "feature"), "kernel_events") &&
		    (json_is(json_get(&feature, "status"), "partial") ||
		     json_is(json_get(&feature, "status"), "fallback")))
			model_add_problem(loading->model, loading->process,
					  "GPUFlight says that it dropped some kernels or "
					  "estimated their times");
	}
}

static void take_record(void *context, struct json type, const struct json_object *record)
{
	static const struct {
		const char *type;
		void (*take)(struct loading *loading, const struct json_object *record);
	} takers[] = {
		{ "nvtx_marker_event", take_marker_event },
		{ "memset_event", take_memset_event },
		{ "graph_launch_event", take_graph_event },
		{ "dictionary_update", take_dictionaries },
		{ "job_start", take_job_start },
		{ "capture_capabilities", take_capabilities },
	};

	for (size_t i = 0; i < ARRAY_SIZE(takers); i++) {
		if (json_is(type, takers[i].type))
			takers[i].take(context, record);
	}
}

static void take_problem(void *context, const char *problem)
{
	struct loading *loading = context;

	model_add_problem(loading->model, loading->process, problem);
}

static void finish_process(struct loading *loading)
{
	struct figures *figures = &loading->process->figures;
	char problem[128];

	for (int device = 0; device < DEVICE_COUNT_MAX; device++) {
		figures->devices[device].busy_ns = busy_total_ns(&loading->busy[device]);
		figures->devices[device].extent_ns = busy_extent_ns(&loading->busy[device]);
		busy_free(&loading->busy[device]);
	}
	model_add_figures(loading->model, figures);
	if (loading->names.kernel_name_lost)
		take_problem(loading, "the names of some kernels are missing from the log");
	if (loading->bad_time_count) {
		snprintf(problem, sizeof(problem),
			 "%lu event%s had no valid time, and stayed out of all figures",
			 (unsigned long)loading->bad_time_count, plural(loading->bad_time_count));
		take_problem(loading, problem);
	}
	names_finish(&loading->names);
}

void model_read_logs(struct model *model, const struct session_list *list)
{
	model_begin(model, list);
	if (list->unreadable_count)
		must_insert(&model->problems, "some sessions in this folder may belong to the run, "
					      "but this user may not read them");
	for (size_t i = 0; i < list->count; i++) {
		struct loading loading = { .model = model, .process = &model->processes[i] };
		const struct reader_sink sink = { &loading, take_row, take_record, take_problem };
		struct session_state state;

		names_init(&loading.names, model);
		reader_read_session(list->sessions[i].path, &sink, &state);
		loading.process->outcome = state.outcome;
		loading.process->running = state.running;
		finish_process(&loading);
	}
}
