#include "query/compare/comparison.h"

#include "base/error.h"
#include "query/compare/diff/diff.h"
#include "query/compare/diff/extra_tables.h"
#include "query/compare/diff/fetch_sides.h"
#include "query/compare/outliers/outliers.h"
#include "query/reply/reply_check.h"

bool view_is_comparison(Pfleet__View view)
{
    return view == PFLEET__VIEW__DIFF || view == PFLEET__VIEW__DIFF_STACKS ||
           view == PFLEET__VIEW__OUTLIERS;
}

static bool check_outlier_keys(const Pfleet__Query *query, GError **error)
{
    for (size_t i = 0; i < query->n_keys; i++) {
        if (g_strv_contains((const char *[]){"host", "pid", "tid", NULL}, query->keys[i])) {
            return fail(error, ERROR_USAGE,
                        "hosts cannot be compared by %s, which they never share\n"
                        "hint: try --sort comm",
                        query->keys[i]);
        }
    }
    return true;
}

static bool check_ranges(const Pfleet__Query *query, GError **error)
{
    const Pfleet__BaseSelection *base = query->base_selection;
    bool has_range = query->since != NULL || query->until != NULL ||
                     (base != NULL && (base->since != NULL || base->until != NULL));

    if (query->window_ns > 0 && query->at == NULL) {
        return fail(error, ERROR_USAGE, "--window needs --at\nhint: add --at TIME");
    }
    return query->at == NULL || !has_range ||
           fail(error, ERROR_USAGE,
                "--at sets both ranges, so it cannot go with --since, --until, --base-since or "
                "--base-until\nhint: set their length with --window");
}

bool comparison_check_query(const Pfleet__Query *query, GError **error)
{
    if (query->view == PFLEET__VIEW__OUTLIERS) {
        return check_outlier_keys(query, error);
    }
    // No growth is above NaN, so such a gate would pass everything.
    if (query->gate != NULL && !(query->gate->percent >= 0)) {
        return fail(error, ERROR_USAGE,
                    "the gate must be a percentage of 0 or more\nhint: try --fail-above 10%%");
    }
    return check_ranges(query, error);
}

static Pfleet__Reply *answer_diff(const Pfleet__Query *query, const QuerySource *source,
                                  const QuerySource *base_source, Arena *arena, GError **error)
{
    Sides sides;

    if (!fetch_sides(query, source, base_source, &sides, arena, error)) {
        return NULL;
    }
    if (query->view == PFLEET__VIEW__DIFF_STACKS) {
        return diff_of_stacks(&sides, arena);
    }
    return extra_tables_fetch(&sides, query->gate != NULL, arena, error)
               ? diff_of_rows(&sides, query, arena, error)
               : NULL;
}

Pfleet__Reply *comparison_answer(const Pfleet__Query *query, const QuerySource *source,
                                 const QuerySource *base_source, Arena *arena, GError **error)
{
    if (!comparison_check_query(query, error)) {
        return NULL;
    }
    Pfleet__Reply *reply = query->view == PFLEET__VIEW__OUTLIERS
                               ? outliers_answer(query, source, arena, error)
                               : answer_diff(query, source, base_source, arena, error);

    return reply != NULL && reply_check(reply, arena, error) ? reply : NULL;
}

// A refusal has no code for an unknown view, but the words of the release can no longer change.
bool comparison_was_unknown(const Pfleet__Query *query, const GError *failure)
{
    return view_is_comparison(query->view) && error_is(failure, ERROR_USAGE) &&
           g_str_has_prefix(failure->message,
                            short_printf("view %d is unknown here", query->view).text);
}

bool comparison_check_reply(const Pfleet__Query *query, const Pfleet__Reply *reply, GError **error)
{
    bool has_result =
        query->view == PFLEET__VIEW__OUTLIERS ? reply->outliers != NULL : reply->diff != NULL;

    return !view_is_comparison(query->view) || has_result ||
           fail(error, ERROR_INVALID,
                "the reply lacks the comparison that was asked for\nhint: compare `pfleet "
                "--version` with the aggregator's");
}
