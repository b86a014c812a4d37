#include "base/clock.h"
#include "base/compress.h"
#include "base/config.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/text.h"
#include "base/tuple_table.h"
#include "tests/support/scratch.h"

static void durations_and_sizes_parse(void)
{
    static const struct {
        const char *text;
        int64_t ms; // -1 if it is refused
    } durations[] = {
        {"500ms", 500}, {"1h30m", 5400000}, {"1.5s", 1500}, {"7d", 604800000}, {"10", -1},
        {"", -1},       {"-1s", -1},        {"1e3s", -1},   {"99999d", -1},    {"1..5s", -1},
    };
    uint64_t bytes = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(durations); i++) {
        int64_t ns = -NS_PER_MS;
        duration_parse(durations[i].text, &ns, NULL);
        g_assert_cmpint(ns, ==, durations[i].ms * NS_PER_MS);
    }
    g_assert_true(size_parse("64M", &bytes, NULL) && bytes == 64 * MIB);
    g_assert_true(size_parse("1.5GiB", &bytes, NULL) && bytes == 1536 * MIB);
    g_assert_false(size_parse("64Q", &bytes, NULL));
    g_assert_cmpstr(duration_format(5400 * NS_PER_SECOND).text, ==, "1h30m");
}

static void moments_parse_in_local_time(void)
{
    const int64_t noon_utc = 1798200000; // 2026-12-25, 14:00 in the test's zone
    static const struct {
        const char *text;
        int64_t seconds_from_now;
    } cases[] = {
        {"now", 0},
        {"15m", -900},
        {"13:30", -1800},
        {"9:00", -18000},
        {"14:30", 1800 - 86400},
        {"2026-12-25", -50400},
        {"2026-12-25 14:30", 1800},
        {"2026-12-25 14:30:05", 1805},
        {"2026-12-25T12:00:01Z", 1},
        {"@1798200060", 60},
    };
    int64_t moment = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_true(moment_parse(cases[i].text, noon_utc * NS_PER_SECOND, &moment, NULL));
        g_assert_cmpint(moment, ==, (noon_utc + cases[i].seconds_from_now) * NS_PER_SECOND);
    }
    g_assert_false(moment_parse("25/12/2026", 0, &moment, NULL));
    g_assert_false(moment_parse("2026-13-01", 0, &moment, NULL));
}

static void sums_print_past_64_bits(void)
{
    Sum sum = (Sum)UINT64_MAX + 1;

    g_assert_cmpstr(sum_format(sum).text, ==, "18446744073709551616");
    g_assert_cmpstr(sum_format_grouped(sum).text, ==, "18,446,744,073,709,551,616");
    g_assert_cmpstr(sum_format_grouped(100).text, ==, "100");
    g_assert_cmpstr(sum_format_rounded(12345678).text, ==, "12M");
}

static void names_stay_text(void)
{
    g_autofree char *cut = text_from_bytes("caf\xc3\0x", 6);
    g_autofree char *safe = text_printable("a\x1b[2J\n\xc2\x9b é");

    g_assert_cmpstr(cut, ==, "caf\\xc3\\x00x");
    g_assert_cmpstr(safe, ==, "a\\x1b[2J\\x0a\\u009b é");
}

static void lists_split_outside_brackets(void)
{
    g_auto(GStrv) items = text_split_list("map<a, b>::at, operator<,web[1,2]");

    g_assert_cmpstrv(items, ((const char *[]){"map<a, b>::at", "operator<", "web[1,2]", NULL}));
    g_assert_true(text_matches("web[0-9]", "web3"));
    g_assert_true(text_matches("[kernel.kallsyms]", "[kernel.kallsyms]"));
    g_assert_false(text_matches("[kernel.kallsyms]", "a"));
}

static void an_escaped_name_selects_itself_alone(void)
{
    static const char *const names[] = {
        "a",  "a*",   "a\\*", "a\\\\*", "a?", "ab", "a,b",  "[a]",  "a[]",       "a<",
        "a>", "a(,)", "a\\",  " a",     "a ", " ",  "a\\ ", "a\\b", "[unknown]", "a<[,>]",
    };
    g_autoptr(GString) list = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *glob = text_escape_glob(names[i]);
        g_autofree char *name = text_unescape_glob(glob);
        g_assert_cmpstr(name, ==, names[i]);
        g_string_append_printf(list, "%s %s ", i > 0 ? "," : "", glob);
    }
    g_auto(GStrv) globs = text_split_list(list->str);
    g_assert_cmpuint(g_strv_length(globs), ==, G_N_ELEMENTS(names));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++) {
            g_assert_cmpint(text_matches(globs[i], names[j]), ==, i == j);
        }
    }
    g_assert_true(text_matches("a\\x2db.service", "a\\x2db.service"));
    g_assert_true(text_matches("[unknown]", ""));
    g_assert_false(text_matches("[vdso]", ""));
}

static void slips_get_the_nearest_word(void)
{
    const char *verbs[] = {"record", "report", "stat", NULL};

    g_assert_cmpstr(text_nearest("reprot", verbs), ==, "report");
    g_assert_null(text_nearest("banana", verbs));
}

static void tuples_keep_their_numbers(void)
{
    g_autoptr(TupleTable) table = tuple_table_new(sizeof(uint64_t), sizeof(uint64_t));

    for (int pass = 0; pass < 2; pass++) {
        for (uint64_t i = 0; i < 10000; i++) {
            bool added = false;
            g_assert_cmpuint(tuple_table_intern(table, &(uint64_t){i << 32}, &added), ==, i);
            g_assert_true(added == (pass == 0));
        }
    }
    g_assert_null(tuple_table_find(table, &(uint64_t){1}));
}

static void cursors_stop_at_the_end(void)
{
    Cursor cursor = cursor_over("\xe5\x8e\x26\x7f\x80", 5);

    g_assert_cmpuint(cursor_varint(&cursor), ==, 624485);
    g_assert_cmpint(cursor_signed_varint(&cursor), ==, -1);
    g_assert_false(cursor.failed);
    cursor_varint(&cursor);
    g_assert_true(cursor.failed);
}

static void damaged_and_oversize_frames_are_refused(void)
{
    static const char zeros[4096];
    size_t size = 0;
    g_autofree uint8_t *frame = g_bytes_unref_to_data(compress_bytes(zeros, sizeof zeros), &size);
    g_autoptr(GBytes) whole = decompress_bytes(frame, size, sizeof zeros, NULL);

    g_assert_cmpmem(g_bytes_get_data(whole, NULL), g_bytes_get_size(whole), zeros, sizeof zeros);
    g_assert_null(decompress_bytes(frame, size, sizeof zeros - 1, NULL));
    frame[size - 1] ^= 1;
    g_assert_null(decompress_bytes(frame, size, sizeof zeros, NULL));
}

static bool note_entry(void *context, const char *key, const char *value, GError **error)
{
    g_string_append_printf(context, "<%s|%s>", key, value);
    return true;
}

static void config_files_read_as_people_save_them(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *path = g_build_filename(scratch, "test.conf", NULL);
    g_autoptr(GString) seen = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    scratch_write(scratch, "test.conf",
                  "\xef\xbb\xbf[x]\r\n; note\r\n  a = b=c # why\r\nd=\"e #f\"\r\noops");
    g_assert_false(config_read(path, note_entry, seen, &error));
    g_assert_cmpstr(seen->str, ==, "<a|b=c><d|e #f>");
    g_assert_nonnull(strstr(error->message, "test.conf:5: expected KEY = VALUE"));
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "EET-2", true);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/units/durations-and-sizes-parse", durations_and_sizes_parse);
    g_test_add_func("/units/sums-print-past-64-bits", sums_print_past_64_bits);
    g_test_add_func("/clock/moments-parse-in-local-time", moments_parse_in_local_time);
    g_test_add_func("/text/names-stay-text", names_stay_text);
    g_test_add_func("/text/lists-split-outside-brackets", lists_split_outside_brackets);
    g_test_add_func("/text/an-escaped-name-selects-itself-alone",
                    an_escaped_name_selects_itself_alone);
    g_test_add_func("/text/slips-get-the-nearest-word", slips_get_the_nearest_word);
    g_test_add_func("/tables/tuples-keep-their-numbers", tuples_keep_their_numbers);
    g_test_add_func("/cursor/stops-at-the-end", cursors_stop_at_the_end);
    g_test_add_func("/compress/refuses-bad-frames", damaged_and_oversize_frames_are_refused);
    g_test_add_func("/config/reads-as-people-save", config_files_read_as_people_save_them);
    return g_test_run();
}
