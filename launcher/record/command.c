/* `trace -- COMMAND`. */
#include <errno.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/session/layout.h"
#include "common/setup/job.h"
#include "common/setup/settings.h"
#include "launcher/check/gate.h"
#include "launcher/record/environment.h"
#include "launcher/record/summary.h"
#include "launcher/record/supervise.h"
#include "launcher/store/last_run.h"
#include "launcher/store/sessions.h"

enum {
	OPTION_NAME,
	OPTION_OUTPUT,
	OPTION_QUIET,
	OPTION_VERBOSE
};

static const struct option options[] = {
	[OPTION_NAME] = { "name", 'n', "NAME", ENV_APP,
			  "what to call the run (default: the program's file name)" },
	[OPTION_OUTPUT] = { "output", 'o', "DIR", ENV_OUTPUT,
			    "where sessions go (default: a new folder in ~/.gpufl/traces)" },
	[OPTION_QUIET] = { "quiet", 'q', NULL, NULL, "print errors only, and no summary" },
	[OPTION_VERBOSE] = { "verbose", 'v', NULL, ENV_DEBUG,
			     "say which libraries and folders are used" },
	{ "events", 0, "LIST", ENV_EVENTS,
	  "what to record: kernel, copy, memset, sync, memory, nvtx, system, api (default: all but "
	  "api); +api,-sync adds and removes" },
	{ "graphs", 0, "MODE", ENV_GRAPHS,
	  "kernels times each kernel of a CUDA graph (default); whole records a replay as one "
	  "event, and costs less" },
	{ "stacks", 0, NULL, ENV_STACKS, "record the native call stack of each launch and wait" },
	{ "fault-safe", 0, NULL, ENV_FAULT_SAFE,
	  "keep every time through a GPU fault, and name the kernel at fault; kernels read about "
	  "0.2 us longer" },
	{ "details", 0, "N|all", ENV_DETAILS,
	  "how many kernels, ranges and memsets also get the long record that GPUFlight's tools "
	  "read (default: 100000)" },
	{ "run-id", 0, "ID", ENV_RUN_ID,
	  "report this command together with others that have the same ID" },
	GATE_OPTIONS,
	{ 0 },
};

struct recording {
	struct settings settings;
	struct gate gate;
	struct last_run run;
	struct last_runs earlier;
	const char *shown_output;
	bool run_is_shared;
	bool owns_output;
};

/* The program gets its settings from the environment, so the flags go there too. */
static bool load_settings(struct recording *recording, const struct invocation *invocation)
{
	struct settings *settings = &recording->settings;

	/* Inside another `trace`, these are that one's. */
	if (getenv(ENV_LAUNCH_ID))
		unsetenv(ENV_RUN_ID);
	unsetenv(ENV_OUTPUT);
	unsetenv(ENV_APP);
	for (size_t i = 0; options[i].name; i++) {
		if (options[i].variable && invocation->values[i])
			setenv(options[i].variable, invocation->values[i], 1);
	}
	if (!settings_load(settings))
		return false;
	if (!settings->app[0])
		string_copy(settings->app, sizeof(settings->app),
			    path_base(invocation->operands[0]));
	recording->run_is_shared = settings->run_id[0] || job_run_id(settings->run_id);
	uuid_random(settings->launch_id);
	setenv(ENV_APP, settings->app, 1);
	setenv(ENV_RUN_ID, settings->run_id, 1);
	setenv(ENV_LAUNCH_ID, settings->launch_id, 1);
	return true;
}

static bool prepare_output(struct recording *recording)
{
	const struct settings *settings = &recording->settings;
	char *output = recording->run.output;
	int error;

	recording->shown_output = settings->output[0] ? settings->output : output;
	recording->owns_output = !settings->output[0] && !recording->run_is_shared;
	if (settings->output[0])
		error = path_absolute(output, settings->output);
	else
		error = layout_make_default_output(output, settings->run_id,
						   recording->run_is_shared);
	if (!error)
		error = folder_make_all(output);
	if (!error && access(output, W_OK | X_OK) != 0)
		error = -errno;
	if (error) {
		message_error("cannot write in %s: %s; choose another folder with -o",
			      recording->shown_output, strerror(-error));
		return false;
	}
	setenv(ENV_OUTPUT, output, 1);
	message_debug("run %s goes to %s", settings->run_id, output);
	return true;
}

/* Before the program starts, so that `trace report` finds the run even if we are killed. */
static void become_last_run(struct recording *recording)
{
	string_copy(recording->run.run_id, sizeof(recording->run.run_id),
		    recording->settings.run_id);
	last_runs_load(&recording->earlier);
	last_runs_save(&recording->run, &recording->earlier);
}

static void remove_empty_output(const struct recording *recording)
{
	if (recording->owns_output)
		rmdir(recording->run.output);
}

static void explain_no_session(const struct recording *recording, const struct child_end *child)
{
	struct statvfs disk;

	/* The library has said why, if it tried and failed. */
	if (access(recording->run.output, W_OK) != 0 ||
	    (statvfs(recording->run.output, &disk) == 0 && disk.f_blocks && !disk.f_bavail))
		message_note("no session is left in %s, which is gone, full or read-only",
			     recording->shown_output);
	else if (child->wait_status)
		message_note("nothing was recorded: %s ended with status %d, and left no session",
			     recording->settings.app, supervise_status(child));
	else
		message_note("%s did not use CUDA, so nothing was recorded",
			     recording->settings.app);
}

static void finish_sessions(struct session_list *list, const char *output,
			    const struct child_end *child)
{
	sessions_find(list, output);
	for (size_t i = 0; i < list->count; i++)
		recovery_finish(list->sessions[i].path, child);
}

/* @run is NULL if nothing was recorded. */
static int check(const struct gate *gate, struct run *run)
{
	struct profile profile = { 0 };
	int status;

	if (!gate->is_asked_for)
		return STATUS_OK;
	if (run)
		profile_of_run(&profile, run);
	status = gate_judge(gate, run ? &profile : NULL, STDERR_FILENO);
	profile_free(&profile);
	return status == STATUS_CHECK_FAILED ? STATUS_EXPECTATION_FAILED : status;
}

/* Returns the status that stands if the program's own is 0. */
static int conclude(const struct recording *recording, const struct child_end *child,
		    int64_t wall_ns)
{
	struct session_list list;
	struct run run;
	int status;

	finish_sessions(&list, recording->run.output, child);
	sessions_keep_run(&list, recording->run.run_id);
	sessions_keep_launch(&list, recording->settings.launch_id);
	run_adopt(&run, &list, NULL);
	if (run.list.count) {
		summary_print(&run,
			      &(struct summary){ recording->settings.app, recording->shown_output,
						 child->wait_status, wall_ns });
	} else {
		explain_no_session(recording, child);
		remove_empty_output(recording);
	}
	status = check(&recording->gate, run.list.count ? &run : NULL);
	run_close(&run);
	/* Its launcher may have been killed with it. */
	if (recording->earlier.count &&
	    strcmp(recording->earlier.runs[0].output, recording->run.output) != 0) {
		finish_sessions(&list, recording->earlier.runs[0].output, NULL);
		sessions_free(&list);
	}
	return status;
}

static int record(struct recording *recording, char **program)
{
	int64_t start_ns = clock_mono_ns();
	struct child_end child;
	int status;

	become_last_run(recording);
	if (!supervise(program, &child)) {
		remove_empty_output(recording);
		return STATUS_CANNOT_EXECUTE;
	}
	status = conclude(recording, &child, clock_mono_ns() - start_ns);
	supervise_pass_on_interrupt(&child);
	return supervise_status(&child) ? supervise_status(&child) : status;
}

static int step_aside(const struct recording *recording, const char *other_profiler, char **program)
{
	if (other_profiler)
		message_error("%s needs the GPU's profiling interface for itself, so gputrace "
			      "steps aside and records nothing",
			      other_profiler);
	else
		message_note("GPUFL_DISABLED is set, so nothing is recorded");
	if (recording->gate.is_asked_for) {
		message_error(
			"with nothing recorded, nothing can be checked; leave out the checks");
		return STATUS_USAGE;
	}
	supervise_replace_self(program);
	return STATUS_CANNOT_EXECUTE;
}

static int start(struct recording *recording, char **program)
{
	const char *other_profiler = job_other_profiler(program[0]);

	if (other_profiler || recording->settings.disabled)
		return step_aside(recording, other_profiler, program);
	if (!environment_inject())
		return STATUS_CANNOT_START;
	return prepare_output(recording) ? record(recording, program) : STATUS_USAGE;
}

static int run_record(const struct invocation *invocation)
{
	struct recording recording = { 0 };
	int status = STATUS_USAGE;

	if (invocation->values[OPTION_VERBOSE] || invocation->values[OPTION_QUIET])
		message_set_level(invocation->values[OPTION_VERBOSE] ? MESSAGE_VERBOSE
								     : MESSAGE_QUIET);
	environment_hide_secrets();
	if (load_settings(&recording, invocation) && gate_load(&recording.gate, invocation))
		status = start(&recording, invocation->operands);
	gate_free(&recording.gate);
	return status;
}

const struct command record_command = {
	.name = "trace",
	.usage = "trace [OPTIONS] -- COMMAND...",
	.summary = "Run COMMAND and record its GPU work",
	.options = options,
	.takes_program = true,
	.run = run_record,
};
