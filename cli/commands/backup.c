#include "base/error.h"
#include "base/log.h"
#include "base/options.h"
#include "cli/commands/commands.h"
#include "cli/terminal/progress.h"
#include "store/store.h"
#include "transport/keyring.h"

typedef struct {
    const char *input;
    const char *state;
} BackupOptions;

enum {
    OPTION_STATE = OPTION_LONG_ONLY
};

static const Usage usage = {
    .name = "pfleet backup",
    .arguments = "FILE",
    .about = "Copy a database as it is at one moment, even while it is being written.\v"
             "Run it on the aggregator's host. FILE must not exist.\n"
             "\n"
             "Examples:\n"
             "  pfleet backup /srv/backup/fleet-$(date +%F).db\n"
             "  pfleet backup -i pfleet.db so-far.db",
};

static const struct argp_option flags[] = {
    {"input", 'i', "FILE", 0, "Copy this database"},
    {"state", OPTION_STATE, "DIR", 0,
     "Copy that of this state directory (default: " STATE_DIRECTORY_DEFAULT ")"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    BackupOptions *options = target;

    *(key == 'i' ? &options->input : &options->state) = value;
    return options->input == NULL || options->state == NULL ||
           fail(error, ERROR_USAGE, "choose one of -i and --state");
}

static bool copy(const char *input, const char *output, GError **error)
{
    SHOW_PROGRESS("copying", NULL);
    g_autoptr(Store) store = store_open(input, STORE_READ, error);

    return store != NULL && store_backup(store, output, error);
}

bool command_backup(int argc, char **argv, int *status, GError **error)
{
    BackupOptions options = {0};
    OptionGroup groups[] = {{"Source:", flags, set_option, &options}, {0}};
    g_auto(GStrv) arguments = NULL;

    if (!options_parse(&usage, groups, argc, argv, &arguments, error)) {
        return false;
    }
    if (g_strv_length(arguments) != 1) {
        return fail(error, ERROR_USAGE,
                    "expected one file to write\nhint: pfleet backup [--state DIR] FILE");
    }
    g_autofree char *fleet =
        g_build_filename(options.state ?: STATE_DIRECTORY_DEFAULT, "fleet.db", NULL);
    const char *input = options.input ?: fleet;

    if (!copy(input, arguments[0], error)) {
        return false;
    }
    log_line("copied %s to %s", input, arguments[0]);
    return true;
}
