#include "inject/writer/host_work.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "inject/writer/batch.h"
#include "inject/writer/dictionary.h"
#include "inject/writer/graph_ranges.h"
#include "inject/writer/launches.h"
#include "inject/writer/log.h"
#include "inject/writer/markers.h"
#include "inject/writer/ranges.h"
#include "inject/writer/stacks.h"
#include "inject/writer/writer.h"

#define CLOCK_STEP_NS (200 * NS_PER_US)
#define CLOCK_STEP_TOLD_NS (100 * NS_PER_MS)
#define CLOCK_PAIR_TRIES 3

static int64_t epoch_offset_ns;

int64_t host_work_epoch_ns(int64_t mono_ns)
{
	return mono_ns + epoch_offset_ns;
}

/* Both clocks are slewed alike, so the offset changes only when someone sets the time. */
static void follow_clock_steps(void)
{
	int64_t best_gap_ns = INT64_MAX, offset_ns = 0, step_ns;

	for (int i = 0; i < CLOCK_PAIR_TRIES; i++) {
		int64_t before_ns = clock_mono_ns();
		int64_t epoch_ns = clock_epoch_ns();
		int64_t gap_ns = clock_mono_ns() - before_ns;

		if (gap_ns < best_gap_ns) {
			best_gap_ns = gap_ns;
			offset_ns = epoch_ns - before_ns - gap_ns / 2;
		}
	}
	step_ns = offset_ns - epoch_offset_ns;
	if (epoch_offset_ns && log_is_open() && llabs(step_ns) > CLOCK_STEP_TOLD_NS + best_gap_ns)
		writer_report(
			"the system's clock was set %s by %.1f s, so times across that moment "
			"are off by as much; run again, or have the clock slewed instead",
			step_ns > 0 ? "on" : "back", (double)llabs(step_ns) / NS_PER_S);
	if (llabs(step_ns) > CLOCK_STEP_NS + best_gap_ns)
		epoch_offset_ns = offset_ns;
}

static void take_launch(struct journal_source *source, const struct note *note)
{
	launches_add(&(struct launch){
		.time_ns = host_work_epoch_ns(note->mono_ns),
		.correlation = note->value,
		.range_id = ranges_current(source),
		.thread_id = source->thread_id,
		.stack_id = stacks_id((void *const *)note->body, note_body_size(note)),
	});
}

static void take_sync(struct journal_source *source, const struct note *note)
{
	const struct sync_note *sync = (const struct sync_note *)note->body;
	const int64_t row[SYNC_COLUMN_COUNT] = {
		[SYNC_TIME] = host_work_epoch_ns(sync->start_mono_ns),
		[SYNC_DURATION] = note->mono_ns - sync->start_mono_ns,
		[SYNC_TYPE] = sync->type,
		[SYNC_STREAM] = sync->stream,
		[SYNC_EVENT] = sync->event,
		[SYNC_CONTEXT] = sync->context,
		[SYNC_CORRELATION] = note->value,
		[SYNC_STACK] = stacks_id(sync->frames, note_body_size(note) - sizeof(*sync)),
		[SYNC_THREAD] = source->thread_id,
	};

	batch_add(BATCH_SYNC, row);
}

static void take_call(struct journal_source *source, const struct note *note)
{
	const struct call_note *call = (const struct call_note *)note->body;
	const int64_t row[API_COLUMN_COUNT] = {
		[API_TIME] = host_work_epoch_ns(call->start_mono_ns),
		[API_DURATION] = note->mono_ns - call->start_mono_ns,
		[API_CORRELATION] = note->value,
		[API_NAME] = dictionary_name_id(MAP_API, call->name),
		[API_THREAD] = source->thread_id,
		[API_RESULT] = call->result,
	};

	batch_add(BATCH_API, row);
}

static void take_recording(struct journal_source *source, const struct note *note)
{
	markers_set_recording(note->value, note->mono_ns);
}

static void take_note(struct journal_source *source, const struct note *note)
{
	static void (*const takers[NOTE_KIND_COUNT])(struct journal_source * source,
						     const struct note *note) = {
		[NOTE_PUSH] = ranges_push,
		[NOTE_POP] = ranges_pop,
		[NOTE_START] = ranges_start,
		[NOTE_END] = ranges_end,
		[NOTE_MARK] = ranges_mark,
		[NOTE_THREAD_NAME] = ranges_name_thread,
		[NOTE_LAUNCH] = take_launch,
		[NOTE_SYNC] = take_sync,
		[NOTE_CALL] = take_call,
		[NOTE_SCOPE_BEGIN] = ranges_begin_scope,
		[NOTE_SCOPE_END] = ranges_end_scope,
		[NOTE_RECORDING] = take_recording,
		[NOTE_GRAPH] = graph_ranges_take_graph,
		[NOTE_GRAPH_NODE] = graph_ranges_take_node,
	};

	takers[note->kind](source, note);
}

void host_work_drain(int64_t until_mono_ns)
{
	static const struct journal_reader reader = { take_note, ranges_thread_ended };

	follow_clock_steps();
	journal_drain(&reader, until_mono_ns);
	log_count_loss(LOSS_HOST_EVENTS, journal_take_dropped());
}
