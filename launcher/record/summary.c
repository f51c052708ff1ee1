#include "launcher/record/summary.h"

#include <unistd.h>

#include "common/base/file.h"
#include "common/base/message.h"
#include "launcher/output/sections.h"
#include "launcher/output/units.h"

#define KERNEL_ROWS 5
#define PROCESS_ROWS 8
#define PROBLEM_ROWS 8

/* So that the command can be pasted, whatever the folder is called. */
static void put_shell_word(struct text *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+,:@=-";
	struct text quoted = { 0 };
	bool needs_quotes = word[strspn(word, plain)];

	text_put(&quoted, needs_quotes ? "'" : "");
	text_put(&quoted, *word == '-' ? "./" : "");
	for (; *word; word++) {
		if (*word == '\'')
			text_put(&quoted, "'\\''");
		else
			text_add(&quoted, word, 1);
	}
	text_put(&quoted, needs_quotes ? "'" : "");
	text_put_printable(out, text_string(&quoted));
	text_free(&quoted);
}

static void put_heading(struct page *page, const struct model *model, const struct summary *summary)
{
	text_put(&page->text, MESSAGE_PREFIX);
	text_put_printable(&page->text, summary->app);
	text_put(&page->text, ": ");
	section_counts(page, model);
	text_printf(&page->text, "; ran %s, ", units_time((uint64_t)summary->wall_ns).text);
	process_describe_wait(&page->text, summary->wait_status);
	text_put(&page->text, "\n");
}

static void put_summary(struct page *page, const struct model *model, const char *output,
			bool shares_folder)
{
	section_processes(page, model, PROCESS_ROWS);
	section_kernels(page, model, KERNEL_ROWS, false);
	section_transfers(page, model);
	text_put(&page->text, "\n");
	section_trouble(page, model, PROBLEM_ROWS);
	text_printf(&page->text, "  %sSaved in ",
		    model->problems.count ? "" : "Nothing was lost. ");
	text_put_printable(&page->text, output);
	text_put(&page->text, "\n  Next: trace report ");
	put_shell_word(&page->text, output);
	if (shares_folder)
		text_printf(&page->text, " --run-id=%s", model->processes[0].origin.run_id);
	text_put(&page->text, "\n");
}

void summary_print(const struct session_list *list, const struct summary *summary)
{
	struct page page = page_for(STDERR_FILENO);
	struct model model;

	if (!message_shows(MESSAGE_NORMAL))
		return;
	model_read_totals(&model, list);
	put_heading(&page, &model, summary);
	put_summary(&page, &model, summary->output, list->other_run_count);
	/* In one write, so that the summaries of several ranks do not mix. */
	file_write_all(STDERR_FILENO, page.text.data, page.text.length);
	text_free(&page.text);
	model_free(&model);
}
