#include "query/admin_request.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "model/spans.h"

#define REQUEST_SIZE_MAX (64 * KIB)
#define IMPORT_CHECK_SIZE_MAX (8 * MIB)

enum {
    LOGGED_HOSTS_MAX = 100
};

struct AdminRequest {
    Arena *arena;
    const char *key_name;
    GStrv allowed; // NULL for any host
    const Pfleet__Envelope *request;
    Pfleet__Envelope *builder;
    int64_t now_ns;
};

static bool check_request(const Pfleet__Envelope *request, const Grant *grant, GError **error)
{
    size_t size = protobuf_c_message_get_packed_size(&request->base);

    if (request->body_case == PFLEET__ENVELOPE__BODY_IMPORT_CHECK) {
        return size <= IMPORT_CHECK_SIZE_MAX ||
               fail(error, ERROR_INVALID, "the check is past 8 MiB\nhint: send it in pieces");
    }
    if (request->body_case != PFLEET__ENVELOPE__BODY_ADD_SYMBOLS) {
        return size <= REQUEST_SIZE_MAX ||
               fail(error, ERROR_INVALID, "the list of hosts is past 64 KiB\nhint: use globs");
    }
    if (grant != NULL && grant->hosts != NULL) {
        return fail(error, ERROR_DENIED,
                    "the key '%s' is for some hosts, so it may not add symbols, which are for all\n"
                    "hint: use an operator's key that was made without --hosts",
                    grant->name);
    }
    return size <= PIECE_SIZE_MAX ||
           fail(error, ERROR_INVALID, "the symbols are past 2 MiB\nhint: send them in pieces");
}

AdminRequest *admin_request_new(const Pfleet__Envelope *request, const Grant *grant, GError **error)
{
    if (!check_request(request, grant, error)) {
        return NULL;
    }
    g_autoptr(AdminRequest) order = g_new0(AdminRequest, 1);
    order->arena = arena_new();
    order->key_name = arena_strdup(order->arena, grant != NULL ? grant->name : "");
    order->allowed = grant != NULL && grant->hosts != NULL ? text_split_list(grant->hosts) : NULL;
    order->request = message_copy(order->arena, &request->base, error);
    order->builder = MESSAGE_NEW(order->arena, envelope);
    order->now_ns = clock_wall_ns();
    return order->request != NULL ? g_steal_pointer(&order) : NULL;
}

void admin_request_set_time(AdminRequest *order, int64_t now_ns)
{
    order->now_ns = now_ns;
}

void admin_request_free(AdminRequest *order)
{
    g_strfreev(order->allowed);
    arena_free(order->arena);
    g_free(order);
}

static bool is_retire(const AdminRequest *order)
{
    return order->request->body_case == PFLEET__ENVELOPE__BODY_RETIRE;
}

static bool adds_symbols(const AdminRequest *order)
{
    return order->request->body_case == PFLEET__ENVELOPE__BODY_ADD_SYMBOLS;
}

static bool checks_import(const AdminRequest *order)
{
    return order->request->body_case == PFLEET__ENVELOPE__BODY_IMPORT_CHECK;
}

bool admin_request_writes(const AdminRequest *order)
{
    if (checks_import(order)) {
        return false;
    }
    return is_retire(order) || adds_symbols(order) || order->request->delete_->confirmed;
}

static bool run_retire(AdminRequest *order, Store *store, GError **error)
{
    g_auto(GStrv) names = store_retire(store, order->request->retire, order->allowed, error);
    Pfleet__Retired *retired = MESSAGE_NEW(order->arena, retired);

    for (char **name = names; names != NULL && *name != NULL; name++) {
        MESSAGE_APPEND(order->arena, retired, hosts, arena_strdup(order->arena, *name));
    }
    order->builder->body_case = PFLEET__ENVELOPE__BODY_RETIRED;
    order->builder->retired = retired;
    return names != NULL;
}

static bool run_delete(AdminRequest *order, Store *store, GError **error)
{
    order->builder->body_case = PFLEET__ENVELOPE__BODY_DELETED;
    order->builder->deleted =
        store_delete(store, order->request->delete_, order->allowed, order->arena, error);
    return order->builder->deleted != NULL;
}

static bool run_add_symbols(AdminRequest *order, Store *store, GError **error)
{
    const Pfleet__AddSymbols *piece = order->request->add_symbols;

    order->builder->body_case = PFLEET__ENVELOPE__BODY_SYMBOLS_ADDED;
    order->builder->symbols_added = MESSAGE_NEW(order->arena, symbols_added);
    return piece_check(piece, error) &&
           store_add_symbols(store, piece, order->now_ns, order->builder->symbols_added, error);
}

static bool run_import_check(AdminRequest *order, Store *store, GError **error)
{
    order->builder->body_case = PFLEET__ENVELOPE__BODY_IMPORT_VERDICTS;
    order->builder->import_verdicts = store_check_import(store, order->request->import_check,
                                                         order->allowed, order->arena, error);
    return order->builder->import_verdicts != NULL;
}

bool admin_request_run(AdminRequest *order, Store *store, GError **error)
{
    if (checks_import(order)) {
        return run_import_check(order, store, error);
    }
    if (adds_symbols(order)) {
        return run_add_symbols(order, store, error);
    }
    return (is_retire(order) ? run_retire : run_delete)(order, store, error);
}

Pfleet__Envelope *admin_request_answer(const AdminRequest *order)
{
    return order->builder;
}

static void log_change(const AdminRequest *order, const char *change, char *const *hosts,
                       size_t count)
{
    g_autofree char *list = text_summary(hosts, count, LOGGED_HOSTS_MAX);

    if (count > 0) {
        log_line("the key '%s' %s %s", order->key_name, change, list);
    }
}

void admin_request_log(const AdminRequest *order)
{
    if (is_retire(order)) {
        const Pfleet__Retired *retired = order->builder->retired;
        log_change(order, "retired", retired->hosts, retired->n_hosts);
    } else if (adds_symbols(order)) {
        log_line("the key '%s' added symbols of the build %s", order->key_name,
                 order->request->add_symbols->build_id);
    } else if (admin_request_writes(order)) {
        const Pfleet__Deleted *deleted = order->builder->deleted;
        const char *capture = order->request->delete_->capture;
        g_autofree char *change = g_strdup_printf(
            "deleted %s samples%s%s, %s, of", sum_format_grouped(deleted->samples).text,
            capture[0] != '\0' ? " of the capture " : "", capture,
            moment_format_range(deleted->since_ns, deleted->until_ns).text);
        log_change(order, change, deleted->hosts, deleted->n_hosts);
    }
}
