#include "query/query.h"

#include <assert.h>

#include "base/error.h"
#include "query/compare/comparison.h"
#include "query/compare/diff/fetch_sides.h"
#include "query/events.h"
#include "query/notices.h"
#include "query/reply/reply_check.h"
#include "store/filter.h"

static void add_if_process_label(ReplyBuilder *builder, const SortKey *key)
{
    if (key->id == KEY_LABEL && key->scope == SCOPE_TASK) {
        REPLY_APPEND(builder, builder->reply, process_labels,
                     arena_strdup(builder->arena, key->name));
    }
}

static void describe_keys(ReplyBuilder *builder)
{
    const ParsedQuery *parsed = builder->parsed;

    for (size_t i = 0; i < parsed->grouping.key_count; i++) {
        const SortKey *key = &parsed->keys[i];
        REPLY_APPEND(builder, builder->reply, keys, arena_strdup(builder->arena, key->name));
        add_if_process_label(builder, key);
    }
    for (size_t i = 0; i < parsed->filter.condition_count; i++) {
        add_if_process_label(builder, &parsed->conditions[i].key);
    }
}

static bool fill_reply(ReplyBuilder *builder, int64_t now_ns, GError **error)
{
    const ParsedQuery *parsed = builder->parsed;
    Pfleet__Reply *reply = builder->reply;

    reply->since_ns = parsed->filter.since_ns;
    reply->until_ns = parsed->filter.until_ns;
    reply->bucket_ns = (uint64_t)parsed->grouping.bucket_ns;
    describe_keys(builder);
    for (size_t i = 0; i < builder->coverage->caveats->len; i++) {
        reply_notice(builder, "%s", (const char *)builder->coverage->caveats->pdata[i]);
    }
    reply_hosts(builder, now_ns);
    if (reply->n_hosts == 0 && reply->n_statuses == 0) {
        return reply_fail_no_batches(builder, error);
    }
    if (!reply_pass_on_notices(builder, error)) {
        return false;
    }
    switch (parsed->query->view) {
    case PFLEET__VIEW__HOSTS:
        return true;
    case PFLEET__VIEW__COUNTERS:
        return reply_counters(builder, error);
    case PFLEET__VIEW__HISTOGRAMS:
        return reply_histograms(builder, error);
    default:
        return reply_profiles(builder, error);
    }
}

static bool check_not_empty(ReplyBuilder *builder, GError **error)
{
    if (builder->catalog->hosts->len == 0 && builder->parsed->filter.capture != NULL) {
        return reply_fail_no_capture(builder, error);
    }
    return builder->catalog->hosts->len > 0 ||
           fail(error, ERROR_NO_DATA,
                "there is no data yet\nhint: an agent's first batch arrives after its --interval; "
                "`pfleet record -- COMMAND` makes a recording");
}

static bool check_size(const Pfleet__Reply *reply, size_t size_max, GError **error)
{
    return size_max == 0 || protobuf_c_message_get_packed_size(&reply->base) <= size_max ||
           fail(
               error, ERROR_FAILED,
               "the reply is past the limit of %s bytes\nhint: ask for less, with --top or --since",
               sum_format_grouped(size_max).text);
}

static bool answer_from_snapshot(ReplyBuilder builder, ParsedQuery *parsed,
                                 const QuerySetting *setting, GError **error)
{
    Filter *filter = &parsed->filter;
    g_autoptr(StoreCatalog) catalog = store_catalog(builder.store, filter->capture, error);

    builder.catalog = catalog;
    if (catalog == NULL || !check_not_empty(&builder, error) ||
        !events_check_known(&builder, error)) {
        return false;
    }
    parsed_query_apply_defaults(parsed, setting, catalog);

    g_autoptr(Snapshot) snapshot = parsed_query_open(parsed, builder.store, builder.arena, error);
    if (snapshot == NULL) {
        return false;
    }
    builder.snapshot = snapshot;
    builder.coverage = snapshot_coverage(snapshot);
    if (builder.coverage->since_ns > filter->since_ns) {
        builder.expiry = builder.coverage->caveats->pdata[0];
    }
    filter->since_ns = builder.coverage->since_ns;
    filter->until_ns = builder.coverage->until_ns;
    parsed->grouping.bucket_ns = builder.coverage->bucket_ns;
    if (fill_reply(&builder, setting->now_ns, error)) {
        return true;
    }
    if (builder.expiry != NULL && error != NULL && error_is(*error, ERROR_NO_DATA)) {
        error_hint(error, "%s", builder.expiry); // what was not found may have been before it
    }
    return false;
}

static Pfleet__Reply *answer_plain_view(Store *store, const Pfleet__Query *query,
                                        const QuerySetting *setting, Arena *arena, GError **error)
{
    ParsedQuery parsed;
    ReplyBuilder builder = {store, &parsed, .arena = arena, .reply = MESSAGE_NEW(arena, reply)};

    if (!parsed_query_read(&parsed, query, error)) {
        return NULL;
    }
    parsed.filter.deadline_ns = setting->deadline_ns;
    parsed.filter.monitor = setting->monitor;
    builder.reply->capture = arena_strdup(arena, query->capture);
    bool is_answered = query->view == PFLEET__VIEW__CAPTURES
                           ? reply_captures(&builder, error)
                           : answer_from_snapshot(builder, &parsed, setting, error);

    return is_answered ? builder.reply : NULL;
}

// A comparison's inner queries all get its own setting. So they share its deadline and its monitor,
// and count towards the memory of one query.
typedef struct {
    Store *store;
    const QuerySetting *setting;
} InnerQueries;

static_assert((int)BASE_HOSTS_MAX <= (int)WORDS_MAX, "a diff must be able to name so many hosts");

static Pfleet__Reply *ask_inner_query(void *context, const Pfleet__Query *query, Arena *arena,
                                      GError **error)
{
    const InnerQueries *inner = context;
    Pfleet__Reply *reply = answer_plain_view(inner->store, query, inner->setting, arena, error);

    return reply != NULL && reply_check(reply, arena, error) ? reply : NULL;
}

static bool check_alive(void *context, GError **error)
{
    const QuerySetting *setting = ((const InnerQueries *)context)->setting;
    Filter filter = {.deadline_ns = setting->deadline_ns, .monitor = setting->monitor};

    return filter_check_alive(&filter, error);
}

Pfleet__Reply *query_answer(Store *store, const Pfleet__Query *query, const QuerySetting *setting,
                            Arena *arena, GError **error)
{
    QuerySource source = {ask_inner_query, check_alive, &(InnerQueries){store, setting}};
    Pfleet__Reply *reply = view_is_comparison(query->view)
                               ? comparison_answer(query, &source, NULL, arena, error)
                               : answer_plain_view(store, query, setting, arena, error);

    return reply != NULL && check_size(reply, setting->reply_size_max, error) ? reply : NULL;
}
