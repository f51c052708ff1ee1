/*
 * Our stand-ins for the CUPTI functions that act on the whole process. The preload shim routes the
 * program's own profiler, the guest, to them, so that it and the tracer both get everything.
 */
#ifndef INJECT_CUPTI_GUEST_H
#define INJECT_CUPTI_GUEST_H

/* The stand-in for the function called @name, or NULL. */
void *guest_stand_in(const char *name);

#endif
