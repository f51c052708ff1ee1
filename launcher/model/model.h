/* What is known of one run. Every output is made from this, the summary included. */
#ifndef LAUNCHER_MODEL_MODEL_H
#define LAUNCHER_MODEL_MODEL_H

#include "launcher/model/durations.h"
#include "launcher/store/sessions.h"

struct launch_shape {
	char grid[40]; /* as in "(64,1,1)"; empty when the log does not say */
	char block[24];
	char limiter[16];
	double occupancy;
	int64_t registers;
	int64_t shared_bytes;
	int64_t local_bytes;
	uint64_t total_ns;
};

struct kernel_stats {
	struct tally tally;
	struct durations durations;
	struct launch_shape shape; /* the one that took longest */
	uint64_t unfinished_count; /* these are not in @tally */
};

struct range_stats {
	struct tally kernels; /* launched inside it, or inside a range within it */
	struct tally on_host;
	const void
		*counted_for; /* keeps a range that nests in itself from counting a kernel twice */
};

struct process {
	struct origin origin;
	struct outcome outcome;
	struct figures figures;
	bool running;
	char gpu_names[256];
};

struct model {
	struct process *processes;
	size_t process_count;
	struct table kernels;	   /* name -> struct kernel_stats */
	struct table logged_names; /* name as logged -> struct kernel_stats * */
	struct table ranges;	   /* name -> struct range_stats */
	struct table problems;	   /* each a reason why the run is incomplete */
	struct figures figures;	   /* the sum over processes, without device times */
	struct tally syncs;
	struct tally allocations;
	struct tally api_calls;
	uint64_t unfinished_kernel_count;
};

/* Reads the sessions' logs. */
void model_read_logs(struct model *model, const struct session_list *list);
/* Reads only their totals files: no percentiles, shapes or ranges, and only the top kernels. */
void model_read_totals(struct model *model, const struct session_list *list);
void model_free(struct model *model);

/* For those two: one process at a time. */
void model_begin(struct model *model, const struct session_list *list);
/* A name that the traced process could not demangle is demangled here. */
struct kernel_stats *model_kernel(struct model *model, const char *logged_name);
void model_add_problem(struct model *model, const struct process *process, const char *problem);
void model_add_figures(struct model *model, const struct figures *figures);

/* Appends "rank 3 (pid 4100)" or "pid 4100". */
void process_put_label(struct text *out, const struct process *process);
/* "exit 0", "running" or "unknown". */
const char *process_ending(const struct process *process);

#endif
