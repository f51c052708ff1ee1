/* The words of the rule language, for its parser and its judge. */
#ifndef LAUNCHER_CHECK_FIGURES_H
#define LAUNCHER_CHECK_FIGURES_H

#include "launcher/base/quantity.h"

/* What a figure means when a pattern matches several names. */
enum combining {
	COMBINE_SUM,
	COMBINE_MEAN, /* their total time over their count */
	COMBINE_EACH, /* the rule must hold for every one */
};

struct rule_figure {
	const char *name; /* NULL ends a list */
	const char *key;  /* in the JSON report; a rule may use it too */
	enum dimension dimension;
	enum combining combining;
};

struct rule_subject {
	const char *name;
	const char *key; /* of its array in the report */
	const struct rule_figure *figures;
	bool (*matches)(const char *pattern, const char *name);
};

struct rule_operator {
	const char *sign;
	bool holds[3]; /* when the figure is below, at and above the value */
};

#endif
