#include "cli/client/source_options.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/progress.h"
#include "transport/address.h"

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

static void *show_progress(const char *activity, const atomic_uint *percent)
{
    return progress_start(activity, percent);
}

static void hide_progress(void *progress)
{
    progress_end(progress);
}

static void *hold_interrupts(int *cancel_fd)
{
    InterruptHold *hold = g_new(InterruptHold, 1);

    *hold = interrupt_hold();
    *cancel_fd = hold->fd;
    return hold;
}

static void release_interrupts(void *hold)
{
    interrupt_release(hold);
    g_free(hold);
}

const SourceHooks source_terminal_hooks = {
    .progress_start = show_progress,
    .progress_end = hide_progress,
    .cancellation_start = hold_interrupts,
    .cancellation_end = release_interrupts,
};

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

static Source *open_file(const char *path, const char *server, GError **error)
{
    if (server != NULL) {
        error_set(error, ERROR_USAGE,
                  "--server is for an aggregator, but the source is the file %s\n"
                  "hint: name the aggregator's key with --key FILE, and no -i",
                  path);
        return NULL;
    }
    return source_open_file(path, &source_terminal_hooks, error);
}

Source *source_open(const SourceOptions *options, GError **error)
{
    g_autofree char *key_path = source_key_path(options);

    if (options->input != NULL) {
        return open_file(options->input, options->server, error);
    }
    if (named_key(options) == NULL && access(DATABASE_DEFAULT, F_OK) == 0) {
        if (key_path != NULL) {
            log_line("reading ./" DATABASE_DEFAULT ", which hides your key\n"
                     "hint: to ask the aggregator instead, add --key %s",
                     key_path);
        }
        return open_file(DATABASE_DEFAULT, options->server, error);
    }
    if (key_path != NULL) {
        return source_open_aggregator(key_path, options->server, &source_terminal_hooks, error);
    }
    error_set(error, ERROR_FAILED,
              "there is nothing to read: no ./" DATABASE_DEFAULT " and no key\n"
              "hint: record some with `pfleet record -- COMMAND`, name a file with -i FILE, or "
              "an aggregator with --key FILE");
    return NULL;
}
