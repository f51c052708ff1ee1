#include "inject/writer/markers.h"

#include "common/format/json_write.h"
#include "inject/writer/batch.h"
#include "inject/writer/dictionary.h"
#include "inject/writer/host_work.h"
#include "inject/writer/log.h"

static uint64_t marker_count;

static void put_name(struct text *out, const struct marker_name *name)
{
	json_put_string(out, "name", name->text);
	json_put_string(out, "domain", name->domain ? name->domain : "");
}

static void render_name(struct text *out, const void *key, size_t key_size)
{
	const struct marker_name *name = key;

	text_put(out, "{");
	put_name(out, name);
	if (name->parent_id)
		json_put_u64(out, "parent_id", name->parent_id);
	text_put(out, "}");
}

uint32_t markers_range_id(const struct marker_name *name)
{
	return dictionary_enter(MAP_RANGE, name, marker_name_size(name), render_name)->id;
}

static void write_event(const struct marker *marker, int64_t duration_ns, bool open)
{
	int64_t start_ns = host_work_epoch_ns(marker->start_mono_ns);
	static struct text line;

	text_clear(&line);
	log_begin_record(&line, 0, "nvtx_marker_event");
	log_put_process(&line);
	put_name(&line, marker->name);
	json_put_int(&line, "start_ns", start_ns);
	json_put_int(&line, "end_ns", start_ns + duration_ns);
	json_put_int(&line, "duration_ns", duration_ns);
	json_put_u64(&line, "marker_id", marker_count);
	json_put_int(&line, "thread_id", marker->thread_id);
	json_put_int(&line, "depth", marker->depth);
	json_put_string(&line, "kind", marker_kind_names[marker->kind]);
	if (open)
		json_put_bool(&line, "open", true);
	log_end_record(&line);
	log_write(CHANNEL_BIT(CHANNEL_SCOPE), &line, 1);
}

static void write_row(const struct marker *marker, int64_t duration_ns, bool open)
{
	const int64_t row[MARKER_COLUMN_COUNT] = {
		[MARKER_TIME] = host_work_epoch_ns(marker->start_mono_ns),
		[MARKER_DURATION] = duration_ns,
		[MARKER_NAME] = dictionary_enter(MAP_MARKER_NAME, marker->name,
						 marker_name_size(marker->name), render_name)
					->id,
		[MARKER_THREAD] = marker->thread_id,
		[MARKER_DEPTH] = marker->depth,
		[MARKER_KIND] = marker->kind,
		[MARKER_OPEN] = open,
	};

	batch_add(BATCH_MARKER, row);
}

void markers_write(const struct marker *marker, int64_t end_mono_ns, bool open)
{
	/* A range that was written as open may have ended just before that. */
	int64_t duration_ns = MAX(end_mono_ns - marker->start_mono_ns, 0);

	if (++marker_count <= log_settings->detail_count)
		write_event(marker, duration_ns, open);
	else
		write_row(marker, duration_ns, open);
}

uint64_t markers_count(void)
{
	return marker_count;
}

void markers_reset(void)
{
	marker_count = 0;
}
