#include "common/setup/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/message.h"

#define EVENTS_DEFAULT (EVENT_API - 1)
#define MILLISECONDS_MAX ((uint64_t)1 << 40)
#define BLANKS " \t\r\n"

struct value_type {
	bool (*parse)(const char *value, void *field, size_t size);
	const char *expected;
};

struct word {
	const char *name;
	uint64_t value;
};

static const struct word event_words[] = {
	{ "kernel", EVENT_KERNEL }, { "copy", EVENT_COPY },	{ "memset", EVENT_MEMSET },
	{ "sync", EVENT_SYNC },	    { "memory", EVENT_MEMORY }, { "nvtx", EVENT_NVTX },
	{ "system", EVENT_SYSTEM }, { "api", EVENT_API },	{ 0 },
};

/* Case and surrounding blanks do not matter: a line of an env file may end in CR. */
static bool find_word(const struct word *words, const char *at, size_t length, uint64_t *value)
{
	for (; length && strchr(BLANKS, *at); length--)
		at++;
	while (length && strchr(BLANKS, at[length - 1]))
		length--;
	for (; words->name; words++) {
		if (strlen(words->name) == length && strncasecmp(words->name, at, length) == 0) {
			*value = words->value;
			return true;
		}
	}
	return false;
}

static bool parse_choice(const struct word *words, const char *value, bool *field)
{
	uint64_t chosen;

	if (!find_word(words, value, strlen(value), &chosen))
		return false;
	*field = chosen;
	return true;
}

static bool parse_switch(const char *value, void *field, size_t size)
{
	static const struct word words[] = {
		{ "1", 1 },	{ "true", 1 }, { "yes", 1 }, { "on", 1 }, { "0", 0 },
		{ "false", 0 }, { "no", 0 },   { "off", 0 }, { 0 },
	};

	return parse_choice(words, value, field);
}

static bool parse_graphs(const char *value, void *field, size_t size)
{
	static const struct word words[] = { { "kernels", 0 }, { "whole", 1 }, { 0 } };

	return parse_choice(words, value, field);
}

static bool parse_text(const char *value, void *field, size_t size)
{
	if (strlen(value) >= size)
		return false;
	string_copy(field, size, value);
	return true;
}

static bool parse_id(const char *value, void *field, size_t size)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

	return *value && !value[strspn(value, allowed)] && parse_text(value, field, size);
}

static bool parse_scaled(const char *value, const struct word *units, uint64_t *field)
{
	uint64_t number, scale;
	char *unit;

	value += strspn(value, BLANKS);
	if (*value < '0' || *value > '9')
		return false;
	errno = 0;
	number = strtoull(value, &unit, 10);
	if (errno || !find_word(units, unit, strlen(unit), &scale) ||
	    __builtin_mul_overflow(number, scale, &number))
		return false;
	*field = number;
	return true;
}

static const struct word no_units[] = { { "", 1 }, { 0 } };

static bool parse_milliseconds(const char *value, void *field, size_t size)
{
	uint64_t *milliseconds = field;

	if (!parse_scaled(value, no_units, milliseconds))
		return false;
	*milliseconds = MIN(*milliseconds, MILLISECONDS_MAX);
	return true;
}

static bool parse_count(const char *value, void *field, size_t size)
{
	static const struct word words[] = { { "all", UINT64_MAX }, { 0 } };

	return find_word(words, value, strlen(value), field) ||
	       parse_scaled(value, no_units, field);
}

static bool parse_size(const char *value, void *field, size_t size)
{
	static const struct word units[] = {
		{ "", 1 },	{ "b", 1 },    { "k", KIB },   { "kb", KIB },
		{ "kib", KIB }, { "m", MIB },  { "mb", MIB },  { "mib", MIB },
		{ "g", GIB },	{ "gb", GIB }, { "gib", GIB }, { 0 },
	};

	return parse_scaled(value, units, field);
}

/* "+api,-sync" changes the default; a list that begins with a bare name replaces it. */
static bool parse_events(const char *value, void *field, size_t size)
{
	const char *at = value + strspn(value, "," BLANKS);
	unsigned events = *at == '+' || *at == '-' ? EVENTS_DEFAULT : 0;

	if (!*at)
		return false;
	for (; *at; at += strspn(at, "," BLANKS)) {
		bool remove = *at == '-';
		uint64_t kind;

		at += *at == '+' || *at == '-';
		if (!find_word(event_words, at, strcspn(at, ","), &kind))
			return false;
		events = remove ? events & ~(unsigned)kind : events | (unsigned)kind;
		at += strcspn(at, ",");
	}
	*(unsigned *)field = events;
	return true;
}

static const struct value_type switch_type = { parse_switch, "1 or 0" };
static const struct value_type graphs_type = { parse_graphs, "kernels or whole" };
static const struct value_type path_type = { parse_text, "a path of under 4096 bytes" };
static const struct value_type name_type = { parse_text, "a name of under 256 bytes" };
static const struct value_type id_type = { parse_id, "1 to 64 letters, digits, '.', '_' or '-'" };
static const struct value_type milliseconds_type = { parse_milliseconds,
						     "a whole number of milliseconds" };
static const struct value_type count_type = { parse_count, "a whole number or all" };
static const struct value_type size_type = { parse_size,
					     "a size such as 65536, 64k, 512MiB or 4g" };
static const struct value_type events_type = {
	parse_events, "a list such as +api,-sync or kernel,copy, made of kernel, copy, memset, "
		      "sync, memory, nvtx, system and api"
};

#define VARIABLE(name, type, member)                              \
	{                                                         \
		name, &(type), offsetof(struct settings, member), \
			sizeof(((struct settings *)0)->member)    \
	}

static const struct variable {
	const char *name;
	const struct value_type *type;
	size_t offset;
	size_t size;
} variables[] = {
	VARIABLE(ENV_OUTPUT, path_type, output),
	VARIABLE(ENV_APP, name_type, app),
	VARIABLE(ENV_DEBUG, switch_type, debug),
	VARIABLE("GPUFL_DISABLED", switch_type, disabled),
	VARIABLE("GPUFL_FLUSH_LOGS_ALWAYS", switch_type, flush_always),
	VARIABLE("GPUFL_INJECT_PROCESS_SCOPE", switch_type, process_scope),
	VARIABLE(ENV_ROTATE_BYTES, size_type, rotate_bytes),
	VARIABLE(ENV_ROTATE_AFTER, milliseconds_type, rotate_after_ms),
	VARIABLE("GPUFL_LOG_MAX_SPOOL_BYTES", size_type, spool_max_bytes),
	VARIABLE("GPUFL_LOG_MIN_FREE_BYTES", size_type, free_min_bytes),
	VARIABLE(ENV_RUN_ID, id_type, run_id),
	VARIABLE(ENV_LAUNCH_ID, id_type, launch_id),
	VARIABLE(ENV_EVENTS, events_type, events),
	VARIABLE(ENV_GRAPHS, graphs_type, whole_graphs),
	VARIABLE(ENV_DETAILS, count_type, detail_count),
	VARIABLE(ENV_STACKS, switch_type, stacks),
	VARIABLE(ENV_FAULT_SAFE, switch_type, fault_safe),
	VARIABLE(ENV_CUPTI, path_type, cupti_path),
	VARIABLE("GPUTRACE_SALVAGE", switch_type, salvage),
	VARIABLE("GPUTRACE_BACKLOG_BYTES", size_type, backlog_max_bytes),
	VARIABLE("GPUTRACE_EXIT_WAIT_MS", milliseconds_type, exit_wait_ms),
};

static bool apply(struct settings *settings, const struct variable *variable, const char *value)
{
	return variable->type->parse(value, (char *)settings + variable->offset, variable->size);
}

bool settings_load(struct settings *settings)
{
	const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
	bool valid = true;

	*settings = (struct settings){
		.events = EVENTS_DEFAULT,
		.salvage = true,
		.process_scope = true,
		.detail_count = 100000,
		.rotate_bytes = 64 * MIB,
		.spool_max_bytes = 4 * GIB,
		.free_min_bytes = 512 * MIB,
		.backlog_max_bytes = 256 * MIB,
		.exit_wait_ms = 2000,
	};
	/* Whoever sets this is hunting a fault already. */
	parse_switch(blocking ? blocking : "", &settings->fault_safe, sizeof(settings->fault_safe));
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = getenv(variables[i].name);

		if (!value || !*value || apply(settings, &variables[i], value))
			continue;
		message_error("%s is '%.200s', but it must be %s", variables[i].name, value,
			      variables[i].type->expected);
		valid = false;
	}
	return valid;
}

const char *settings_check(const char *variable, const char *value)
{
	struct settings scratch;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (strcmp(variables[i].name, variable) == 0 &&
		    (!*value || !apply(&scratch, &variables[i], value)))
			return variables[i].type->expected;
	}
	return NULL;
}

void settings_describe_events(struct text *out, unsigned events)
{
	const char *separator = "";

	for (const struct word *word = event_words; word->name; word++) {
		if (events & word->value) {
			text_printf(out, "%s%s", separator, word->name);
			separator = ",";
		}
	}
}

unsigned settings_read_events(const char *list)
{
	unsigned events = 0;

	while (*(list += strspn(list, ","))) {
		size_t length = strcspn(list, ",");
		uint64_t kind;

		if (find_word(event_words, list, length, &kind))
			events |= (unsigned)kind;
		list += length;
	}
	return events;
}
