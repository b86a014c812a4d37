#include "cli/text/diff.h"

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/comparison.h"
#include "formats/json/diff.h"

enum {
    EXIT_GATE_FAILED = 3
};

static const Usage usage = {
    .name = "pfleet diff",
    .arguments = "[OLD.db NEW.db]",
    .about = "Show what grew and what shrank, and which of that is more than noise.\v"
             "The selectors choose the new side. The base, which it is compared with, has the\n"
             "same selectors, except those that you give again with --base- in front.\n"
             "\n"
             "Examples:\n"
             "  pfleet diff before.db after.db\n"
             "  pfleet diff --host 'web*' --at 14:30 --window 10m\n"
             "  pfleet diff --since 1h --base-since 25h --base-until 24h\n"
             "  pfleet diff --host canary1 --base-host 'web*' --since 10m --fail-above 10%",
};

static bool show(const QueryResult *result, const QueryResult *base, OutputFormat format,
                 GError **error)
{
    if (format == FORMAT_CSV) {
        view_warn_of_silence(base);
        view_warn_of_silence(result);
    }
    Printer printer = output_open(format);
    if (format == FORMAT_JSON) {
        json_write_diff(printer.file, result, base->source);
    } else {
        diff_print(&printer, result, base);
    }
    return output_close(&printer, error);
}

bool command_diff(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_empty();
    g_auto(GStrv) arguments = NULL;
    ComparisonView comparison = comparison_view_start(&view);
    OptionGroup groups[] = {
        comparison_selection_options(&comparison.sides),
        diff_request_start(&view.selection),
        view_table_options(&view),
        {0},
    };
    QueryResult result;
    QueryResult base;

    if (!view_parse_flags(&view, &usage, groups, argc, argv, &arguments, error) ||
        !comparison_view_finish(&comparison, arguments, error) ||
        !comparison_view_ask(&comparison, &result, &base, error) ||
        !show(&result, &base, view.format, error)) {
        return false;
    }
    if (result.reply->diff->gate_failed) {
        g_autofree char *reason = diff_describe_failure(result.reply);
        log_line("%s", reason);
        *status = EXIT_GATE_FAILED;
    }
    return true;
}
