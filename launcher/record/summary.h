/* The answer that is printed the moment the program ends. It reads totals, never logs. */
#ifndef LAUNCHER_RECORD_SUMMARY_H
#define LAUNCHER_RECORD_SUMMARY_H

#include "launcher/store/sessions.h"

void summary_print(const struct session_list *list, const char *app, const char *output,
		   int64_t wall_ns);

#endif
