/* What the commands around this process (torchrun, mpirun, srun, a profiler) say about it. */
#ifndef COMMON_SETUP_JOB_H
#define COMMON_SETUP_JOB_H

#include "common/session/totals.h"

/* This process's rank, or RANK_NONE. */
int64_t job_rank(void);
/* Gives the id that all ranks of this job step share and returns true, or makes a fresh one. */
bool job_run_id(char run_id[RUN_ID_SIZE]);
/* The NVIDIA profiler that this process runs under, or that @command starts, or NULL. */
const char *job_other_profiler(const char *command);

#endif
