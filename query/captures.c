// The view CAPTURES, and the error for a capture that does not exist.
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "query/reply_builder.h"

#define HOW_TO_CAPTURE "`pfleet record --host 'web*' --for 10s` makes one"

static void describe(ReplyBuilder *builder, const Coverage *coverage, Pfleet__CaptureStatus *status)
{
    for (size_t i = 0; i < coverage->hosts->len; i++) {
        const char *host = g_array_index(coverage->hosts, HostCoverage, i).host_info->host;
        REPLY_APPEND(builder, status, hosts, arena_strdup(builder->arena, host));
    }
    for (size_t i = 0; i < coverage->events->len; i++) {
        const EventCoverage *event = &g_array_index(coverage->events, EventCoverage, i);
        if (event->sampled) {
            REPLY_APPEND(builder, status, events, arena_strdup(builder->arena, event->name));
            status->samples += event->samples;
            status->lost += event->lost;
        }
    }
}

// Adds the capture to the reply, unless none of its hosts is selected.
static bool list_capture(ReplyBuilder *builder, const CaptureOutline *capture, GError **error)
{
    Filter filter = builder->parsed->filter;

    filter.capture = capture->name;
    filter.since_ns = 0;
    filter.until_ns = INT64_MAX;
    g_autoptr(Snapshot) snapshot = snapshot_open(builder->store, &filter, &(Grouping){0}, error);
    if (snapshot == NULL || snapshot_coverage(snapshot)->hosts->len == 0) {
        return snapshot != NULL;
    }
    Pfleet__Reply *reply = builder->reply;
    Pfleet__CaptureStatus *status = MESSAGE_NEW(builder->arena, capture_status);

    status->name = arena_strdup(builder->arena, capture->name);
    status->since_ns = capture->start_ns;
    status->until_ns = capture->end_ns;
    describe(builder, snapshot_coverage(snapshot), status);
    reply->since_ns = capture->start_ns; // they come newest first
    reply->until_ns = MAX(reply->until_ns, capture->end_ns);
    REPLY_APPEND(builder, reply, captures, status);
    return true;
}

static bool is_selected(const ParsedQuery *parsed, const CaptureOutline *capture)
{
    const Pfleet__Query *query = parsed->query;

    return (query->since == NULL || capture->end_ns > query->since->ns) &&
           (query->until == NULL || capture->start_ns < query->until->ns) &&
           (parsed->filter.capture == NULL || strcmp(query->capture, capture->name) == 0);
}

static int add_host(void *name, void *unused, void *context)
{
    ReplyBuilder *builder = context;

    REPLY_APPEND(builder, builder->reply, hosts, name);
    return false;
}

// Adds the hosts of all listed captures to the reply, sorted.
static void list_hosts(ReplyBuilder *builder)
{
    g_autoptr(GTree) names = g_tree_new((GCompareFunc)strcmp);

    for (size_t i = 0; i < builder->reply->n_captures; i++) {
        const Pfleet__CaptureStatus *capture = builder->reply->captures[i];
        for (size_t j = 0; j < capture->n_hosts; j++) {
            g_tree_insert(names, capture->hosts[j], NULL);
        }
    }
    g_tree_foreach(names, add_host, builder);
}

bool reply_captures(ReplyBuilder *builder, GError **error)
{
    g_autoptr(GArray) captures = store_captures(builder->store, error);

    if (captures == NULL) {
        return false;
    }
    size_t wanted = reply_row_count(builder, captures->len);
    for (size_t i = 0; i < captures->len && builder->reply->n_captures < wanted; i++) {
        const CaptureOutline *capture = &g_array_index(captures, CaptureOutline, i);
        if (is_selected(builder->parsed, capture) && !list_capture(builder, capture, error)) {
            return false;
        }
    }
    list_hosts(builder);
    return builder->reply->n_captures > 0 ||
           fail(error, ERROR_NO_DATA, "%s",
                captures->len == 0
                    ? "there are no captures\nhint: " HOW_TO_CAPTURE
                    : "no capture matches\nhint: without selectors, `pfleet captures` lists all");
}

bool reply_fail_no_capture(ReplyBuilder *builder, GError **error)
{
    const char *name = builder->parsed->filter.capture;
    g_autoptr(GArray) captures = store_captures(builder->store, error);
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
