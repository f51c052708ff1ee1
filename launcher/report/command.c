/* `trace report`. */
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/message.h"
#include "launcher/base/memory.h"
#include "launcher/cli/command.h"
#include "launcher/output/formats.h"
#include "launcher/store/last_run.h"
#include "launcher/store/recovery.h"

enum {
	OPTION_FORMAT,
	OPTION_OUTPUT,
	OPTION_RUN_ID
};

static const struct option options[] = {
	[OPTION_FORMAT] = { .name = "format",
			    .value = "FORMAT",
			    .help = "text (the default) or json" },
	[OPTION_OUTPUT] = { .name = "output",
			    .letter = 'o',
			    .value = "FILE",
			    .help = "write to FILE, not to standard output" },
	[OPTION_RUN_ID] = { .name = "run-id",
			    .value = "ID",
			    .help = "show this run, not the newest" },
	{ 0 },
};

static const struct format {
	const char *name;
	void (*write)(struct page *page, const struct model *model);
} formats[] = {
	{ "text", format_text },
	{ "json", format_json },
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!name || strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	}
	return NULL;
}

static bool find_last_run(struct session_list *list, const char *run_id)
{
	static struct last_runs last;

	last_runs_load(&last);
	for (size_t i = 0; i < last.count && !list->count; i++) {
		sessions_free(list);
		sessions_find(list, last.runs[i].output);
		sessions_keep_run(list, run_id ? run_id : last.runs[i].run_id);
	}
	if (!list->count)
		message_error(
			"there is no %s yet; record one with 'trace -- ./app', or name a folder",
			run_id ? "such run" : "run");
	return list->count;
}

static bool find_run(struct session_list *list, const char *path, const char *run_id)
{
	int error = sessions_find(list, path);

	sessions_keep_run(list, run_id);
	if (list->count && list->other_run_count && !run_id)
		message_note("this is the newest run in %s, which has %zu more session%s; to see "
			     "one, name its folder",
			     path, list->other_run_count, plural(list->other_run_count));
	if (list->count)
		return true;
	if (error || list->unreadable_count)
		message_error("cannot read %s: %s; name a session folder, or the output folder "
			      "that holds it, that this user may read",
			      path, strerror(error ? -error : EACCES));
	else
		message_error("%s holds no session%s; name the output folder of a run, which "
			      "'trace' prints when it ends",
			      path, run_id ? " of that run" : "");
	return false;
}

static int deliver(const struct page *page, const char *file)
{
	int fd = file ? open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : STDOUT_FILENO;
	int error = fd < 0 ? -errno : file_write_all(fd, page->text.data, page->text.length);

	if (file && fd >= 0 && close(fd) != 0 && !error)
		error = -errno;
	if (!error)
		return STATUS_OK;
	message_error("cannot write %s: %s; choose another file with -o",
		      file ? file : "the report", strerror(-error));
	return STATUS_USAGE;
}

static int report(const struct session_list *list, const struct format *format, const char *file)
{
	struct page page = page_for(file ? -1 : STDOUT_FILENO);
	struct model model;
	int status;

	for (size_t i = 0; i < list->count; i++)
		recovery_finish(list->sessions[i].path, NULL);
	model_read_logs(&model, list);
	format->write(&page, &model);
	if (page.text.failed)
		memory_give_up();
	status = deliver(&page, file);
	text_free(&page.text);
	model_free(&model);
	return status;
}

static int run(const struct invocation *invocation)
{
	const struct format *format = find_format(invocation->values[OPTION_FORMAT]);
	const char *path = invocation->operands[0], *run_id = invocation->values[OPTION_RUN_ID];
	struct session_list list = { 0 };
	int status = STATUS_USAGE;

	if (!format)
		return command_usage_error(invocation->command,
					   "--format is '%s', but it must be text or json",
					   invocation->values[OPTION_FORMAT]);
	if (path ? find_run(&list, path, run_id) : find_last_run(&list, run_id))
		status = report(&list, format, invocation->values[OPTION_OUTPUT]);
	sessions_free(&list);
	return status;
}

const struct command report_command = {
	.name = "report",
	.usage = "trace report [PATH] [OPTIONS]",
	.summary = "Show the last run, or the newest in PATH",
	.options = options,
	.operands_max = 1,
	.run = run,
};
