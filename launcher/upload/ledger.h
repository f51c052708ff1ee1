/*
 * How much of a session one backend has. It is written after each reply, so a death in between
 * costs one harmless resend.
 */
#ifndef LAUNCHER_UPLOAD_LEDGER_H
#define LAUNCHER_UPLOAD_LEDGER_H

#include "common/base/file.h"
#include "launcher/store/sessions.h"
#include "launcher/upload/backend.h"

struct channel_ledger {
	unsigned window_count;	/* sent whole */
	unsigned piece_count;	/* of the next window */
	unsigned request_count; /* windows and pieces, which share the numbering on the wire */
	bool is_closed;		/* its shutdown record has gone */
};

struct ledger {
	struct channel_ledger channels[CHANNEL_COUNT];
	uint64_t rejected_count; /* of lines */
	bool was_repaired;	 /* so its channels need not be closed */
	bool is_complete;
	struct kept_file lock;
};

/*
 * Takes the session from other uploaders, and learns what they have done unless @is_afresh. False
 * if one is at it. In a folder that may not be written, @ledger is the only record.
 */
bool ledger_open(struct ledger *ledger, const struct backend *backend,
		 const struct session *session, bool is_afresh);
/* Returns 0 or a negative errno. */
int ledger_save(const struct ledger *ledger, const struct backend *backend,
		const struct session *session);
void ledger_close(struct ledger *ledger);

#endif
