#include "launcher/model/model.h"

#include <stdlib.h>

#include "common/session/layout.h"
#include "launcher/base/long_names.h"
#include "launcher/base/memory.h"
#include "launcher/store/recovery.h"

void model_begin(struct model *model, const struct session_list *list)
{
	*model = (struct model){
		.processes = must(calloc(list->count + 1, sizeof(*model->processes))),
		.process_count = list->count,
		.kernels.value_size = sizeof(struct kernel_stats),
		.logged_names.value_size = sizeof(struct kernel_stats *),
		.ranges.value_size = sizeof(struct range_stats),
	};
	for (size_t i = 0; i < list->count; i++)
		model->processes[i].origin = list->sessions[i].origin;
}

void model_free(struct model *model)
{
	for (size_t i = 0; i < model->kernels.count; i++)
		durations_free(&((struct kernel_stats *)table_at(&model->kernels, i))->durations);
	table_clear(&model->kernels);
	table_clear(&model->logged_names);
	table_clear(&model->ranges);
	table_clear(&model->problems);
	free(model->processes);
}

void process_put_label(struct text *out, const struct process *process)
{
	if (process->origin.rank == RANK_NONE)
		text_printf(out, "pid %ld", (long)process->origin.pid);
	else
		text_printf(out, "rank %ld (pid %ld)", (long)process->origin.rank,
			    (long)process->origin.pid);
}

const char *process_ending(const struct process *process)
{
	if (process->running)
		return "running";
	return process->outcome.ending[0] ? process->outcome.ending : "unknown";
}

struct kernel_stats *model_kernel(struct model *model, const char *logged_name)
{
	struct kernel_stats **kernel = must_insert(&model->logged_names, logged_name);
	struct text name = { 0 };

	if (!*kernel) {
		long_names_demangle(&name, logged_name);
		*kernel = must_insert(&model->kernels, text_string(&name));
	}
	text_free(&name);
	return *kernel;
}

void model_add_problem(struct model *model, const struct process *process, const char *problem)
{
	struct text words = { 0 };

	if (model->process_count > 1) {
		process_put_label(&words, process);
		text_put(&words, ": ");
	}
	text_put(&words, problem);
	must_insert(&model->problems, text_string(&words));
	text_free(&words);
}

void model_add_figures(struct model *model, const struct figures *figures)
{
	tally_add(&model->figures.kernels, figures->kernels);
	tally_add(&model->figures.memsets, figures->memsets);
	tally_add(&model->figures.graphs, figures->graphs);
	for (int kind = 0; kind < COPY_KIND_COUNT; kind++)
		tally_add(&model->figures.copies[kind], figures->copies[kind]);
}

struct problem_target {
	struct model *model;
	const struct process *process;
};

static void take_problem(void *context, const char *problem)
{
	const struct problem_target *target = context;

	model_add_problem(target->model, target->process, problem);
}

static void add_totals(struct model *model, struct process *process, const char *session_path)
{
	struct totals totals;

	totals_load(&totals, session_path);
	process->outcome = totals.outcome;
	process->figures = totals.figures;
	process->running =
		!layout_is_finished(session_path) && recovery_owner_lives(session_path, &totals);
	outcome_explain(&process->outcome, process->running, take_problem,
			&(struct problem_target){ model, process });
	model_add_figures(model, &process->figures);
	for (size_t i = 0; i < totals.kernels.count; i++) {
		const struct tally *tally = table_at(&totals.kernels, i);

		tally_add(&model_kernel(model, table_key(&totals.kernels, tally))->tally, *tally);
	}
	totals_free(&totals);
}

void model_read_totals(struct model *model, const struct session_list *list)
{
	model_begin(model, list);
	for (size_t i = 0; i < list->count; i++)
		add_totals(model, &model->processes[i], list->sessions[i].path);
}
