#include "launcher/viewer/pack.h"

#include <stdlib.h>
#include <zlib.h>

#include "launcher/base/memory.h"
#include "launcher/base/shorten.h"
#include "launcher/export/protobuf.h"
#include "launcher/timeline/timeline.h"

#define POINTS_MAX 20000 /* of a counter */
#define MERGE_REACH_PARTS \
	20000 /* nothing longer than this part of the run is merged, or merged across */
#define NAME_WIDTH 110

enum field {
	FIELD_START,
	FIELD_DURATION,
	FIELD_NAME,
	FIELD_COUNT,
	FIELD_DETAIL,
	FIELD_RANGE,
	FIELD_LEAD,
	FIELD_KINDS,
};

struct row {
	struct track track;
	unsigned depth;
	struct text fields[FIELD_KINDS]; /* apart, since like values compress better together */
	uint64_t count;
	int64_t last_start_ns;
	/* What is being merged: the longest slice, and what they all cover. */
	struct event longest;
	struct busy_span merged;
	struct tally members;
};

struct name {
	const char *text;
	enum event_type type;
	size_t index;
};

struct packing {
	struct run *run;
	struct table rows;  /* track and depth -> struct row */
	struct table names; /* address and type -> struct name */
	uint64_t slice_count;
	uint64_t merge_count; /* of slices that may become one */
	int64_t merge_reach_ns;
	int64_t point_spacing_ns;
};

static struct row *find_row(struct packing *packing, const struct track *track, unsigned depth)
{
	const uint32_t key[] = { track->index, depth };
	bool added;
	struct row *row = must(table_insert(&packing->rows, key, sizeof(key), &added));

	if (added)
		*row = (struct row){ .track = *track,
				     .depth = depth,
				     .last_start_ns = packing->run->start_ns };
	return row;
}

static void put_start(struct row *row, int64_t start_ns)
{
	int64_t step_ns = start_ns - row->last_start_ns;

	protobuf_varint(&row->fields[FIELD_START],
			step_ns < 0 ? ~((uint64_t)step_ns << 1) : (uint64_t)step_ns << 1);
	row->last_start_ns = start_ns;
	row->count++;
}

static uint64_t name_index(struct packing *packing, const struct event *event)
{
	const uintptr_t key[] = { (uintptr_t)event_name(event), event->type };
	bool added;
	struct name *name = must(table_insert(&packing->names, key, sizeof(key), &added));

	if (added)
		*name = (struct name){ event_name(event), event->type, packing->names.count - 1 };
	return name->index;
}

static void close_slice(struct packing *packing, struct row *row)
{
	const struct event *event = &row->longest;
	bool is_merged = row->members.count > 1;
	uint64_t detail = event->type != EV_KERNEL ? event->bytes
			  : event->shape	   ? event->shape->index + 1
						   : 0;

	if (!row->members.count)
		return;
	put_start(row, row->merged.start_ns);
	protobuf_varint(&row->fields[FIELD_DURATION],
			(uint64_t)(row->merged.end_ns - row->merged.start_ns));
	protobuf_varint(&row->fields[FIELD_NAME], name_index(packing, event));
	protobuf_varint(&row->fields[FIELD_COUNT], row->members.count);
	protobuf_varint(&row->fields[FIELD_DETAIL], is_merged ? row->members.total_ns : detail);
	protobuf_varint(&row->fields[FIELD_RANGE], event->range ? event->range->index + 1 : 0);
	protobuf_varint(&row->fields[FIELD_LEAD],
			event->launch_ns && !is_merged
				? (uint64_t)MAX(event->start_ns - event->launch_ns, 1)
				: 0);
	row->members = (struct tally){ 0 };
}

static void take_slice(void *context, const struct track *track, unsigned depth,
		       const struct event *event)
{
	struct packing *packing = context;
	struct row *row = find_row(packing, track, depth);

	if (row->members.count >= packing->merge_count ||
	    event_end_ns(event) - row->merged.end_ns > packing->merge_reach_ns ||
	    row->longest.duration_ns > packing->merge_reach_ns)
		close_slice(packing, row);
	if (!row->members.count)
		row->merged.start_ns = event->start_ns;
	if (!row->members.count || event->duration_ns > row->longest.duration_ns)
		row->longest = *event;
	row->merged.end_ns = event_end_ns(event);
	tally_add(&row->members, tally_timed((uint64_t)event->duration_ns, 0));
	packing->slice_count++;
}

static void take_count(void *context, const struct track *counter, int64_t time_ns, double value)
{
	struct packing *packing = context;
	struct row *row = find_row(packing, counter, 0);

	if (row->count && time_ns - row->last_start_ns < packing->point_spacing_ns)
		return;
	put_start(row, time_ns);
	protobuf_varint(&row->fields[FIELD_DURATION], (uint64_t)MIN(MAX(value + 0.5, 0), 1e15));
}

/* By session: its GPUs' streams, its threads, and then its counters. */
static int compare_rows(const void *left, const void *right)
{
	const struct row *rows[] = { *(struct row *const *)left, *(struct row *const *)right };
	uint64_t keys[2][7];

	for (int i = 0; i < 2; i++) {
		const struct track *track = &rows[i]->track;

		memcpy(keys[i],
		       (uint64_t[]){ track->session, track->unit != NULL, !track->on_gpu,
				     track->device, track->id, track->lane, rows[i]->depth },
		       sizeof(keys[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys[0]); i++) {
		if (keys[0][i] != keys[1][i])
			return keys[0][i] < keys[1][i] ? -1 : 1;
	}
	return 0;
}

/* The page's tables show names in this form, and the script matches the two. */
static void put_printable(struct text *out, const char *key, const char *string)
{
	struct text safe = { 0 };

	text_put_printable(&safe, string);
	json_put_string(out, key, text_string(&safe));
	text_free(&safe);
}

static void describe_rows(struct text *out, const struct packing *packing, struct row **rows)
{
	struct text words = { 0 };

	json_put_raw(out, "rows", "[");
	for (; *rows; rows++) {
		json_put_raw(out, NULL, "{");
		text_clear(&words);
		timeline_name_session(&words, packing->run, (*rows)->track.session);
		put_printable(out, "group", text_string(&words));
		text_clear(&words);
		timeline_name_track(&words, packing->run, &(*rows)->track);
		put_printable(out, "label", text_string(&words));
		json_put_string(out, "unit", (*rows)->track.unit ? (*rows)->track.unit : "");
		json_put_bool(out, "onGpu", (*rows)->track.on_gpu);
		json_put_u64(out, "count", (*rows)->count);
		text_put(out, "}");
	}
	text_put(out, "]");
	text_free(&words);
}

static void describe_names(struct text *out, const struct table *names)
{
	const char **texts = must(calloc(names->count + 1, sizeof(*texts)));
	char **shown;

	for (size_t i = 0; i < names->count; i++) {
		const struct name *name = table_at(names, i);

		texts[i] = name->type == EV_KERNEL ? name->text : "";
	}
	shown = shorten_kernels(texts, names->count, NAME_WIDTH);
	json_put_raw(out, "names", "[");
	for (size_t i = 0; i < names->count; i++) {
		const struct name *name = table_at(names, i);

		json_put_raw(out, NULL, "{");
		put_printable(out, "text", name->text);
		json_put_string(out, "short", shown[i]);
		json_put_string(out, "type", event_type_names[name->type]);
		text_put(out, "}");
	}
	text_put(out, "]");
	shorten_free(shown);
	free(texts);
}

static void describe_catalogue(struct text *out, const struct catalogue *catalogue)
{
	struct text words = { 0 };

	json_put_raw(out, "shapes", "[");
	for (size_t i = 0; i < catalogue->shapes.count; i++) {
		const struct launch_shape *shape = table_at(&catalogue->shapes, i);

		json_put_raw(out, NULL, "{");
		json_put_string(out, "grid", shape->grid);
		json_put_string(out, "block", shape->block);
		json_put_string(out, "limiter", shape->limiter);
		json_put_fixed(out, "occupancy", shape->occupancy, 4);
		text_put(out, "}");
	}
	text_put(out, "],\"ranges\":[");
	for (size_t i = 0; i < catalogue->paths.count; i++) {
		text_clear(&words);
		range_path_describe(&words, table_at(&catalogue->paths, i));
		put_printable(out, NULL, text_string(&words));
	}
	text_put(out, "]");
	text_free(&words);
}

static void put_payload(struct text *out, struct packing *packing)
{
	struct row **rows = must(calloc(packing->rows.count + 1, sizeof(*rows)));

	for (size_t i = 0; i < packing->rows.count; i++) {
		rows[i] = table_at(&packing->rows, i);
		close_slice(packing, rows[i]);
	}
	qsort(rows, packing->rows.count, sizeof(*rows), compare_rows);
	text_printf(out, "{\"startNs\":\"%ld\"", (long)packing->run->start_ns);
	json_put_u64(out, "sliceCount", packing->slice_count);
	json_put_u64(out, "slicesMax", PACK_SLICES_MAX);
	json_put_u64(out, "mergeCount", packing->merge_count);
	describe_rows(out, packing, rows);
	describe_names(out, &packing->names);
	describe_catalogue(out, &packing->run->catalogue);
	text_put(out, "}\n");
	for (struct row **row = rows; *row; row++) {
		for (struct text *field = (*row)->fields; field < &(*row)->fields[FIELD_KINDS];
		     field++) {
			text_add(out, field->data, field->length);
			out->failed |= field->failed;
			text_free(field);
		}
	}
	free(rows);
}

static void put_base64(struct text *out, const unsigned char *bytes, size_t count)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < count; at += 3) {
		size_t left = MIN(count - at, (size_t)3);
		uint32_t group = bytes[at] << 16 | (left > 1 ? bytes[at + 1] << 8 : 0) |
				 (left > 2 ? bytes[at + 2] : 0);
		char quad[] = "====";

		for (size_t i = 0; i <= left; i++)
			quad[i] = digits[group >> (18 - 6 * i) & 63];
		text_add(out, quad, 4);
	}
}

static uint64_t count_slices(const struct model *model)
{
	const struct figures *figures = &model->figures;
	uint64_t count = figures->kernels.count + figures->memsets.count + figures->graphs.count +
			 figures_all_copies(figures).count;

	for (size_t i = 0; i < model->ranges.count; i++)
		count += ((const struct range_stats *)table_at(&model->ranges, i))->on_host.count;
	return count + model_all_calls(model).count + model_all_syncs(model).count;
}

void pack_timeline(struct text *out, const struct model *model)
{
	uint64_t shown_ns = model->time.gpu_count ? model->time.wall_ns / model->time.gpu_count
						  : model_wall_ns(model);
	struct packing packing = {
		.run = model->run,
		.rows.value_size = sizeof(struct row),
		.names.value_size = sizeof(struct name),
		.merge_count = (MAX(count_slices(model), 1) - 1) / PACK_SLICES_MAX + 1,
		.merge_reach_ns =
			(int64_t)(shown_ns / MERGE_REACH_PARTS * MAX(model->time.gpu_count, 1)),
		.point_spacing_ns = (int64_t)(shown_ns / POINTS_MAX),
	};
	struct text payload = { 0 };
	unsigned char *packed;
	uLongf size;

	timeline_read(model->run, &(struct timeline_sink){ .context = &packing,
							   .slice = take_slice,
							   .count = take_count });
	put_payload(&payload, &packing);
	size = compressBound(payload.length);
	packed = must(malloc(size));
	if (payload.failed ||
	    compress2(packed, &size, (const Bytef *)payload.data, payload.length, 4) != Z_OK)
		memory_give_up();
	put_base64(out, packed, size);
	free(packed);
	text_free(&payload);
	table_clear(&packing.rows);
	table_clear(&packing.names);
}
