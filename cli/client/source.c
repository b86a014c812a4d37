#include "cli/client/source.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/client/remote.h"
#include "cli/terminal/progress.h"
#include "query/admin_request.h"
#include "query/query.h"
#include "query/reply/reply_check.h"
#include "transport/address.h"

struct Source {
    char *name;   // of a file
    Store *store; // one of these two
    Remote *remote;
};

enum {
    OPTION_KEY = OPTION_LONG_ONLY,
    OPTION_SERVER,
};

static const struct argp_option flags[] = {
    {"input", 'i', "FILE", 0, "Read this database"},
    {"key", OPTION_KEY, "FILE", 0, "Ask the aggregator that this key file names"},
    {"server", OPTION_SERVER, "HOST:PORT,...", 0, "Use these addresses instead of the key file's"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    SourceOptions *options = target;

    switch (key) {
    case 'i':
        options->input = value;
        return true;
    case OPTION_KEY:
        options->key = value;
        return true;
    default:
        return address_flag_add(&options->server, value, error);
    }
}

OptionGroup source_options(SourceOptions *options)
{
    return (OptionGroup){"Source (else $PFLEET_KEY, ./pfleet.db or ~/.config/pfleet/key):", flags,
                         set_option, options};
}

static bool open_file(Source *source, const char *path, const char *server, GError **error)
{
    if (server != NULL) {
        return fail(error, ERROR_USAGE,
                    "--server is for an aggregator, but the source is the file %s\n"
                    "hint: name the aggregator's key with --key FILE, and no -i",
                    path);
    }
    source->name = g_strdup(path);
    source->store = store_open(path, STORE_READ, error);
    return source->store != NULL;
}

static bool open_aggregator(Source *source, const char *key_path, const char *server,
                            GError **error)
{
    source->remote = remote_open(key_path, server, error);
    return source->remote != NULL;
}

static const char *named_key(const SourceOptions *options)
{
    const char *path = options->key != NULL ? options->key : getenv("PFLEET_KEY");

    return path != NULL && path[0] != '\0' ? path : NULL;
}

char *source_key_path(const SourceOptions *options)
{
    g_autofree char *home_key = g_build_filename(g_get_home_dir(), ".config/pfleet/key", NULL);

    return g_strdup(named_key(options) != NULL    ? named_key(options)
                    : access(home_key, F_OK) == 0 ? home_key
                                                  : NULL);
}

static bool open_first(Source *source, const SourceOptions *options, GError **error)
{
    g_autofree char *key_path = source_key_path(options);

    if (options->input != NULL) {
        return open_file(source, options->input, options->server, error);
    }
    if (named_key(options) == NULL && access(DATABASE_DEFAULT, F_OK) == 0) {
        if (key_path != NULL) {
            log_line("reading ./" DATABASE_DEFAULT ", which hides your key\n"
                     "hint: to ask the aggregator instead, add --key %s",
                     key_path);
        }
        return open_file(source, DATABASE_DEFAULT, options->server, error);
    }
    if (key_path != NULL) {
        return open_aggregator(source, key_path, options->server, error);
    }
    return fail(error, ERROR_FAILED,
                "there is nothing to read: no ./" DATABASE_DEFAULT " and no key\n"
                "hint: record some with `pfleet record -- COMMAND`, name a file with -i FILE, or "
                "an aggregator with --key FILE");
}

Source *source_open(const SourceOptions *options, GError **error)
{
    g_autoptr(Source) source = g_new0(Source, 1);

    return open_first(source, options, error) ? g_steal_pointer(&source) : NULL;
}

Source *source_of_store(Store *store, const char *name)
{
    Source *source = g_new(Source, 1);

    *source = (Source){g_strdup(name), store};
    return source;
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

Pfleet__Reply *source_query(Source *source, const Pfleet__Query *query, Arena *arena,
                            GError **error)
{
    QueryMonitor watch = {0};
    QuerySetting setting = {.now_ns = clock_wall_ns(), .monitor = &watch};

    SHOW_PROGRESS("querying", &watch.percent);
    if (!correct_range(source, query->since, query->until, error)) {
        return NULL;
    }
    Pfleet__Reply *reply = source->store != NULL
                               ? query_answer(source->store, query, &setting, arena, error)
                               : remote_query(source->remote, query, &watch.percent, arena, error);
    return reply != NULL && reply_check(reply, arena, error) ? reply : NULL;
}

static bool write_to_file(Source *source, AdminRequest *order, GError **error)
{
    // The handle that reads has shown that the file is there and is ours.
    store_close(source->store);
    source->store = store_open(source->name, STORE_RECORDING, error);
    return source->store != NULL && admin_request_run(order, source->store, error) &&
           store_commit(source->store, error);
}

static Pfleet__Envelope *submit_order(Source *source, const Pfleet__Envelope *request, Arena *arena,
                                      GError **error)
{
    if (source->remote != NULL) {
        return remote_order(source->remote, request, arena, error);
    }
    g_autoptr(AdminRequest) order = admin_request_new(request, NULL, error);
    bool is_done = order != NULL &&
                   (admin_request_writes(order) ? write_to_file(source, order, error)
                                                : admin_request_run(order, source->store, error));
    return is_done ? message_copy(arena, &admin_request_answer(order)->base, error) : NULL;
}

Pfleet__Retired *source_retire(Source *source, const Pfleet__Retire *retire, Arena *arena,
                               GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.body_case = PFLEET__ENVELOPE__BODY_RETIRE;
    request.retire = (Pfleet__Retire *)retire;

    SHOW_PROGRESS("retiring", NULL);
    const Pfleet__Envelope *answer = submit_order(source, &request, arena, error);
    return answer != NULL ? answer->retired : NULL;
}

Pfleet__Deleted *source_delete(Source *source, const Pfleet__Delete *wanted, Arena *arena,
                               GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.body_case = PFLEET__ENVELOPE__BODY_DELETE;
    request.delete_ = (Pfleet__Delete *)wanted;

    SHOW_PROGRESS(wanted->confirmed ? "deleting" : "querying", NULL);
    if (!correct_range(source, wanted->since, wanted->until, error)) {
        return NULL;
    }
    const Pfleet__Envelope *answer = submit_order(source, &request, arena, error);
    return answer != NULL ? answer->deleted : NULL;
}

Pfleet__SymbolsAdded *source_add_symbols(Source *source, const Pfleet__AddSymbols *piece,
                                         Arena *arena, GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.body_case = PFLEET__ENVELOPE__BODY_ADD_SYMBOLS;
    request.add_symbols = (Pfleet__AddSymbols *)piece;

    const Pfleet__Envelope *answer = submit_order(source, &request, arena, error);
    return answer != NULL ? answer->symbols_added : NULL;
}
