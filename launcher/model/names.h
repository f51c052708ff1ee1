/* One session's dictionaries, which lead from the ids in its rows to the model's figures. */
#ifndef LAUNCHER_MODEL_NAMES_H
#define LAUNCHER_MODEL_NAMES_H

#include "launcher/model/model.h"

struct session_names {
	struct model *model;
	struct table kernels; /* id -> struct kernel_stats * */
	struct table shapes;  /* id -> struct shape_use */
	struct table ranges;  /* id -> struct range_use */
	struct table markers; /* id -> struct range_stats * */
	struct text scratch;
	bool kernel_name_lost;
};

void names_init(struct session_names *names, struct model *model);
void names_update(struct session_names *names, const struct json_object *dictionary_update);

struct kernel_stats *names_kernel(struct session_names *names, int64_t id);
/* NULL for an id that was never defined. */
struct range_stats *names_marker(const struct session_names *names, int64_t id);
/* The figures of the range that @record names by its members "name" and "domain". */
struct range_stats *names_range_of(struct session_names *names, const struct json_object *record);
/* These credit a kernel to its shape and to its range. */
void names_count_shape(struct session_names *names, struct kernel_stats *kernel,
		       const int64_t *row);
void names_count_in_range(struct session_names *names, int64_t range_id, struct tally launch);

/* Moves what was credited into the model, and frees the rest. */
void names_finish(struct session_names *names);

#endif
