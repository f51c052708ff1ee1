#include "launcher/model/names.h"

#include "launcher/base/memory.h"

struct shape_use {
	struct launch_shape shape;
	struct kernel_stats *kernel;
};

struct range_use {
	struct range_stats *stats;
	const struct range_use *parent;
	struct tally kernels;
};

void names_init(struct session_names *names, struct model *model)
{
	*names = (struct session_names){
		.model = model,
		.kernels.value_size = sizeof(struct kernel_stats *),
		.shapes.value_size = sizeof(struct shape_use),
		.ranges.value_size = sizeof(struct range_use),
		.markers.value_size = sizeof(struct range_stats *),
	};
}

static void *find_id(const struct table *table, int64_t id)
{
	return id ? table_find(table, &id, sizeof(id)) : NULL;
}

static void define_kernel(struct session_names *names, void *slot, struct json value)
{
	*(struct kernel_stats **)slot =
		model_kernel(names->model, json_string(value, &names->scratch));
}

static void define_shape(struct session_names *names, void *slot, struct json value)
{
	struct launch_shape *shape = &((struct shape_use *)slot)->shape;
	struct json_object object;

	json_object_parse(&object, value);
	json_copy(json_get(&object, "grid"), shape->grid, sizeof(shape->grid));
	json_copy(json_get(&object, "block"), shape->block, sizeof(shape->block));
	json_copy(json_get(&object, "limiting_resource"), shape->limiter, sizeof(shape->limiter));
	shape->occupancy = MIN(json_double(json_get(&object, "occupancy")), 1.0);
	shape->shared_bytes = json_int(json_get(&object, "static_shared"));
	shape->local_bytes = json_int(json_get(&object, "local_bytes"));
}

struct range_stats *names_range_of(struct session_names *names, const struct json_object *record)
{
	struct range_stats *stats;
	struct text name = { 0 };

	if (*json_string(json_get(record, "domain"), &names->scratch))
		text_printf(&name, "%s: ", text_string(&names->scratch));
	text_put(&name, json_string(json_get(record, "name"), &names->scratch));
	stats = must_insert(&names->model->ranges, text_string(&name));
	text_free(&name);
	return stats;
}

static void define_range(struct session_names *names, void *slot, struct json value)
{
	struct range_use *range = slot;
	struct json_object object;
	const struct range_use *parent;

	json_object_parse(&object, value);
	/* Only one that is defined already can be a parent, so there is no cycle. */
	parent = find_id(&names->ranges, json_int(json_get(&object, "parent_id")));
	range->parent = parent && parent != range ? parent : NULL;
	range->stats = names_range_of(names, &object);
}

static void define_marker(struct session_names *names, void *slot, struct json value)
{
	struct json_object object;

	json_object_parse(&object, value);
	*(struct range_stats **)slot = names_range_of(names, &object);
}

static const struct map {
	const char *key;
	size_t table_offset;
	void (*define)(struct session_names *names, void *slot, struct json value);
} maps[] = {
	{ "kernel_dict", offsetof(struct session_names, kernels), define_kernel },
	{ "shape_dict", offsetof(struct session_names, shapes), define_shape },
	{ "range_dict", offsetof(struct session_names, ranges), define_range },
	{ "marker_name_dict", offsetof(struct session_names, markers), define_marker },
};

void names_update(struct session_names *names, const struct json_object *dictionary_update)
{
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		struct table *table = (struct table *)((char *)names + maps[i].table_offset);

		json_for_each(walk, json_get(dictionary_update, maps[i].key)) {
			int64_t id = json_int(walk.key);
			bool added;
			void *slot = must(table_insert(table, &id, sizeof(id), &added));

			if (added)
				maps[i].define(names, slot, walk.value);
		}
	}
}

struct kernel_stats *names_kernel(struct session_names *names, int64_t id)
{
	struct kernel_stats **kernel = find_id(&names->kernels, id);

	if (kernel)
		return *kernel;
	names->kernel_name_lost = true;
	return model_kernel(names->model, "(name lost)");
}

struct range_stats *names_marker(const struct session_names *names, int64_t id)
{
	struct range_stats **stats = find_id(&names->markers, id);

	return stats ? *stats : NULL;
}

void names_count_shape(struct session_names *names, struct kernel_stats *kernel, const int64_t *row)
{
	struct shape_use *use = find_id(&names->shapes, row[KERNEL_SHAPE]);

	if (!use)
		return;
	if (!use->kernel) {
		use->kernel = kernel;
		use->shape.registers = row[KERNEL_REGISTERS];
		use->shape.shared_bytes = (int64_t)((uint64_t)use->shape.shared_bytes +
						    (uint64_t)row[KERNEL_DYNAMIC_SHARED]);
	}
	use->shape.total_ns += (uint64_t)row[KERNEL_DURATION];
}

void names_count_in_range(struct session_names *names, int64_t range_id, struct tally launch)
{
	struct range_use *range = find_id(&names->ranges, range_id);

	if (range)
		tally_add(&range->kernels, launch);
}

static void credit_ranges(const struct table *ranges)
{
	for (size_t i = 0; i < ranges->count; i++) {
		const struct range_use *inner = table_at(ranges, i);

		for (const struct range_use *range = inner; range && inner->kernels.count;
		     range = range->parent) {
			if (range->stats->counted_for != inner)
				tally_add(&range->stats->kernels, inner->kernels);
			range->stats->counted_for = inner;
		}
	}
	for (size_t i = 0; i < ranges->count; i++)
		((struct range_use *)table_at(ranges, i))->stats->counted_for = NULL;
}

void names_finish(struct session_names *names)
{
	for (size_t i = 0; i < names->shapes.count; i++) {
		const struct shape_use *use = table_at(&names->shapes, i);

		if (use->kernel && use->shape.total_ns >= use->kernel->shape.total_ns)
			use->kernel->shape = use->shape;
	}
	credit_ranges(&names->ranges);
	table_clear(&names->kernels);
	table_clear(&names->shapes);
	table_clear(&names->ranges);
	table_clear(&names->markers);
	text_free(&names->scratch);
}
