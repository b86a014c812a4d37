// The list of captures, and what to say of one that is not in it.
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "query/reply_builder.h"

#define HOW_TO_CAPTURE "`pfleet record --host 'web*' --for 10s` makes one"

static void describe(Answer *answer, const Coverage *coverage, Pfleet__CaptureStatus *status)
{
    for (size_t i = 0; i < coverage->hosts->len; i++) {
        const char *host = g_array_index(coverage->hosts, HostCoverage, i).origin->host;
        ANSWER_APPEND(answer, status, hosts, arena_strdup(answer->arena, host));
    }
    for (size_t i = 0; i < coverage->events->len; i++) {
        const EventCoverage *event = &g_array_index(coverage->events, EventCoverage, i);
        if (event->sampled) {
            ANSWER_APPEND(answer, status, events, arena_strdup(answer->arena, event->name));
            status->samples += event->samples;
            status->lost += event->lost;
        }
    }
}

// Unless none of its hosts is selected.
static bool list_capture(Answer *answer, const CaptureOutline *capture, GError **error)
{
    Filter filter = answer->question->filter;

    filter.capture = capture->name;
    filter.since_ns = 0;
    filter.until_ns = INT64_MAX;
    g_autoptr(Slice) slice = slice_open(answer->store, &filter, &(Grouping){0}, error);
    if (slice == NULL || slice_coverage(slice)->hosts->len == 0) {
        return slice != NULL;
    }
    Pfleet__Reply *reply = answer->reply;
    Pfleet__CaptureStatus *status = MESSAGE_NEW(answer->arena, capture_status);

    status->name = arena_strdup(answer->arena, capture->name);
    status->since_ns = capture->start_ns;
    status->until_ns = capture->end_ns;
    describe(answer, slice_coverage(slice), status);
    reply->since_ns = capture->start_ns; // they come newest first
    reply->until_ns = MAX(reply->until_ns, capture->end_ns);
    ANSWER_APPEND(answer, reply, captures, status);
    return true;
}

static bool is_selected(const Question *question, const CaptureOutline *capture)
{
    const Pfleet__Query *query = question->query;

    return (query->since == NULL || capture->end_ns > query->since->ns) &&
           (query->until == NULL || capture->start_ns < query->until->ns) &&
           (question->filter.capture == NULL || strcmp(query->capture, capture->name) == 0);
}

static int add_host(void *name, void *unused, void *context)
{
    Answer *answer = context;

    ANSWER_APPEND(answer, answer->reply, hosts, name);
    return false;
}

// Those of any capture that is listed, sorted.
static void list_hosts(Answer *answer)
{
    g_autoptr(GTree) names = g_tree_new((GCompareFunc)strcmp);

    for (size_t i = 0; i < answer->reply->n_captures; i++) {
        const Pfleet__CaptureStatus *capture = answer->reply->captures[i];
        for (size_t j = 0; j < capture->n_hosts; j++) {
            g_tree_insert(names, capture->hosts[j], NULL);
        }
    }
    g_tree_foreach(names, add_host, answer);
}

bool answer_captures(Answer *answer, GError **error)
{
    g_autoptr(GArray) captures = store_captures(answer->store, error);

    if (captures == NULL) {
        return false;
    }
    size_t wanted = answer_row_count(answer, captures->len);
    for (size_t i = 0; i < captures->len && answer->reply->n_captures < wanted; i++) {
        const CaptureOutline *capture = &g_array_index(captures, CaptureOutline, i);
        if (is_selected(answer->question, capture) && !list_capture(answer, capture, error)) {
            return false;
        }
    }
    list_hosts(answer);
    return answer->reply->n_captures > 0 ||
           fail(error, ERROR_NO_DATA, "%s",
                captures->len == 0
                    ? "there are no captures\nhint: " HOW_TO_CAPTURE
                    : "no capture matches\nhint: without selectors, `pfleet captures` lists all");
}

bool answer_fail_no_capture(Answer *answer, GError **error)
{
    const char *name = answer->question->filter.capture;
    g_autoptr(GArray) captures = store_captures(answer->store, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);

    if (captures == NULL) {
        return false;
    }
    for (size_t i = 0; i < captures->len; i++) {
        g_ptr_array_add(names, g_array_index(captures, CaptureOutline, i).name);
    }
    g_autofree char *suggestion = text_suggestion(name, (const char *const *)names->pdata);
    return fail(error, ERROR_NO_DATA, "there is no capture '%s'%s\nhint: %s", name, suggestion,
                names->len > 0 ? "`pfleet captures` lists those that have not expired"
                               : "there are none; " HOW_TO_CAPTURE);
}
