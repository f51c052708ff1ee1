#include "launcher/store/last_run.h"

#include "common/session/layout.h"

/* The run's id, a newline, then the folder's path as it is, which may hold any bytes. */
#define FILE_NAME ".gputrace-last-run"

bool last_run_load(struct last_run *run)
{
	char root[PATH_MAX], path[PATH_MAX];
	struct text contents = { 0 };
	char *newline = NULL;

	*run = (struct last_run){ 0 };
	if (layout_default_root(root) == 0 && path_format(path, "%s/" FILE_NAME, root) == 0 &&
	    file_read(path, &contents) == 0)
		newline = strchr(text_string(&contents), '\n');
	if (newline) {
		*newline = '\0';
		string_copy(run->run_id, sizeof(run->run_id), contents.data);
		string_copy(run->output, sizeof(run->output), newline + 1);
	}
	text_free(&contents);
	return run->output[0];
}

void last_run_save(const struct last_run *run)
{
	char root[PATH_MAX], path[PATH_MAX];
	struct text contents = { 0 };

	text_printf(&contents, "%s\n%s", run->run_id, run->output);
	if (layout_default_root(root) == 0 && folder_make_all(root) == 0 &&
	    path_format(path, "%s/" FILE_NAME, root) == 0)
		file_replace(path, &contents);
	text_free(&contents);
}
