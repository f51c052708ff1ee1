/* The report as one page that needs nothing else: its tables, and a timeline. */
#ifndef LAUNCHER_VIEWER_HTML_H
#define LAUNCHER_VIEWER_HTML_H

#include "launcher/output/formats.h"

/* Reads the run again, for the timeline. */
void format_html(struct page *page, const struct report *report);

#endif
