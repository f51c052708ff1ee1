/* The forms of `trace report`. Each appends the whole report to the page. */
#ifndef LAUNCHER_OUTPUT_FORMATS_H
#define LAUNCHER_OUTPUT_FORMATS_H

#include "launcher/output/sections.h"

void format_text(struct page *page, const struct model *model);
void format_json(struct page *page, const struct model *model);

#endif
