#include <sys/stat.h>
#include <unistd.h>

#include "aggregator/store/store.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/import/import.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/remote.h"
#include "cli/source.h"
#include "proto/host_facts.h"
#include "proto/spans.h"

typedef struct {
    const char *path;
    const char *key;
    const char *server;
    ImportOptions options;
    GPtrArray *labels;

    Store *store; // either this, or the next
    Remote *remote;
    uint64_t batches_sent;
    GError *refusal; // the first for good, of a database's batch
} Destination;

enum {
    OPTION_KEY = OPTION_LONG_ONLY,
    OPTION_LABEL,
    OPTION_NAME,
    OPTION_SERVER,
    OPTION_TIME,
};

static const Usage usage = {
    .name = "pfleet import",
    .arguments = "FILE...",
    .about = "Add other tools' profiles, or other databases, to a file or an aggregator.\v"
             "A FILE holds `perf script` text, folded stacks, pprof, perf.data or a pfleet "
             "database, and may be gzipped; - is standard input.\n"
             "\n"
             "Examples:\n"
             "  pfleet import perf.data && pfleet report\n"
             "  perf script --header | pfleet import -o old.db -\n"
             "  pfleet import -o all.db web1.db web2.db\n"
             "  pfleet import --key operator.key old/fleet.db\n"
             "  pfleet import --key operator.key --name batch7 --time 10m cpu.pb.gz",
    .rivals = (const char *const[]){"output key", "output server", NULL},
};

static const struct argp_option flags[] = {
    {"output", 'o', "FILE", 0, "Add to this file (default: " DATABASE_DEFAULT ")"},
    {"key", OPTION_KEY, "FILE", 0,
     "Send to the aggregator of this operator's or agent's key instead"},
    {"server", OPTION_SERVER, "HOST:PORT,...", 0, "Use these addresses instead of the key file's"},
    {"name", OPTION_NAME, "HOST", 0, "The host's name (default: the file's own, or 'imported')"},
    {"label", OPTION_LABEL, "K=V", 0, "A label for the host; may be repeated"},
    {"time", OPTION_TIME, "TIME", 0, "When the data starts (default: the file's own time, or now)"},
    {"event", 'e', "NAME", 0, "The name of a file's one event (default: its own, or 'samples')"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Destination *destination = target;
    ImportOptions *options = &destination->options;

    switch (key) {
    case 'o':
        destination->path = value;
        return strcmp(value, "-") != 0 || fail(error, ERROR_USAGE, "a database must be a file");
    case 'e':
        options->event = value;
        return value[0] != '\0' || fail(error, ERROR_USAGE, "an event needs a name");
    case OPTION_KEY:
        destination->key = value;
        return true;
    case OPTION_SERVER:
        return address_flag_add(&destination->server, value, error);
    case OPTION_NAME:
        options->host = value;
        return host_name_check(value, error);
    case OPTION_LABEL:
        return host_labels_add(destination->labels, value, error);
    default:
        options->has_start = true;
        return moment_parse(value, clock_wall_ns(), &options->start_ns, error);
    }
}

static void destination_clear(Destination *destination)
{
    g_clear_pointer(&destination->store, store_close);
    g_clear_pointer(&destination->remote, remote_close);
    g_clear_error(&destination->refusal);
    g_ptr_array_unref(destination->labels);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Destination, destination_clear)

static bool check_usage(const Destination *destination, GStrv files, GError **error)
{
    if (files == NULL || files[0] == NULL) {
        return fail(error, ERROR_USAGE,
                    "there is nothing to import\nhint: name a file, or - for standard input");
    }
    if (destination->key == NULL && destination->server != NULL) {
        return fail(error, ERROR_USAGE, "--server is for an aggregator\nhint: add --key FILE");
    }
    for (char **file = files; destination->key == NULL && *file != NULL; file++) {
        if (!output_spares(destination->path, *file, NULL)) {
            return fail(error, ERROR_USAGE,
                        "%s cannot be imported into itself\nhint: give -o another name", *file);
        }
    }
    return true;
}

// Finds out early what will not work, since a pipe cannot be read again. Creates nothing.
static bool prepare(Destination *destination, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(destination->path);
    struct stat status;

    if (destination->key != NULL) {
        destination->remote = remote_open(destination->key, destination->server, error);
        return destination->remote != NULL;
    }
    bool is_new = stat(destination->path, &status) != 0;
    if (access(directory, W_OK) != 0) {
        error_set_errno(error, "cannot write to %s", destination->path);
        return error_hint(error, "name another file with -o FILE");
    }
    if (store_is_being_written(destination->path)) {
        return fail(error, ERROR_FAILED,
                    "%s is being written by an aggregator, a recording or another import\n"
                    "hint: name an aggregator with --key FILE, or another file with -o FILE",
                    destination->path);
    }
    if (is_new || (S_ISREG(status.st_mode) && status.st_size == 0)) {
        return true;
    }
    destination->store = store_open(destination->path, STORE_RECORDING, error);
    return destination->store != NULL;
}

static bool read_files(Import *import, GStrv files, GError **error)
{
    SHOW_PROGRESS("reading", &import->percent);

    for (char **file = files; *file != NULL; file++) {
        if (!import_file(import, *file, error)) {
            return false;
        }
    }
    return true;
}

static bool add_batch(void *store, Pfleet__Batch *batch, GError **error)
{
    return store_add(store, batch, error);
}

static bool send_batch(void *remote, Pfleet__Batch *batch, GError **error)
{
    return remote_send_batch(remote, batch, error);
}

// A batch that is refused for good, as too old, must not hold up the rest in every run. Takes the
// failure.
static bool put_up_with(Destination *destination, GError *failure, GError **error)
{
    if (!error_is(failure, ERROR_INVALID)) {
        g_propagate_error(error, failure);
        return false;
    }
    if (destination->refusal == NULL) {
        destination->refusal = g_steal_pointer(&failure);
    }
    g_clear_error(&failure);
    return true;
}

static bool offer_batch(void *context, Pfleet__Batch *batch, GError **error)
{
    Destination *destination = context;
    GError *failure = NULL;

    destination->batches_sent++;
    return remote_send_batch(destination->remote, batch, &failure) ||
           put_up_with(destination, failure, error);
}

static bool deliver_databases(Import *import, BatchSink sink, void *context, GError **error)
{
    for (size_t i = 0; i < import->databases->len; i++) {
        if (!database_deliver(import->databases->pdata[i], import, sink, context, error)) {
            return false;
        }
    }
    return true;
}

// They go before any profile, so that a run which fails here can be repeated.
static bool send_databases(Destination *destination, Import *import, GError **error)
{
    Remote *remote = destination->remote;
    GError *failure = NULL;

    if (!deliver_databases(import, offer_batch, destination, error) ||
        !(remote_flush(remote, &failure) || put_up_with(destination, failure, error))) {
        return remote_batches_stored(remote) > 0 &&
               error_hint(error, "the same command goes on from here, and adds nothing twice");
    }
    if (destination->refusal != NULL) {
        g_prefix_error(
            &destination->refusal, "%s of %s batches were refused, and the rest is stored: ",
            sum_format_grouped(destination->batches_sent - remote_batches_stored(remote)).text,
            sum_format_grouped(destination->batches_sent).text);
    }
    return true;
}

static bool send_profiles(Remote *remote, Import *import, GError **error)
{
    if (stage_deliver(import->stage, send_batch, remote, &import->percent, error) &&
        remote_flush(remote, error)) {
        return true;
    }
    if (remote_batches_stored(remote) > 0) {
        g_prefix_error(error, "at least %s batches are stored, which `pfleet delete` can remove: ",
                       sum_format_grouped(remote_batches_stored(remote)).text);
    }
    return error_is(*error, ERROR_INVALID) &&
           error_hint(error, "--time gives the data another time");
}

static bool deliver(Destination *destination, Import *import, GError **error)
{
    SHOW_PROGRESS("storing", &import->percent);

    if (destination->remote != NULL) {
        return send_databases(destination, import, error) &&
               send_profiles(destination->remote, import, error);
    }
    Store *store = destination->store =
        destination->store ?: store_open(destination->path, STORE_RECORDING, error);
    return store != NULL && deliver_databases(import, add_batch, store, error) &&
           stage_deliver(import->stage, add_batch, store, &import->percent, error) &&
           store_commit(store, error);
}

static bool deliver_piece(Destination *destination, Pfleet__AddSymbols *piece, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.body_case = PFLEET__ENVELOPE__BODY_ADD_SYMBOLS;
    request.add_symbols = piece;
    if (destination->remote != NULL) {
        return remote_order(destination->remote, &request, arena, error) != NULL;
    }
    return piece_check(piece, error) &&
           store_add_symbols(destination->store, piece, clock_wall_ns(),
                             MESSAGE_NEW(arena, symbols_added), error) &&
           store_commit(destination->store, error);
}

static bool deliver_symbols(Destination *destination, const Import *import, GError **error)
{
    for (size_t i = 0; i < import->symbols->len; i++) {
        if (!deliver_piece(destination, import->symbols->pdata[i], error)) {
            g_prefix_error(error, "the samples are stored, but not their supplied symbols: ");
            return false;
        }
    }
    return true;
}

static void note_default_range(const Extent *total)
{
    int64_t now_ns = clock_wall_ns();

    if (total->start_ns < now_ns - NS_PER_HOUR) {
        log_line("that is older than the default range, and it ages as the fleet's own data does\n"
                 "hint: see it with --since; --time gives an import another start");
    }
    if (total->end_ns > now_ns + NS_PER_MINUTE) {
        log_line("that ends in the future, past the default range\n"
                 "hint: see it all with --since @%s --until @%s",
                 sum_format(total->start_ns / NS_PER_SECOND).text,
                 sum_format(total->end_ns / NS_PER_SECOND + 1).text);
    }
}

static bool summarize(Destination *destination, const Import *import, GError **error)
{
    const Extent *total = &import->total;
    bool is_remote = destination->remote != NULL;

    log_lines(import->notices);
    if (destination->refusal != NULL) {
        g_propagate_error(error, g_steal_pointer(&destination->refusal));
        return error_hint(error, "keep the file, and read what is older with -i");
    }
    if (total->batches == 0) {
        return fail(error, ERROR_NO_DATA,
                    "nothing was imported: only summaries remain\nhint: read them with -i");
    }
    if (import->scale > 1) {
        log_line("some weights are fractions, so all folded weights are scaled by %s",
                 sum_format_grouped(import->scale).text);
    }
    log_line("imported %s %s of %s into %s%s", sum_format_grouped(total->samples).text,
             total->samples == 1 ? "sample" : "samples",
             moment_format_range(total->start_ns, total->end_ns).text,
             is_remote ? remote_address(destination->remote) : destination->path,
             import->databases->len > 0 ? ", less any that an earlier import brought" : "");
    if (is_remote) {
        note_default_range(total);
    }
    return true;
}

bool command_import(int argc, char **argv, int *status, GError **error)
{
    g_auto(Destination) destination = {DATABASE_DEFAULT,
                                       .labels = g_ptr_array_new_null_terminated(1, g_free, true)};
    OptionGroup groups[] = {{"Import:", flags, set_option, &destination}, {0}};
    g_auto(GStrv) files = NULL;
    g_auto(Import) import = {0};

    if (!options_parse(&usage, groups, argc, argv, &files, error) ||
        !check_usage(&destination, files, error) || !prepare(&destination, error)) {
        return false;
    }
    destination.options.labels = (char *const *)destination.labels->pdata;
    return import_start(&import, &destination.options, error) &&
           read_files(&import, files, error) && deliver(&destination, &import, error) &&
           deliver_symbols(&destination, &import, error) && summarize(&destination, &import, error);
}
