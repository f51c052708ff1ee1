#include "common/setup/job.h"

#include <stdlib.h>
#include <unistd.h>

/* Innermost launcher first: torchrun is often started by srun, once for each node. */
static const struct job_launcher {
	const char *rank;
	const char *size;
	const char *step[3]; /* together these name one job step; the first must be set */
} launchers[] = {
	{ "RANK", "WORLD_SIZE", { "TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT" } },
	{ "OMPI_COMM_WORLD_RANK",
	  "OMPI_COMM_WORLD_SIZE",
	  { "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports" } },
	{ "SLURM_PROCID",
	  "SLURM_STEP_NUM_TASKS",
	  { "SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_CLUSTER_NAME" } },
	{ "PMI_RANK", "PMI_SIZE", { "PMI_JOBID" } },
	{ "PMIX_RANK", "PMIX_SIZE", { "PMIX_NAMESPACE" } },
};

static int64_t read_number(const char *variable)
{
	const char *value = getenv(variable);
	char *end;
	long number;

	if (!value || !*value)
		return -1;
	number = strtol(value, &end, 10);
	return *end || number < 0 ? -1 : number;
}

int64_t job_rank(void)
{
	int64_t rank = RANK_NONE;

	/* MPICH's mpiexec inside an allocation passes down the SLURM_PROCID of its own proxy. */
	if (read_number("RANK") < 0)
		rank = read_number("PMI_RANK");
	for (size_t i = 0; i < ARRAY_SIZE(launchers) && rank < 0; i++)
		rank = read_number(launchers[i].rank);
	return rank;
}

/* torchrun's agent has a folder of its own, which holds TORCHELASTIC_ERROR_FILE. */
static void add_torchrun_agent(struct text *seed)
{
	const char *error_file = getenv("TORCHELASTIC_ERROR_FILE");
	const char *attempt = error_file ? strstr(error_file, "/attempt_") : NULL;
	struct process_identity agent;

	if (attempt) {
		text_add(seed, error_file, (size_t)(attempt - error_file));
		return;
	}
	process_identify(&agent, getppid());
	text_printf(seed, "%s %ld %ld", agent.space, (long)agent.pid, (long)agent.start_ticks);
}

static bool describe_step(struct text *seed, const struct job_launcher *launcher)
{
	int64_t size = read_number(launcher->size);

	/* A step of one task is often a shell, in which each command is a run of its own. */
	if (size < 2 || !getenv(launcher->step[0]))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(launcher->step) && launcher->step[i]; i++) {
		const char *value = getenv(launcher->step[i]);

		text_printf(seed, "%s\n", value ? value : "");
	}
	return true;
}

/* Its id is often "none" or a constant in a script, and its port a default. */
static bool torchrun_may_repeat(bool in_outer_step)
{
	const char *id = getenv("TORCHELASTIC_RUN_ID");

	if (!id)
		return false;
	return read_number("LOCAL_WORLD_SIZE") == read_number("WORLD_SIZE") ||
	       (strcmp(id, "none") == 0 && !in_outer_step);
}

bool job_run_id(char run_id[RUN_ID_SIZE])
{
	struct text seed = { 0 };
	bool shared = false;

	for (size_t i = 1; i < ARRAY_SIZE(launchers); i++)
		shared |= describe_step(&seed, &launchers[i]);
	/* Better a run for each node than two jobs in one run. */
	if (torchrun_may_repeat(shared))
		add_torchrun_agent(&seed);
	shared |= describe_step(&seed, &launchers[0]);
	if (shared)
		uuid_derive(run_id, text_string(&seed));
	else
		uuid_random(run_id);
	text_free(&seed);
	return shared;
}

const char *job_other_profiler(const char *command)
{
	static const struct {
		const char *name;
		const char *command;
		const char *variable;
	} profilers[] = {
		{ "Nsight Systems", "nsys", "NSYS_PROFILING_SESSION_ID" },
		{ "Nsight Compute", "ncu", "NV_COMPUTE_PROFILER_PERFWORKS_DIR" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(profilers); i++) {
		if (getenv(profilers[i].variable) ||
		    strcmp(path_base(command), profilers[i].command) == 0)
			return profilers[i].name;
	}
	return NULL;
}
