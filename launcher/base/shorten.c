#include "launcher/base/shorten.h"

#include <ctype.h>
#include <stdlib.h>

#include "launcher/base/memory.h"

#define ELLIPSIS "..."

/* The bytes that the first @width characters of well-formed UTF-8 take. */
static size_t prefix_size(const char *string, size_t width)
{
	size_t size = 0;

	for (; string[size] && width; width--)
		size += utf8_length(&string[size], UTF8_BYTES_MAX);
	return size;
}

size_t shorten_width(const char *string)
{
	size_t width = 0;

	for (; *string; string++)
		width += (*string & 0xc0) != 0x80;
	return width;
}

void shorten_text(struct text *out, const char *name, size_t width)
{
	struct text safe = { 0 };
	const char *string;

	text_put_printable(&safe, name);
	string = text_string(&safe);
	if (string[prefix_size(string, width)]) {
		text_add(out, string, prefix_size(string, width - MIN(width, strlen(ELLIPSIS))));
		text_put(out, ELLIPSIS);
	} else {
		text_put(out, string);
	}
	text_free(&safe);
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

/* Just past the bracket that closes the one at @at, or the end of the string. */
static const char *skip_group(const char *at)
{
	for (int depth = 0; *at; at++) {
		depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
		if (!depth)
			return at + 1;
	}
	return at;
}

/* The end of what says nothing at @at: parameters, casts, lambdas, namespaces and their glue. */
static const char *skip_noise(const char *at, bool keeps_lambdas)
{
	static const char *const glue[] = { "::operator", " const" };
	const char *word_end = at;

	if (*at == '(' || (*at == '{' && !keeps_lambdas))
		return skip_group(at);
	for (size_t i = 0; i < ARRAY_SIZE(glue); i++) {
		if (string_starts(at, glue[i]) && !is_word_character(at[strlen(glue[i])]))
			return at + strlen(glue[i]);
	}
	if (string_starts(at, "::"))
		return at + 2;
	while (is_word_character(*word_end))
		word_end++;
	return word_end > at && string_starts(word_end, "::") && word_end[2] != '{' &&
			       !string_starts(word_end, "::operator")
		       ? word_end + 2
		       : at;
}

/* GPUFlight cuts long names short, and they cannot be demangled; but the function's own is there.
 */
static void put_mangled_function(struct text *out, const char *name)
{
	char *at = (char *)name + (string_starts(name, "_ZN") ? strlen("_ZN") : strlen(name));

	while (isdigit((unsigned char)*at)) {
		size_t size = strtoul(at, &at, 10);

		if (strnlen(at, size) < size)
			return;
		text_clear(out);
		text_add(out, at, size);
		at += size;
	}
}

/* Lambdas' parameters and numbers are kept, as "{float#1}", only where names need them to differ.
 */
static char *bare_name(const char *name, bool keeps_lambdas)
{
	struct text safe = { 0 }, bare = { 0 };

	text_put_printable(&safe, string_starts(name, "void ") ? name + strlen("void ") : name);
	for (const char *at = text_string(&safe), *end; *at; at = end) {
		end = skip_noise(at, keeps_lambdas);
		if (end > at)
			continue;
		if (string_starts(at, "{lambda(")) {
			end = skip_group(at + strlen("{lambda"));
			text_put(&bare, "{");
			text_add(&bare, at + strlen("{lambda("),
				 (size_t)MAX(end - at - (long)strlen("{lambda()"), 0));
			continue;
		}
		while (is_word_character(*end))
			end++;
		end += end == at;
		/* The blanks of "<4, float> >" are wasted room. */
		if (*at != ' ' ||
		    (at[1] != '>' && bare.length && bare.data[bare.length - 1] != ','))
			text_add(&bare, at, (size_t)(end - at));
	}
	if (!keeps_lambdas && strlen(name) == safe.length && shorten_width(name) == safe.length)
		put_mangled_function(&bare, text_string(&safe));
	name = must_copy(text_string(bare.length ? &bare : &safe));
	text_free(&safe);
	text_free(&bare);
	return (char *)name;
}

void shorten_kernel(struct text *out, const char *name, size_t width)
{
	char *bare = strlen(name) > width ? bare_name(name, false) : NULL;

	shorten_text(out, bare ? bare : name, width);
	free(bare);
}

void shorten_bare(struct text *out, const char *name)
{
	char *bare = bare_name(name, false);

	text_put(out, bare);
	free(bare);
}

/* The start of the word in which @name parts from @other. */
static size_t find_parting(const char *name, const char *other)
{
	size_t at = 0;

	while (name[at] && name[at] == other[at])
		at++;
	while (at && is_word_character(name[at - 1]) && name[at - 1] != '_')
		at--;
	return at;
}

struct entry {
	const char *whole;
	char *shown;
	char *detailed;
	size_t position;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = strcmp(a->shown, b->shown);

	order = order ? order : strcmp(a->detailed, b->detailed);
	return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* The middle of a name gives way to the place where it differs from its twins. */
static void tell_apart(struct entry *twins, size_t count, size_t width)
{
	for (size_t i = 0; i < count; i++) {
		const char *name = twins[i].detailed;
		size_t head_size = prefix_size(twins[i].shown, width * 2 / 3 - 1);
		size_t parting = MAX(i ? find_parting(name, twins[i - 1].detailed) : 0,
				     i + 1 < count ? find_parting(name, twins[i + 1].detailed) : 0);
		struct text shown = { 0 };

		if (name[prefix_size(name, width)] && parting > head_size) {
			text_add(&shown, twins[i].shown, head_size);
			text_put(&shown, "~");
			name += parting;
		}
		shorten_text(&shown, name, width - shorten_width(text_string(&shown)));
		free(twins[i].shown);
		twins[i].shown = must_copy(text_string(&shown));
		text_free(&shown);
	}
}

/* The last resort, as for overloads, which differ only in their parameters. */
static void number(struct entry *twins, size_t count, size_t width)
{
	for (size_t i = 0; i < count; i++) {
		struct text shown = { 0 };
		char suffix[TEXT_INTEGER_MAX + 4];

		snprintf(suffix, sizeof(suffix), " [%zu]", twins[i].position + 1);
		shorten_text(&shown, twins[i].shown, width - MIN(strlen(suffix), width));
		text_put(&shown, suffix);
		free(twins[i].shown);
		twins[i].shown = must_copy(text_string(&shown));
		text_free(&shown);
	}
}

static void mend_twins(struct entry *entries, size_t count, size_t width,
		       void (*mend)(struct entry *twins, size_t count, size_t width))
{
	qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t first = 0, end = 0; first < count; first = end) {
		bool differ = false;

		for (; end < count && strcmp(entries[end].shown, entries[first].shown) == 0; end++)
			differ |= strcmp(entries[end].whole, entries[first].whole) != 0;
		if (differ)
			mend(&entries[first], end - first, width);
	}
}

char **shorten_kernels(const char *const *names, size_t count, size_t width)
{
	struct entry *entries = must(calloc(count + 1, sizeof(*entries)));
	char **shown = must(calloc(count + 1, sizeof(*shown)));
	struct text name = { 0 };

	for (size_t i = 0; i < count; i++) {
		text_clear(&name);
		shorten_kernel(&name, names[i], width);
		entries[i] = (struct entry){ names[i], must_copy(text_string(&name)),
					     bare_name(names[i], true), i };
	}
	mend_twins(entries, count, width, tell_apart);
	mend_twins(entries, count, width, number);
	for (size_t i = 0; i < count; i++) {
		shown[entries[i].position] = entries[i].shown;
		free(entries[i].detailed);
	}
	text_free(&name);
	free(entries);
	return shown;
}

void shorten_free(char **names)
{
	for (char **name = names; name && *name; name++)
		free(*name);
	free(names);
}
