/* Inside the preload shim, which is in every process of the run and so needs only libc. */
#ifndef INJECT_PRELOAD_SHIM_H
#define INJECT_PRELOAD_SHIM_H

#include "common/base/util.h"
#include "inject/preload/link.h"

/* libc's functions behind ours. */
/* clang-format off */
#define SHIM_NEXT_FUNCTIONS(X) \
	X(_exit) X(quick_exit) X(execve) X(execvpe) X(fexecve) X(execveat) X(sigaction) \
	X(signal) X(sysv_signal) X(sigset)
/* clang-format on */

#define SHIM_INDEX(name) NEXT_##name,
enum shim_next {
	SHIM_NEXT_FUNCTIONS(SHIM_INDEX) NEXT_COUNT
};
#undef SHIM_INDEX

void *shim_next(enum shim_next function);
#define NEXT(name) ((__typeof__(name) *)shim_next(NEXT_##name))

void *shim_real_dlsym(void *library, const char *name);

/* Whether CUDA has started in this very process, and not only in a parent whose memory it has. */
bool shim_is_armed(void);
/* Tells the injected library, if so. */
void shim_report(enum preload_ending ending, int code);

void signals_watch_all(void);
bool mediation_cupti_is_loaded(void);
/* What dlsym() should give for CUPTI's function @name in @library; NULL to leave it to libc. */
void *mediation_look_up(void *library, const char *name);

#endif
