#include "client/source.h"

#include "base/clock.h"
#include "base/error.h"
#include "client/remote.h"
#include "query/admin_request.h"
#include "query/compare/comparison.h"
#include "query/query.h"
#include "query/reply/reply_check.h"
#include "transport/address.h"

struct Source {
    char *name;   // of a file
    Store *store; // either this or `remote` is set
    Remote *remote;
    SourceHooks hooks;
};

// A call of a `start` hook, whose `end` is called when this goes out of scope.
typedef struct {
    void (*end)(void *value);
    void *value;
} HookScope;

static void hook_scope_end(HookScope *scope)
{
    if (scope->end != NULL) {
        scope->end(scope->value);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HookScope, hook_scope_end)

static HookScope report_progress(const Source *source, const char *activity,
                                 const atomic_uint *percent)
{
    const SourceHooks *hooks = &source->hooks;
    HookScope scope = {.end = hooks->progress_end};

    if (hooks->progress_start != NULL) {
        scope.value = hooks->progress_start(activity, percent);
    }
    return scope;
}

static Source *source_new(const SourceHooks *hooks)
{
    Source *source = g_new0(Source, 1);

    if (hooks != NULL) {
        source->hooks = *hooks;
    }
    return source;
}

Source *source_of_store(Store *store, const char *name, const SourceHooks *hooks)
{
    Source *source = source_new(hooks);

    source->name = g_strdup(name);
    source->store = store;
    return source;
}

Source *source_open_file(const char *path, const SourceHooks *hooks, GError **error)
{
    Store *store = store_open(path, STORE_READ, error);

    return store != NULL ? source_of_store(store, path, hooks) : NULL;
}

Source *source_open_aggregator(const char *key_path, const char *servers, const SourceHooks *hooks,
                               GError **error)
{
    g_autoptr(Source) source = source_new(hooks);

    source->remote = remote_open(key_path, servers, error);
    return source->remote != NULL ? g_steal_pointer(&source) : NULL;
}

void source_close(Source *source)
{
    g_clear_pointer(&source->store, store_close);
    g_clear_pointer(&source->remote, remote_close);
    g_free(source->name);
    g_free(source);
}

const char *source_name(const Source *source)
{
    return source->remote != NULL ? remote_address(source->remote) : source->name;
}

char *source_title(const Source *source)
{
    return source->remote != NULL ? address_list_format(remote_addresses(source->remote))
                                  : g_strdup(source->name);
}

bool source_is_file(const Source *source)
{
    return source->store != NULL;
}

static bool correct_moment(Source *source, Pfleet__Moment *moment, GError **error)
{
    int64_t offset_ns = 0;

    if (moment == NULL || !moment->is_relative || source->remote == NULL) {
        return true;
    }
    if (!remote_clock_offset(source->remote, &offset_ns, error)) {
        return false;
    }
    moment->ns = (int64_t)CLAMP((__int128)moment->ns - offset_ns, INT64_MIN, INT64_MAX);
    moment->is_relative = false;
    return true;
}

static bool correct_range(Source *source, Pfleet__Moment *since, Pfleet__Moment *until,
                          GError **error)
{
    return correct_moment(source, since, error) && correct_moment(source, until, error);
}

static Pfleet__Reply *query_aggregator(Source *source, const Pfleet__Query *query,
                                       atomic_uint *percent, Arena *arena, GError **error)
{
    g_auto(HookScope) cancellation = {.end = source->hooks.cancellation_end};
    int cancel_fd = -1;

    if (source->hooks.cancellation_start != NULL) {
        cancellation.value = source->hooks.cancellation_start(&cancel_fd);
    }
    return remote_query(source->remote, query, percent, cancel_fd, arena, error);
}

static bool correct_query_times(Source *source, const Pfleet__Query *query, GError **error)
{
    const Pfleet__BaseSelection *base = query->base_selection;

    return correct_range(source, query->since, query->until, error) &&
           correct_moment(source, query->at, error) &&
           (base == NULL || correct_range(source, base->since, base->until, error));
}

static Pfleet__Reply *ask(void *context, const Pfleet__Query *query, Arena *arena, GError **error)
{
    Source *source = context;
    QueryMonitor monitor = {0};
    QuerySetting setting = {.now_ns = clock_wall_ns(), .monitor = &monitor};

    G_GNUC_UNUSED g_auto(HookScope) progress =
        report_progress(source, "querying", &monitor.percent);
    if (!correct_query_times(source, query, error)) {
        return NULL;
    }
    Pfleet__Reply *reply = source->store != NULL
                               ? query_answer(source->store, query, &setting, arena, error)
                               : query_aggregator(source, query, &monitor.percent, arena, error);
    bool is_valid = reply != NULL && reply_check(reply, arena, error) &&
                    comparison_check_reply(query, reply, error);
    return is_valid ? reply : NULL;
}

Pfleet__Reply *source_query(Source *source, const Pfleet__Query *query, Arena *arena,
                            GError **error)
{
    g_autoptr(GError) failure = NULL;
    Pfleet__Reply *reply = ask(source, query, arena, &failure);

    if (reply != NULL) {
        return reply;
    }
    if (comparison_was_unknown(query, failure)) {
        return comparison_answer(query, &(QuerySource){.ask = ask, .context = source}, NULL, arena,
                                 error);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

Pfleet__Reply *source_compare(Source *source, Source *base, const Pfleet__Query *query,
                              Arena *arena, GError **error)
{
    return comparison_answer(query, &(QuerySource){.ask = ask, .context = source},
                             &(QuerySource){.ask = ask, .context = base}, arena, error);
}

static bool write_to_file(Source *source, AdminRequest *admin, GError **error)
{
    // Opening it for reading has already shown that the file exists and is a pfleet database.
    store_close(source->store);
    source->store = store_open(source->name, STORE_RECORDING, error);
    return source->store != NULL && admin_request_run(admin, source->store, error) &&
           store_commit(source->store, error);
}

static Pfleet__Envelope *submit(Source *source, const Pfleet__Envelope *request, Arena *arena,
                                GError **error)
{
    if (source->remote != NULL) {
        return remote_request(source->remote, request, arena, error);
    }
    g_autoptr(AdminRequest) admin = admin_request_new(request, NULL, error);
    bool is_done = admin != NULL &&
                   (admin_request_writes(admin) ? write_to_file(source, admin, error)
                                                : admin_request_run(admin, source->store, error));
    return is_done ? message_copy(arena, &admin_request_answer(admin)->base, error) : NULL;
}

Pfleet__Retired *source_retire(Source *source, const Pfleet__Retire *retire, Arena *arena,
                               GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.body_case = PFLEET__ENVELOPE__BODY_RETIRE;
    request.retire = (Pfleet__Retire *)retire;

    G_GNUC_UNUSED g_auto(HookScope) progress = report_progress(source, "retiring", NULL);
    const Pfleet__Envelope *response = submit(source, &request, arena, error);
    return response != NULL ? response->retired : NULL;
}

Pfleet__Deleted *source_delete(Source *source, const Pfleet__Delete *wanted, Arena *arena,
                               GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.body_case = PFLEET__ENVELOPE__BODY_DELETE;
    request.delete_ = (Pfleet__Delete *)wanted;

    G_GNUC_UNUSED g_auto(HookScope) progress =
        report_progress(source, wanted->confirmed ? "deleting" : "querying", NULL);
    if (!correct_range(source, wanted->since, wanted->until, error)) {
        return NULL;
    }
    const Pfleet__Envelope *response = submit(source, &request, arena, error);
    return response != NULL ? response->deleted : NULL;
}

Pfleet__SymbolsAdded *source_add_symbols(Source *source, const Pfleet__AddSymbols *piece,
                                         Arena *arena, GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.body_case = PFLEET__ENVELOPE__BODY_ADD_SYMBOLS;
    request.add_symbols = (Pfleet__AddSymbols *)piece;

    const Pfleet__Envelope *response = submit(source, &request, arena, error);
    return response != NULL ? response->symbols_added : NULL;
}
