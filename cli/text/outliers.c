#include "cli/text/outliers.h"

#include <math.h>

#include "cli/text/columns.h"
#include "cli/text/diff.h"
#include "cli/text/header.h"
#include "cli/text/profile.h"
#include "query/reply/figures.h"
#include "query/reply/outliers_result.h"
#include "query/reply/wording.h"

enum {
    ROWS_SHOWN_MAX = 5 // of one host, in text
};

static ShortText format_load(const Pfleet__Profile *profile, double rate)
{
    double cores = cores_of(profile->unit, rate);

    return isnan(cores) ? rate_format(rate)
                        : short_printf("%.2f %s", cores, load_name(profile->event));
}

static void print_heading(const Printer *printer, const Pfleet__Profile *profile,
                          const Pfleet__Outlier *outlier)
{
    printer_next_section(printer);
    printer_comment(printer, "%s: score %.1f among %s", outlier->host, outlier->score,
                    outlier->group);
    if (outlier->rate > 0) {
        printer_comment(printer, "  load%s: %s; peers %s",
                        outlier->has_unusual_load ? " (unusual)" : "",
                        format_load(profile, outlier->rate).text,
                        format_load(profile, outlier->peer_rate).text);
    }
    for (size_t i = 0; i < outlier->n_differences; i++) {
        const Pfleet__HostDifference *difference = outlier->differences[i];
        printer_comment(printer, "  %s%s%s: %s; peers %s", difference->key,
                        *difference->exe != '\0' ? " of " : "", difference->exe, difference->value,
                        difference->peer_value);
    }
    printer_blank_comment(printer);
}

static Table *new_table(Printer *printer, const Pfleet__Reply *reply)
{
    Table *table = table_new(printer, TABLE_PLAIN);

    table_add_column(table, (Column){"host"});
    table_add_column(table, (Column){"score"});
    table_add_column(table, (Column){"percent", "Here", COLUMN_HEAT, 8});
    table_add_column(table, (Column){"peer_percent", "Peers", COLUMN_NUMBER, 7});
    table_add_key_columns(table, reply);
    return table;
}

static void print_outlier(Printer *printer, const Pfleet__Reply *reply,
                          const Pfleet__Outlier *outlier)
{
    g_autoptr(Table) table = new_table(printer, reply);
    size_t count = MIN(outlier->n_rows, printer->format == FORMAT_TEXT ? ROWS_SHOWN_MAX : SIZE_MAX);

    for (size_t i = 0; i < count; i++) {
        const Pfleet__OutlierRow *row = outlier->rows[i];
        table_add_name(table, outlier->host);
        table_add_word(table, decimal_format(outlier->score, 1).text);
        table_add_percent(table, row->percent);
        table_add_percent(table, row->peer_percent);
        table_add_key_cells(table, reply, row->cells, &row->kind);
    }
    print_heading(printer, reply->outliers->profile, outlier);
    table_print(table);
    if (count < outlier->n_rows) {
        printer_comment(printer, "and %zu more; --json has them all", outlier->n_rows - count);
    }
}

static void print_sensitivities(const Printer *printer, const Pfleet__Outliers *outliers)
{
    size_t count = 0;

    for (size_t i = 0; i < outliers->n_groups && count < OUTLIER_GROUPS_NAMED_MAX; i++) {
        const Pfleet__PeerGroup *group = outliers->groups[i];
        if (group->is_judged) {
            printer_comment(printer, "Could have shown in %s: %s in load, %s in a row of %g%%%s",
                            group->name, growth_format(group->detectable_load_ratio).text,
                            growth_format(group->detectable_row_ratio).text,
                            100 * OUTLIER_EXAMPLE_PART,
                            group->has_heavy_tails ? "; its spread has heavy tails" : "");
            count++;
        }
    }
}

void outliers_print(Printer *printer, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;
    const Pfleet__Outliers *outliers = reply->outliers;
    g_autofree char *groups = outliers_describe_groups(outliers, true);

    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    profile_print_summary(printer, outliers->profile);
    printer_comment(printer, "Peers: %s", groups ?: "too few to judge");
    print_sensitivities(printer, outliers);
    if (groups != NULL) {
        printer_comment(printer, "Outliers: %s",
                        outliers->host_count > 0 ? sum_format(outliers->host_count).text : "none");
    }
    if (printer->format == FORMAT_CSV) {
        g_autoptr(Table) headings = new_table(printer, reply);
        table_print(headings);
    }
    printer->has_table = true;
    for (size_t i = 0; i < outliers->n_hosts; i++) {
        print_outlier(printer, reply, outliers->hosts[i]);
    }
}
