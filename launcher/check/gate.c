#include "launcher/check/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/message.h"
#include "launcher/base/destination.h"
#include "launcher/base/memory.h"
#include "launcher/base/quantity.h"
#include "launcher/base/users_file.h"
#include "launcher/check/compare.h"
#include "launcher/check/verdicts.h"
#include "launcher/output/shorten.h"
#include "launcher/output/units.h"

#define RULES_MAX 10000
#define NAME_WIDTH 100

/* @place is where it was written, for the message. */
static bool add_rule(struct gate *gate, const char *text, const char *place)
{
	struct text error = { 0 };
	bool parsed = rule_parse(ARRAY_APPEND(gate->rules, gate->rule_count, gate->rule_capacity),
				 text, &error);

	if (!parsed)
		message_error("%s '%.200s': %s", place, text, text_string(&error));
	text_free(&error);
	return parsed;
}

static bool add_lines(struct gate *gate, char *at, const char *path)
{
	size_t count_before = gate->rule_count;
	char place[PATH_MAX + 32];

	for (size_t number = 1; *at; number++) {
		char *line = at + strspn(at, " \t");

		at += strcspn(at, "\r\n");
		if (*at) {
			bool is_pair = string_starts(at, "\r\n");

			*at = '\0';
			at += 1 + is_pair;
		}
		if (!*line || *line == '#')
			continue;
		if (gate->rule_count == RULES_MAX) {
			message_error(
				"%s goes past the limit of %d rules; split it over several checks",
				path, RULES_MAX);
			return false;
		}
		snprintf(place, sizeof(place), "%s:%zu:", path, number);
		if (!add_rule(gate, line, place))
			return false;
	}
	if (gate->rule_count == count_before)
		message_error(
			"%s holds no rule, so it could never fail; add one, such as kernels>=1",
			path);
	return gate->rule_count > count_before;
}

static bool load_rules(struct gate *gate, const struct invocation *invocation)
{
	struct text contents = { 0 };
	size_t rule_cursor = 0, file_cursor = 0;
	bool loaded = true;
	const char *value;

	while (loaded && (value = invocation_next_value(invocation, "expect", &rule_cursor)))
		loaded = add_rule(gate, value, "--expect");
	while (loaded && (value = invocation_next_value(invocation, "rules", &file_cursor)))
		loaded = users_file_read(&contents, value, "rules file") &&
			 add_lines(gate, (char *)text_string(&contents), value);
	text_free(&contents);
	return loaded;
}

static bool load_baseline(struct gate *gate, const struct invocation *invocation)
{
	const char *path = invocation_value(invocation, "baseline"),
		   *limit = invocation_value(invocation, "max-slowdown");
	struct text problems = { 0 };
	uint64_t share = SHARE_WHOLE / 10;

	if (limit && !quantity_parse(limit, DIMENSION_SHARE, &share))
		return !command_reject_value(invocation, "max-slowdown",
					     quantity_expected(DIMENSION_SHARE));
	if (!path)
		return !limit ||
		       !command_usage_error(invocation->command,
					    "--max-slowdown needs a --baseline to compare with");
	gate->max_slowdown = (double)share / SHARE_WHOLE;
	if (profile_load(&gate->baseline, invocation, path, NULL) != RUN_FOUND)
		return false;
	gate->has_baseline = !profile_put_problems(&problems, &gate->baseline) &&
			     !profile_is_empty(&gate->baseline);
	if (!gate->has_baseline)
		message_error("the baseline %s is %s%s; record it again", path,
			      problems.length ? "incomplete: " : "empty or incomplete",
			      text_string(&problems));
	text_free(&problems);
	return gate->has_baseline;
}

bool gate_load(struct gate *gate, const struct invocation *invocation)
{
	*gate = (struct gate){ .junit_path = invocation_value(invocation, "junit"),
			       .markdown_path = invocation_value(invocation, "markdown") };
	if (!load_rules(gate, invocation) || !load_baseline(gate, invocation))
		return false;
	gate->is_asked_for =
		gate->rule_count || gate->has_baseline || gate->junit_path || gate->markdown_path;
	return true;
}

void gate_free(struct gate *gate)
{
	for (size_t i = 0; i < gate->rule_count; i++)
		rule_free(&gate->rules[i]);
	free(gate->rules);
	profile_free(&gate->baseline);
}

static void judge_capture(struct verdicts *verdicts, const struct profile *profile,
			  struct text *detail)
{
	bool is_empty = !profile || profile_is_empty(profile);
	bool is_incomplete = profile && profile_put_problems(detail, profile);

	if (!detail->length)
		text_put(detail, is_empty	 ? "no GPU work was recorded"
				 : is_incomplete ? "it is not"
						 : "nothing was lost");
	verdicts_add(verdicts, is_empty || is_incomplete ? RESULT_FAIL : RESULT_PASS,
		     "the capture is complete", detail);
}

static void add_slower_kernels(struct verdicts *verdicts, const struct comparison *comparison,
			       struct text *detail)
{
	const char **names = must(calloc(comparison->changed_count + 1, sizeof(*names)));
	char **shown;

	for (size_t i = 0; i < comparison->changed_count; i++)
		names[i] = comparison->changed[i]->name;
	shown = shorten_kernels(names, comparison->changed_count, NAME_WIDTH);
	for (size_t i = 0; i < comparison->changed_count; i++) {
		const struct kernel_change *kernel = comparison->changed[i];

		if (kernel->change != CHANGE_SLOWER)
			continue;
		text_printf(detail,
			    "%.1f%% slower than in the baseline; its median went from %s to %s",
			    100 * (kernel->ratio - 1),
			    units_time(kernel_side_median_ns(&kernel->old)).text,
			    units_time(kernel_side_median_ns(&kernel->new)).text);
		verdicts_add(verdicts, RESULT_FAIL, shown[i], detail);
	}
	shorten_free(shown);
	free(names);
}

static void judge_baseline(struct verdicts *verdicts, const struct gate *gate,
			   const struct profile *profile, struct text *detail)
{
	size_t count_before;
	struct comparison comparison;
	char subject[96];

	compare(&comparison, &gate->baseline, profile, gate->max_slowdown);
	if (comparison.gpu_warning.length)
		verdicts_add(verdicts, RESULT_WARNING, "baseline", &comparison.gpu_warning);
	count_before = verdicts->count;
	add_slower_kernels(verdicts, &comparison, detail);
	snprintf(subject, sizeof(subject), "no kernel is over %g%% slower",
		 100 * gate->max_slowdown);
	if (comparison.shared_count)
		text_printf(detail, "%zu compared with the baseline", comparison.shared_count);
	else
		text_put(detail, "none is also in the baseline, which may be of another program");
	if (verdicts->count == count_before)
		verdicts_add(verdicts, comparison.shared_count ? RESULT_PASS : RESULT_FAIL, subject,
			     detail);
	text_clear(detail);
	snprintf(subject, sizeof(subject), "all kernels together are not over %g%% slower",
		 100 * gate->max_slowdown);
	comparison_put_total(detail, &comparison);
	verdicts_add(verdicts, comparison.total_change == CHANGE_SLOWER ? RESULT_FAIL : RESULT_PASS,
		     subject, detail);
	comparison_free(&comparison);
}

static bool append_markdown(const char *path, const struct verdicts *verdicts)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	int error = fd < 0 ? -errno : 0;
	struct page page = { 0 };

	verdicts_write_markdown(&page, verdicts);
	if (!error) {
		error = file_write_all(fd, page.text.data, page.text.length);
		close(fd);
	}
	if (error)
		message_error("cannot write %s: %s; choose another file", path, strerror(-error));
	text_free(&page.text);
	return !error;
}

static bool deliver(const struct gate *gate, const struct verdicts *verdicts, int fd)
{
	struct page page = page_for(fd);
	bool written = true;

	verdicts_write_text(&page, verdicts);
	if (verdicts->counts[RESULT_FAIL] || message_shows(MESSAGE_NORMAL))
		file_write_all(fd, page.text.data, page.text.length);
	text_clear(&page.text);
	if (gate->junit_path) {
		verdicts_write_junit(&page.text, verdicts);
		written = destination_save(gate->junit_path, &page.text);
	}
	text_free(&page.text);
	return (!gate->markdown_path || append_markdown(gate->markdown_path, verdicts)) && written;
}

int gate_judge(const struct gate *gate, const struct profile *profile, int fd)
{
	struct verdicts verdicts = { 0 };
	struct text detail = { 0 };
	int status;

	judge_capture(&verdicts, profile, &detail);
	for (size_t i = 0; profile && i < gate->rule_count; i++) {
		bool holds = rule_holds(&gate->rules[i], profile, &detail);

		verdicts_add(&verdicts, holds ? RESULT_PASS : RESULT_FAIL, gate->rules[i].text,
			     &detail);
	}
	if (profile && gate->has_baseline)
		judge_baseline(&verdicts, gate, profile, &detail);
	status = deliver(gate, &verdicts, fd) ? STATUS_OK : STATUS_USAGE;
	if (verdicts.counts[RESULT_FAIL])
		status = STATUS_CHECK_FAILED;
	verdicts_free(&verdicts);
	text_free(&detail);
	return status;
}
