#include "cli/source.h"

#include <stdlib.h>
#include <unistd.h>

#include "aggregator/query/query.h"
#include "aggregator/store/store.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/render/reply_check.h"
#include "proto/transport.h"

// A little past the aggregator's own deadline, so that its explanation arrives first.
#define PAGE_TIMEOUT_NS (65 * NS_PER_SECOND)

struct Source {
    char *name;
    Store *store; // one of these two
    Link *link;
    uint64_t request_id;
};

enum {
    OPTION_KEY = OPTION_LONG_ONLY,
    OPTION_SERVER,
};

static const struct argp_option flags[] = {
    {"input", 'i', "FILE", 0, "Read this database"},
    {"key", OPTION_KEY, "FILE", 0, "Ask the aggregator that this key file names"},
    {"server", OPTION_SERVER, "HOST:PORT", 0, "Reach that aggregator at another address"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    SourceOptions *options = target;
    Address address;

    switch (key) {
    case 'i':
        options->input = value;
        return true;
    case OPTION_KEY:
        options->key = value;
        return true;
    default:
        options->server = value;
        return address_parse(value, &address, error);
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
    KeyFile key;

    if (!key_file_read(key_path, server, &key, error)) {
        return false;
    }
    source->name = address_format(&key.server);
    source->link = link_open(&key, error);
    return source->link != NULL;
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

void source_close(Source *source)
{
    g_clear_pointer(&source->store, store_close);
    g_clear_pointer(&source->link, link_close);
    g_free(source->name);
    g_free(source);
}

const char *source_name(const Source *source)
{
    return source->name;
}

static bool is_answer_to(const Pfleet__Envelope *response, const Pfleet__Envelope *request)
{
    if (response->request_id != request->request_id) {
        return false;
    }
    if (request->body_case == PFLEET__ENVELOPE__BODY_RETIRE) {
        return response->body_case == PFLEET__ENVELOPE__BODY_RETIRED;
    }
    return response->body_case == PFLEET__ENVELOPE__BODY_PAGE &&
           (response->page->data.len > 0 || response->page->last);
}

static const Pfleet__Envelope *exchange(Source *source, Pfleet__Envelope *request, Arena *arena,
                                        GError **error)
{
    int64_t deadline_ns = clock_monotonic_ns() + PAGE_TIMEOUT_NS;
    Pfleet__Envelope *response = NULL;

    if (!link_send(source->link, request, error) ||
        !link_receive(source->link, -1, deadline_ns, arena, &response, error)) {
        return NULL;
    }
    if (response == NULL) {
        error_set(error, ERROR_FAILED,
                  "the aggregator at %s did not answer in %s\n"
                  "hint: ask for less with --since or --host, and see its log",
                  source->name, duration_format(PAGE_TIMEOUT_NS).text);
    } else if (response->body_case == PFLEET__ENVELOPE__BODY_REFUSAL) {
        refusal_to_error(response->refusal, error);
    } else if (!is_answer_to(response, request)) {
        error_set(error, ERROR_INVALID,
                  "the aggregator at %s sent something other than the answer\n"
                  "hint: compare `pfleet --version` with the aggregator's",
                  source->name);
    } else {
        return response;
    }
    return NULL;
}

static Pfleet__Reply *ask_aggregator(Source *source, const Pfleet__Query *query, Arena *arena,
                                     GError **error)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.request_id = ++source->request_id;
    request.body_case = PFLEET__ENVELOPE__BODY_QUERY;
    request.query = (Pfleet__Query *)query;
    for (bool last = false; !last && frame->len <= REPLY_SIZE_MAX;) {
        g_autoptr(Arena) scratch = arena_new();
        const Pfleet__Envelope *response = exchange(source, &request, scratch, error);
        if (response == NULL) {
            return NULL;
        }
        const Pfleet__Page *page = response->page;
        g_byte_array_append(frame, page->data.data, (unsigned)page->data.len);
        last = page->last;
        request.body_case = PFLEET__ENVELOPE__BODY_PAGE_AT;
        request.page_at = frame->len;
    }
    return message_decompress(arena, &pfleet__reply__descriptor, frame->data, frame->len,
                              REPLY_SIZE_MAX, error);
}

Pfleet__Reply *source_query(Source *source, const Pfleet__Query *query, Arena *arena,
                            GError **error)
{
    QuerySetting setting = {.now_ns = clock_wall_ns()};
    Pfleet__Reply *reply = source->store != NULL
                               ? query_answer(source->store, query, &setting, arena, error)
                               : ask_aggregator(source, query, arena, error);

    return reply != NULL && reply_check(reply, arena, error) ? reply : NULL;
}

static GStrv retire_in_file(Source *source, const Pfleet__Retire *retire, GError **error)
{
    // The handle that reads has shown that the file is there and is ours.
    store_close(source->store);
    source->store = store_open(source->name, STORE_RECORDING, error);

    g_auto(GStrv) names =
        source->store != NULL ? store_retire(source->store, retire, NULL, error) : NULL;
    return names != NULL && store_commit(source->store, error) ? g_steal_pointer(&names) : NULL;
}

static GStrv retire_on_aggregator(Source *source, const Pfleet__Retire *retire, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.request_id = ++source->request_id;
    request.body_case = PFLEET__ENVELOPE__BODY_RETIRE;
    request.retire = (Pfleet__Retire *)retire;

    const Pfleet__Envelope *response = exchange(source, &request, arena, error);
    if (response == NULL) {
        return NULL;
    }
    GStrv names = g_new0(char *, response->retired->n_hosts + 1);
    for (size_t i = 0; i < response->retired->n_hosts; i++) {
        names[i] = g_strdup(response->retired->hosts[i]);
    }
    return names;
}

GStrv source_retire(Source *source, const Pfleet__Retire *retire, GError **error)
{
    return (source->store != NULL ? retire_in_file : retire_on_aggregator)(source, retire, error);
}
