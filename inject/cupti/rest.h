/*
 * An attached CUPTI slows every launch, whatever is enabled. So during a long pause it is detached.
 * That waits for the whole GPU and stops the program's threads, so it is done as one of the
 * program's own waits returns, and never where it could hang or rob another client.
 */
#ifndef INJECT_CUPTI_REST_H
#define INJECT_CUPTI_REST_H

#include "common/setup/settings.h"
#include "inject/cupti/library.h"

void rest_configure(const struct settings *settings);
/* Leaves CUPTI unattached, in a process that begins paused. False if it is needed. */
bool rest_from_start(void);
/* CUPTI has been switched off. */
void rest_begin(void);
/* Attaches CUPTI again if need be. */
CUptiResult rest_end(void);
/* Whether it has been attached since the last asking. It then counts calls afresh. */
bool rest_ask_if_rested(void);
/* It is never detached from now on. A graph that it has timed faults if replayed without it. */
void rest_forbid(void);
/* Both of those, for another client. */
void rest_end_for_good(void);
/* Whether the program's waits must be heard while it is paused. */
bool rest_is_possible(void);

/* With a second context, one GPU's work may wait for a launch that detaching would hold up. */
void rest_note_context(uint32_t id);
/* So might attaching, which is then done at once. For a thread of ours, to call often. */
void rest_watch_devices(void);
/* In the callback at the exit of a wait that has succeeded. */
void rest_after_wait(CUcontext context);

/* Any call would attach it again. While this is true, it stays; then rest_release() is owed. */
bool rest_hold(void);
void rest_release(void);

#endif
