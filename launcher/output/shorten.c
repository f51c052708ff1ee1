#include "launcher/output/shorten.h"

#include <ctype.h>

#define ELLIPSIS "..."

/* The bytes that the first @width characters of well-formed UTF-8 take. */
static size_t prefix_size(const char *string, size_t width)
{
	size_t size = 0;

	for (; string[size] && width; width--)
		size += utf8_length(&string[size], UTF8_BYTES_MAX);
	return size;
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

static size_t size_without_parameters(const char *name)
{
	size_t size = strlen(name);
	int depth = 0;

	if (!size || name[size - 1] != ')')
		return size;
	for (size_t at = size; at-- > 0;) {
		depth += (name[at] == ')') - (name[at] == '(');
		if (!depth)
			return at ? at : size;
	}
	return size;
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static void put_without_namespaces(struct text *out, const char *name, const char *end)
{
	static const char anonymous[] = "(anonymous namespace)::";

	while (name < end) {
		const char *word_end = name;

		while (word_end < end && is_word_character(*word_end))
			word_end++;
		if (string_starts(name, anonymous)) {
			name += strlen(anonymous);
		} else if (word_end > name && string_starts(word_end, "::")) {
			name = word_end + 2;
		} else {
			word_end += word_end == name;
			/* The blanks of "<4, float> >" are wasted room. */
			if (*name != ' ' ||
			    (name[1] != '>' && out->length && out->data[out->length - 1] != ','))
				text_add(out, name, (size_t)(word_end - name));
			name = word_end;
		}
	}
}

static const char *bare_name(struct text *bare, const char *name)
{
	struct text safe = { 0 };

	text_put_printable(&safe, string_starts(name, "void ") ? name + strlen("void ") : name);
	name = text_string(&safe);
	text_clear(bare);
	put_without_namespaces(bare, name, name + size_without_parameters(name));
	text_free(&safe);
	return text_string(bare);
}

/* The start of the word in which @bare parts from the name that it shares most with. */
static size_t find_parting(const char *bare, const char *const *neighbours)
{
	struct text other = { 0 };
	size_t longest = 0;

	for (; neighbours && *neighbours; neighbours++) {
		const char *name = bare_name(&other, *neighbours);
		size_t shared = 0;

		while (bare[shared] && bare[shared] == name[shared])
			shared++;
		if (bare[shared] != name[shared])
			longest = MAX(longest, shared);
	}
	text_free(&other);
	while (longest && (isalnum((unsigned char)bare[longest - 1]) || bare[longest - 1] & 0x80))
		longest--;
	return longest;
}

void shorten_kernel(struct text *out, const char *name, const char *const *neighbours, size_t width)
{
	struct text bare = { 0 };
	size_t head_size, parting;

	if (strlen(name) <= width) {
		shorten_text(out, name, width);
		return;
	}
	name = bare_name(&bare, name);
	head_size = prefix_size(name, width / 3);
	parting = find_parting(name, neighbours);
	/* Kernels of one library share long beginnings, so the middle gives way to what differs. */
	if (name[prefix_size(name, width)] && parting > head_size + 1) {
		text_add(out, name, head_size);
		text_put(out, "~");
		shorten_text(out, name + parting, width - width / 3 - 1);
	} else {
		shorten_text(out, name, width);
	}
	text_free(&bare);
}
