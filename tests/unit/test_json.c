#include "tests/unit/unit.h"

#include <inttypes.h>

#include "common/format/json_read.h"
#include "common/format/json_write.h"

static struct json literal(const char *text)
{
	return (struct json){ text, text + strlen(text) };
}

static void assert_integer_survives(int64_t value)
{
	struct text out = { 0 };
	char expected[32];

	snprintf(expected, sizeof(expected), "%" PRId64, value);
	text_i64(&out, value);
	assert_string_equal(text_string(&out), expected);
	assert_int_equal(json_int(json_of_text(&out)), value);
	text_free(&out);
}

static void integers_are_exact_at_every_length(void **state)
{
	assert_integer_survives(INT64_MIN);
	assert_integer_survives(INT64_MAX);
	for (int64_t power = 1; power < INT64_MAX / 10; power *= 10) {
		assert_integer_survives(power - 1);
		assert_integer_survives(-power);
		assert_integer_survives(power * 7 + (int64_t)unit_random((uint64_t)power));
	}
	assert_int_equal(json_int(literal("18446744073709551615")), UINT64_MAX);
	assert_int_equal(json_int(literal("18446744073709551616")), 0);
}

static void fractions_round(void **state)
{
	struct text out = { 0 };

	json_put_fixed(&out, NULL, 0.9999996, 6);
	json_put_fixed(&out, NULL, 0.015625, 6);
	json_put_fixed(&out, NULL, 6.25, 1);
	assert_string_equal(text_string(&out), "1.000000,0.015625,6.3");
	text_free(&out);
}

static void any_text_survives(void **state)
{
	struct text name = { 0 }, line = { 0 }, read = { 0 };
	struct json_object object;

	for (int round = 0; round < 2000; round++) {
		text_clear(&name);
		text_clear(&line);
		for (uint64_t left = unit_random(12); left; left--) {
			char bytes[UTF8_BYTES_MAX];

			text_add(&name, bytes,
				 utf8_encode(bytes, (uint32_t)unit_random(
							    unit_random(2) ? 0xa0 : 0x110000)));
		}
		text_put(&line, "{");
		json_put_string(&line, "name", text_string(&name));
		text_put(&line, "}");
		assert_null(strpbrk(text_string(&line), "\n\033"));
		assert_true(json_object_parse(&object, json_of_text(&line)));
		assert_string_equal(json_string(json_get(&object, "name"), &read),
				    text_string(&name));
	}
	text_free(&name);
	text_free(&line);
	text_free(&read);
}

static void odd_encodings_become_replacement_characters(void **state)
{
	struct text out = { 0 };

	json_put_quoted(&out, "\xc0\xaf \xed\xa0\x80 \xe2\x82");
	assert_string_equal(text_string(&out),
			    "\"\\ufffd\\ufffd \\ufffd\\ufffd\\ufffd \\ufffd\\ufffd\"");
	assert_string_equal(json_string(literal("\"\\ud83d\\ude00\\ud83d\\u0000\\/\\t\""), &out),
			    "\xf0\x9f\x98\x80\xef\xbf\xbd\xef\xbf\xbd/\t");
	text_free(&out);
}

/* Each copy is exactly its size, so that ASan sees any read past its end. */
static void no_prefix_of_an_object_is_one(void **state)
{
	static const char whole[] =
		"{ \"a\" : [1, {\"b\": \"]}\\\"\"}], \"c\": -2.5, \"d\": true }";
	struct json_object object;

	for (size_t size = 1; size < sizeof(whole); size++) {
		char *copy = memcpy(malloc(size), whole, size);

		assert_int_equal(json_object_parse(&object, (struct json){ copy, copy + size }),
				 size == sizeof(whole) - 1);
		free(copy);
	}
	assert_true(json_object_parse(&object, literal(whole)));
	assert_int_equal(json_int(json_get(&object, "c")), -2);
	assert_true(json_true(json_get(&object, "d")));
	assert_false(json_present(json_get(&object, "b")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_are_exact_at_every_length),
		cmocka_unit_test(fractions_round),
		cmocka_unit_test(any_text_survives),
		cmocka_unit_test(odd_encodings_become_replacement_characters),
		cmocka_unit_test(no_prefix_of_an_object_is_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
