// Command lines, on argp, and the same flags in a daemon's file, with mistakes returned as errors.
#pragma once

#include <argp.h>
#include <glib.h>
#include <stdbool.h>

// Keys of flags that have no letter start here, afresh in each group.
enum {
    OPTION_LONG_ONLY = 256
};

enum {
    OPTION_GROUPS_MAX = 8
};

// Flags that belong together, and the struct that they fill in.
typedef struct {
    const char *title;
    const struct argp_option *flags;
    bool (*set)(void *target, int key, const char *value, GError **error);
    void *target;
} OptionGroup;

// What to do instead of one of perf's flags that pfleet lacks.
typedef struct {
    const char *flag;
    const char *advice;
} Redirect;

typedef struct {
    const char *name;          // "pfleet report"
    const char *arguments;     // for the usage line; NULL if there are none
    const char *about;         // a summary, then "\v" and examples
    bool runs_command;         // the first argument ends the flags
    const Redirect *redirects; // up to a zeroed one; may be NULL
    const char *const *rivals; // sets of flags that exclude each other, as "freq count"; up to NULL
} Usage;

typedef struct {
    const char *path;     // --config; NULL without it
    bool is_only_checked; // --check-config
} ConfigFlags;

// Applies the flags, and adds --help and --version, which fail with ERROR_HELP_SHOWN. `groups` ends
// with a zeroed one. The other words come back in `arguments`; if that is NULL they are an error.
bool options_parse(const Usage *usage, const OptionGroup *groups, int argc, char **argv,
                   GStrv *arguments, GError **error);

// As options_parse(), with --config FILE and --check-config. Each key in the file is a long flag's
// name, and is passed over if the command line has that flag or a rival. Values are never freed.
bool options_parse_with_config(const Usage *usage, const OptionGroup *groups, int argc, char **argv,
                               GStrv *arguments, ConfigFlags *config, GError **error);

// Applies one flag by its long name, as the command line would. `value` must outlive the target.
bool options_apply(const OptionGroup *groups, const char *name, const char *value, GError **error);

// Prints the answer to --check-config, and returns the exit status that goes with it.
int options_report_valid(const ConfigFlags *config);
