#include <stdlib.h>

#include "base/error.h"
#include "cli/text/counters.h"
#include "cli/text/profile.h"
#include "cli/text/table.h"
#include "formats/folded/write.h"
#include "formats/json/json.h"
#include "query/reply/reply_check.h"

// A printer in memory, and a reply with one empty profile to draw on it.
typedef struct {
    Printer printer;
    char *text;
    size_t size;
    Arena *arena;
    QueryResult result;
    Pfleet__Profile *profile;
} Sheet;

static void sheet_open(Sheet *sheet, const void *unused)
{
    Arena *arena = sheet->arena = arena_new();

    sheet->printer.file = open_memstream(&sheet->text, &sheet->size);
    sheet->result = (QueryResult){"test.db", MESSAGE_NEW(arena, reply)};
    sheet->profile = MESSAGE_NEW(arena, profile);
    MESSAGE_APPEND(arena, sheet->result.reply, profiles, sheet->profile);
    g_assert_true(reply_check(sheet->result.reply, arena, NULL));
}

static void sheet_close(Sheet *sheet, const void *unused)
{
    fclose(sheet->printer.file);
    free(sheet->text);
    arena_free(sheet->arena);
}

static const char *sheet_text(Sheet *sheet)
{
    fflush(sheet->printer.file);
    return sheet->text;
}

// Prints a table of the names, numbered from 1.
static const char *tabulate(Sheet *sheet, const char *const *names)
{
    g_autoptr(Table) table = table_new(&sheet->printer, TABLE_PLAIN);

    table_add_column(table, (Column){"name", "Name", COLUMN_NAME});
    table_add_column(table, (Column){NULL, NULL});
    table_add_column(table, (Column){"n", "N"});
    for (size_t i = 0; names[i] != NULL; i++) {
        table_add_name(table, names[i]);
        table_add_word(table, "left out");
        table_add_count(table, i + 1);
    }
    table_print(table);
    return sheet_text(sheet);
}

#define TABULATE(sheet, ...) tabulate(sheet, (const char *[]){__VA_ARGS__, NULL})

static void text_aligns_by_display_width(Sheet *sheet, const void *unused)
{
    g_assert_cmpstr(TABULATE(sheet, "日本語", "e\xcc\x81", "\033[2J", ""), ==,
                    "# Name       N\n"
                    "  日本語     1\n"
                    "  e\xcc\x81          2\n"
                    "  \\x1b[2J    3\n"
                    "  [unknown]  4\n");
}

static void a_terminal_gets_both_ends_of_a_name(Sheet *sheet, const void *unused)
{
    sheet->printer.width = 20;
    g_assert_cmpstr(TABULATE(sheet, "std::vector<int>::clear", "一二三四五六七八九十", "f"), ==,
                    "# Name             N\n"
                    "  std::vec…:clear  1\n"
                    "  一二三四…八九十  2\n"
                    "  f                3\n");
}

static void a_pipe_gets_whole_names(Sheet *sheet, const void *unused)
{
    g_autofree char *name = g_strnfill(4096, 'x');

    g_assert_nonnull(strstr(TABULATE(sheet, name), name));
}

static void csv_is_quoted_and_inert(Sheet *sheet, const void *unused)
{
    sheet->printer.format = FORMAT_CSV;
    TABULATE(sheet, "a,b", "say \"hi\"", "=1+1", " @SUM(A1)", "a\nb", "");
    g_assert_cmpstr(TABULATE(sheet, "-[View draw]"), ==,
                    "name,n\r\n\"a,b\",1\r\n\"say \"\"hi\"\"\",2\r\n\"'=1+1\",3\r\n"
                    "\"' @SUM(A1)\",4\r\na\\x0ab,5\r\n,6\r\n\"'-[View draw]\",1\r\n");
}

static void streamed_json_reads_as_if_it_were_whole(Sheet *sheet, const void *unused)
{
    JsonStream stream = {sheet->printer.file};

    json_stream_open(&stream, json_pack("{s[s]}", "notices", "]\n"), "events");
    for (int count = 0; count < 3; count++) {
        json_stream_open(&stream, json_object(), "rows");
        for (int i = 0; i < count; i++) {
            json_stream_add(&stream, json_pack("{si}", "n", i));
        }
        json_stream_close(&stream);
    }
    json_stream_close(&stream);

    json_auto_t *whole = json_loads(sheet_text(sheet), 0, NULL);
    g_autofree char *expected = json_dumps(whole, JSON_INDENT(2));
    g_assert_cmpstr(sheet_text(sheet), ==, arena_printf(sheet->arena, "%s\n", expected));
}

static void decimals_round_as_printf_does(Sheet *sheet, const void *unused)
{
    for (int i = -10; i < 20000; i++) {
        double number = i < 19000 ? i / 1000.0 : g_test_rand_double() * (double)(1L << i % 60);
        g_assert_cmpstr(decimal_format(number, i & 3).text, ==,
                        short_printf("%.*f", i & 3, number).text);
    }
}

static void json_numbers_stay_numbers(Sheet *sheet, const void *unused)
{
    json_print(sheet->printer.file,
               json_pack("[ooooo]", json_sum(INT64_MAX), json_sum((Sum)1 << 64),
                         json_percent(74.84), json_name(""), json_name("\xc3")));
    g_assert_cmpstr(sheet_text(sheet), ==,
                    "[\n  9223372036854775807,\n  1.84467440737096e19,\n  74.84,\n  null,\n"
                    "  \"\\\\xc3\"\n]\n");
}

static uint32_t add_node(Sheet *sheet, uint32_t parent, Pfleet__Kind kind, char *dso, char *name,
                         Sum weight)
{
    Pfleet__Tree *tree = sheet->profile->tree;
    Pfleet__Frame *frame = MESSAGE_NEW(sheet->arena, frame);

    frame->kind = kind;
    frame->dso = dso;
    frame->name = name;
    MESSAGE_APPEND(sheet->arena, tree, frames, frame);
    MESSAGE_APPEND(sheet->arena, tree, parent, parent);
    MESSAGE_APPEND(sheet->arena, tree, frame, (uint32_t)tree->n_frames);
    MESSAGE_APPEND(sheet->arena, tree, samples, weight > 0);
    MESSAGE_APPEND(sheet->arena, tree, weight_low, (uint64_t)weight);
    MESSAGE_APPEND(sheet->arena, tree, weight_high, (uint64_t)(weight >> 64));
    return (uint32_t)tree->n_parent;
}

static void folded_keeps_frames_and_weights(Sheet *sheet, const void *unused)
{
    uint32_t named = add_node(sheet, 0, PFLEET__KIND__KEY, "", "a;b", 0);
    uint32_t unnamed = add_node(sheet, 0, PFLEET__KIND__KEY, "", "", 1);
    uint32_t library = add_node(sheet, named, PFLEET__KIND__USER, "libz.so", "", 7);

    add_node(sheet, library, PFLEET__KIND__KERNEL, "", "new\nline", (Sum)1 << 64);
    add_node(sheet, unnamed, PFLEET__KIND__USER, "[vdso]", "", 2);
    add_node(sheet, named, PFLEET__KIND__PRUNED, "", "[pruned]", 3);
    render_folded(sheet->printer.file, sheet->profile->tree, &(FoldedStyle){.mark_frames = true});
    g_assert_cmpstr(sheet_text(sheet), ==,
                    "a:b;[libz.so] 7\n"
                    "a:b;[libz.so];new\\x0aline_[k] 18446744073709551616\n"
                    "a:b;[pruned] 3\n"
                    "[unknown] 1\n"
                    "[vdso] 2\n");
}

static void trees_indent_at_forks_and_are_pruned(Sheet *sheet, const void *unused)
{
    uint32_t root = add_node(sheet, 0, PFLEET__KIND__USER, "", "malloc", 0);
    uint32_t light = add_node(sheet, root, PFLEET__KIND__USER, "", "light", 30);
    uint32_t heavy = add_node(sheet, root, PFLEET__KIND__USER, "", "heavy", 0);

    add_node(sheet, light, PFLEET__KIND__USER, "", "rare", 1);
    add_node(sheet, heavy, PFLEET__KIND__USER, "", "main", 69);
    sheet->profile->total->weight = wide_new(sheet->arena, 100);
    render_call_trees(&sheet->printer, &sheet->result, &(ProfileStyle){.percent_limit = 2},
                      PFLEET__VIEW__CALLERS);
    g_assert_cmpstr(strstr(sheet_text(sheet), "   100.00%"), ==,
                    "   100.00%                 [.] malloc\n"
                    "    69.00%                 ├─ [.] heavy\n"
                    "    69.00%                 │  [.] main\n"
                    "    31.00%                 └─ [.] light\n");
}

static void counters_say_what_they_are(Sheet *sheet, const void *unused)
{
    static const struct {
        char *event;
        bool is_ratio;
        bool estimated;
        Pfleet__Status status;
        const char *text;
    } cases[] = {
        {"cycles", false, false, PFLEET__STATUS__COUNTED, "1,234"},
        {"cycles", false, true, PFLEET__STATUS__COUNTED, "~1,234"},
        {"cycles", false, false, PFLEET__STATUS__NOT_COUNTED, "<not counted>"},
        {"ipc", true, false, PFLEET__STATUS__NOT_SUPPORTED, "<not supported>"},
        {"ipc", true, false, PFLEET__STATUS__COUNTED, "0.25"},
        {"cache-miss-rate", true, false, PFLEET__STATUS__COUNTED, "25.00%"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pfleet__CounterTable counters = {.event = cases[i].event,
                                         .is_ratio = cases[i].is_ratio,
                                         .estimated = cases[i].estimated};
        Pfleet__CounterRow row = {
            .status = cases[i].status, .value = wide_new(sheet->arena, 1234), .ratio = 0.25};
        g_assert_cmpstr(counter_format(&counters, &row).text, ==, cases[i].text);
    }
}

static void a_gauge_is_called_one(Sheet *sheet, const void *unused)
{
    sheet->profile->event = "inuse_space";
    for (int is_gauge = 0; is_gauge <= 1; is_gauge++) {
        sheet->profile->is_gauge = is_gauge;

        g_autofree char *text = profile_describe(sheet->profile);
        json_auto_t *json = json_profile(sheet->profile);
        g_assert_cmpint(strstr(text, "'inuse_space', a gauge averaged over time;") != NULL, ==,
                        is_gauge);
        g_assert_true(json_object_get(json, "is_gauge") == json_boolean(is_gauge));
    }
}

static void a_tree_with_a_cycle_is_refused(Sheet *sheet, const void *unused)
{
    g_autoptr(GError) error = NULL;

    add_node(sheet, 1, PFLEET__KIND__USER, "", "its own parent", 1);
    g_assert_false(reply_check(sheet->result.reply, sheet->arena, &error));
    g_assert_true(error_is(error, ERROR_INVALID));
}

#define ADD(test) g_test_add("/render/" #test, Sheet, NULL, sheet_open, test, sheet_close)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(text_aligns_by_display_width);
    ADD(a_terminal_gets_both_ends_of_a_name);
    ADD(a_pipe_gets_whole_names);
    ADD(csv_is_quoted_and_inert);
    ADD(json_numbers_stay_numbers);
    ADD(streamed_json_reads_as_if_it_were_whole);
    ADD(decimals_round_as_printf_does);
    ADD(folded_keeps_frames_and_weights);
    ADD(trees_indent_at_forks_and_are_pruned);
    ADD(counters_say_what_they_are);
    ADD(a_gauge_is_called_one);
    ADD(a_tree_with_a_cycle_is_refused);
    return g_test_run();
}
