/* The parts of a run's description that the summary and the text report share. */
#ifndef LAUNCHER_OUTPUT_SECTIONS_H
#define LAUNCHER_OUTPUT_SECTIONS_H

#include "launcher/model/model.h"

struct page {
	struct text text;
	size_t width;
};

/* As wide as the terminal on @fd, or 80 columns. */
struct page page_for(int fd);
/* Appends a sentence of ours that may hold the user's text, wrapped and with a hanging indent. */
void page_put_wrapped(struct page *page, const char *lead, const char *words);

/* "3 kernels, 2 copies". */
void section_counts(struct page *page, const struct model *model);
/* How busy each process kept its GPUs and, with several, how each ended. */
void section_processes(struct page *page, const struct model *model, size_t rows_max);
void section_kernels(struct page *page, const struct model *model, size_t rows_max,
		     bool percentiles);
void section_transfers(struct page *page, const struct model *model);
/* Faults, kernels that never finished and whatever else makes the run incomplete. */
void section_trouble(struct page *page, const struct model *model, size_t problems_max);

#endif
