#include "inject/writer/writer.h"

#include <stdarg.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/demangle.h"
#include "common/base/message.h"
#include "inject/cuda/devices.h"
#include "inject/host/descriptors.h"
#include "inject/host/journal.h"
#include "inject/writer/batch.h"
#include "inject/writer/device_work.h"
#include "inject/writer/host_work.h"
#include "inject/writer/lifecycle.h"
#include "inject/writer/log.h"
#include "inject/writer/ranges.h"

#define SYNC_EVERY_NS (100 * NS_PER_MS)
#define OPEN_POLL_NS (10 * NS_PER_MS)
#define OPEN_LATEST_NS (2 * NS_PER_S)
#define CHECKPOINT_HOLDS_NS NS_PER_S
#define STALL_NS (3 * NS_PER_S)
#define COMMAND_LATEST_NS (60 * NS_PER_S)
#define SAMPLES_WAITING_MAX 64
#define ENDING_CODE_BITS 8

/* Other threads touch only the atomic members. */
static struct {
	const struct settings *settings;
	struct writer_source source;
	int64_t start_ns;
	bool open;
	int64_t synced_mono_ns;
	int64_t checkpoint_mono_ns;
	int ending_written;

	struct parcel *_Atomic inbox;	/* newest first */
	struct parcel *_Atomic samples; /* apart, because job_start wants one before any data */
	atomic_int samples_waiting;
	_Atomic uint64_t lost[LOSS_COUNT];
	const char *_Atomic gpu_fault;
	atomic_int ending; /* enum writer_ending, then the code's bits */
	atomic_int command;
	atomic_bool flushed;
	atomic_bool sync_wanted;
	atomic_bool held_up;
	_Atomic uint64_t progress;
	struct bell work;
	struct bell done;
} writer;

static void push(struct parcel *_Atomic *list, struct parcel *parcel)
{
	parcel->next = *list;
	while (!atomic_compare_exchange_weak(list, &parcel->next, parcel))
		continue;
}

static struct parcel *take_oldest_first(struct parcel *_Atomic *list)
{
	struct parcel *oldest = NULL;

	for (struct parcel *parcel = atomic_exchange(list, NULL), *next; parcel; parcel = next) {
		next = parcel->next;
		parcel->next = oldest;
		oldest = parcel;
	}
	return oldest;
}

void writer_submit(struct parcel *parcel)
{
	push(&writer.inbox, parcel);
	bell_ring(&writer.work);
}

struct sample_parcel {
	struct parcel parcel;
	struct system_sample sample;
};

static void unpack_sample(struct parcel *parcel)
{
	lifecycle_take_sample(&((struct sample_parcel *)parcel)->sample);
	writer.samples_waiting--;
	free(parcel);
}

void writer_submit_sample(const struct system_sample *sample)
{
	struct sample_parcel *parcel =
		writer.samples_waiting < SAMPLES_WAITING_MAX ? malloc(sizeof(*parcel)) : NULL;

	if (!parcel)
		return;
	*parcel = (struct sample_parcel){ .parcel.unpack = unpack_sample, .sample = *sample };
	writer.samples_waiting++;
	push(&writer.samples, &parcel->parcel);
}

struct report_parcel {
	struct parcel parcel;
	char words[OUTCOME_NOTE_SIZE];
};

static void unpack_report(struct parcel *parcel)
{
	log_note(((struct report_parcel *)parcel)->words);
	free(parcel);
}

void writer_report(const char *format, ...)
{
	struct report_parcel *parcel = malloc(sizeof(*parcel));
	va_list arguments;

	if (!parcel)
		return;
	parcel->parcel.unpack = unpack_report;
	va_start(arguments, format);
	vsnprintf(parcel->words, sizeof(parcel->words), format, arguments);
	va_end(arguments);
	message_error("%s", parcel->words);
	writer_submit(&parcel->parcel);
}

void writer_count_loss(enum loss loss, uint64_t count)
{
	writer.lost[loss] += count;
}

void writer_note_gpu_fault(const char *name)
{
	writer.gpu_fault = name;
}

void writer_note_held_up(bool held_up)
{
	writer.held_up = held_up;
}

void writer_sync_soon(void)
{
	writer.sync_wanted = true;
	bell_ring(&writer.work);
}

void writer_announce(enum writer_ending ending, int code)
{
	writer.ending = (int)ending << ENDING_CODE_BITS | (code & ((1 << ENDING_CODE_BITS) - 1));
	writer_sync_soon();
}

bool writer_run(enum writer_command command, bool flushed)
{
	int64_t latest_ns = clock_mono_ns() + COMMAND_LATEST_NS;
	uint32_t done_count = bell_count(&writer.done) + 1;
	uint64_t progress;

	writer.flushed = flushed;
	writer.command = command;
	bell_ring(&writer.work);
	/* A slow disk gets its time; a writer that waits for the dying thread's lock does not. */
	do {
		progress = writer.progress;
		if (bell_await(&writer.done, done_count, clock_mono_ns() + STALL_NS))
			return true;
	} while (progress != writer.progress && clock_mono_ns() < latest_ns);
	return false;
}

static void note_ending(int ending)
{
	struct outcome *outcome = &log_totals.outcome;
	int code = ending & ((1 << ENDING_CODE_BITS) - 1);
	struct text words = { 0 };

	switch ((enum writer_ending)(ending >> ENDING_CODE_BITS)) {
	case WRITER_EXIT:
		process_describe_exit(&words, code);
		break;
	case WRITER_SIGNAL:
		process_describe_signal(&words, code);
		break;
	case WRITER_EXEC:
		text_put(&words, OUTCOME_ENDING_EXEC);
		break;
	case WRITER_RUNNING:
		break;
	}
	string_copy(outcome->ending, sizeof(outcome->ending), text_string(&words));
	text_free(&words);
	outcome->flushed = false;
	writer.ending_written = ending;
	writer.checkpoint_mono_ns = 0;
	log_touch_totals();
}

/* Takes in what other threads have said about the session. */
static void update_outcome(void)
{
	struct outcome *outcome = &log_totals.outcome;
	const char *gpu_fault = writer.gpu_fault;
	int ending = writer.ending_written;

	/* The process has outlived a checkpoint, so what looked like its ending was none. */
	if (writer.checkpoint_mono_ns &&
	    clock_mono_ns() - writer.checkpoint_mono_ns > CHECKPOINT_HOLDS_NS)
		atomic_compare_exchange_strong(&writer.ending, &ending, WRITER_RUNNING);
	ending = writer.ending;
	if (ending != writer.ending_written)
		note_ending(ending);
	if (gpu_fault && !outcome->gpu_fault[0]) {
		string_copy(outcome->gpu_fault, sizeof(outcome->gpu_fault), gpu_fault);
		log_touch_totals();
	}
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
		log_count_loss(loss, atomic_exchange(&writer.lost[loss], 0));
}

/* What a sudden death would lose now. */
static void update_risk(bool behind)
{
	struct outcome *outcome = &log_totals.outcome;
	int64_t risk_ms = behind ? 0 : writer.source.risk_ms;
	bool held_up = writer.held_up;

	if (outcome->risk_ms != risk_ms || outcome->held_up != held_up)
		log_touch_totals();
	outcome->risk_ms = risk_ms;
	outcome->held_up = held_up;
}

/* @behind: parcels from before the last sync still wait. */
static void sync_log(bool behind)
{
	writer.sync_wanted = false;
	writer.synced_mono_ns = clock_mono_ns();
	batch_flush_all();
	log_sync();
	update_outcome();
	update_risk(behind);
	device_work_settle();
	log_save_totals();
}

static bool sync_is_overdue(void)
{
	return clock_mono_ns() - writer.synced_mono_ns >= SYNC_EVERY_NS;
}

static void unpack_all(struct parcel *parcel)
{
	int64_t taken_mono_ns = clock_mono_ns();

	for (struct parcel *next; parcel; parcel = next) {
		next = parcel->next;
		parcel->unpack(parcel);
		writer.progress++;
		if (writer.open && sync_is_overdue())
			sync_log(clock_mono_ns() - taken_mono_ns > SYNC_EVERY_NS);
	}
}

static void claim_session(int64_t start_ns)
{
	log_totals.outcome.risk_ms = writer.source.risk_ms;
	lifecycle_claim(writer.settings, start_ns);
}

static void open_session(void)
{
	lifecycle_open(writer.source.cupti_version);
	writer.open = true;
	writer.ending_written = WRITER_RUNNING;
	sync_log(false);
}

/* job_start describes the devices, which the driver names only once cuInit() has returned. */
static bool should_open(void)
{
	bool sample_due = writer.settings->events & EVENT_SYSTEM && !lifecycle_has_sample();

	if (writer.command || writer.ending || clock_epoch_ns() - writer.start_ns > OPEN_LATEST_NS)
		return true;
	return writer.inbox || (devices_list() && !sample_due);
}

static void run_command(enum writer_command command)
{
	if (command == WRITER_CATCH_UP)
		return;
	writer.checkpoint_mono_ns = 0;
	update_outcome();
	log_totals.outcome.flushed = writer.flushed;
	log_touch_totals();
	if (command == WRITER_CHECKPOINT) {
		writer.checkpoint_mono_ns = clock_mono_ns();
		ranges_write_open();
		sync_log(false);
		return;
	}
	lifecycle_close();
	writer.open = false;
	if (command == WRITER_NEXT_SESSION) {
		claim_session(clock_epoch_ns());
		open_session();
	}
}

/* Returns false once the last session is closed. */
static bool work_once(void)
{
	/* Each is read before what must be complete by then: command, parcels, journal. */
	enum writer_command command = atomic_exchange(&writer.command, 0);
	bool sync_wanted = writer.sync_wanted;
	struct parcel *parcels = take_oldest_first(&writer.inbox);

	host_work_drain();
	writer.progress++;
	unpack_all(parcels);
	if (command) {
		run_command(command);
		bell_ring(&writer.done);
	} else if (sync_wanted || sync_is_overdue()) {
		sync_log(false);
	}
	return writer.open;
}

static void writer_main(void)
{
	descriptors_go_private();
	claim_session(writer.start_ns);
	for (;;) {
		uint32_t seen = bell_count(&writer.work);

		unpack_all(take_oldest_first(&writer.samples));
		if (!writer.open && should_open())
			open_session();
		if (writer.open && !work_once())
			return;
		bell_wait(&writer.work, seen,
			  writer.open ? writer.synced_mono_ns + SYNC_EVERY_NS
				      : clock_mono_ns() + OPEN_POLL_NS);
	}
}

bool writer_start(const struct settings *settings, struct writer_source source)
{
	writer.settings = settings;
	writer.source = source;
	writer.start_ns = clock_epoch_ns();
	log_prepare();
	descriptors_prepare();
	/* Now, because a thread that crashes in a library's constructor holds the loader's lock. */
	demangle_available();
	journal_attach(&writer.work);
	return thread_start("gputrace-write", writer_main);
}
