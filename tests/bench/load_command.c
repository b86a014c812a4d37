#include "tests/bench/load_command.h"

#include "base/clock.h"
#include "base/error.h"

enum {
    OPTION_HOSTILE = OPTION_LONG_ONLY,
    OPTION_CALL_SITES,
    OPTION_UNTIL,
};

static const struct argp_option flags[] = {
    {"hostile", OPTION_HOSTILE, NULL, 0, "Make nearly every stack a new one"},
    {"call-sites", OPTION_CALL_SITES, NULL, 0, "Give callers their source lines"},
    {"until", OPTION_UNTIL, "TIME", 0, "When the load ends (default: now)"},
    {0},
};

static bool set_flag(void *target, int key, const char *value, GError **error)
{
    LoadCommand *command = target;

    if (key == OPTION_UNTIL) {
        return moment_parse(value, clock_wall_ns(), &command->until_ns, error);
    }
    command->load.is_hostile |= key == OPTION_HOSTILE;
    command->load.has_call_sites |= key == OPTION_CALL_SITES;
    return true;
}

// HOSTS SECONDS [STYLE]
static bool read_size(char **words, LoadCommand *command, GError **error)
{
    uint64_t hosts = 0;
    uint64_t seconds = 0;

    if (!number_parse(words[0], 1, LOAD_HOSTS_MAX, &hosts, error) ||
        !number_parse(words[1], LOAD_INTERVAL_NS / NS_PER_SECOND, INT32_MAX / 2, &seconds, error)) {
        return false;
    }
    command->load.hosts = hosts;
    command->until_ns -= command->until_ns % LOAD_INTERVAL_NS;
    command->since_ns =
        command->until_ns - (int64_t)seconds * NS_PER_SECOND / LOAD_INTERVAL_NS * LOAD_INTERVAL_NS;
    return words[2] == NULL || name_style_parse(words[2], &command->load.names, error);
}

bool load_command_parse(const char *target, const char *about, const OptionGroup *more, int argc,
                        char **argv, LoadCommand *command, GError **error)
{
    ShortText arguments = short_printf("%s HOSTS SECONDS [service|ip|gke]", target ? target : "");
    Usage usage = {g_get_prgname(), g_strchug(arguments.text), about};
    OptionGroup groups[] = {{"The load:", flags, set_flag, command}, {0}, {0}};
    unsigned first = target != NULL;
    g_auto(GStrv) words = NULL;

    *command = (LoadCommand){.until_ns = clock_wall_ns()};
    if (more != NULL) {
        groups[1] = *more;
    }
    if (!options_parse(&usage, groups, argc, argv, &words, error)) {
        return false;
    }
    if (g_strv_length(words) < first + 2 || g_strv_length(words) > first + 3) {
        return fail(error, ERROR_USAGE, "expected %s", usage.arguments);
    }
    command->target = target != NULL ? g_intern_string(words[0]) : NULL;
    return read_size(words + first, command, error);
}

uint64_t load_command_batches(const LoadCommand *command)
{
    return (uint64_t)(command->until_ns - command->since_ns) / LOAD_INTERVAL_NS *
           command->load.hosts;
}

Pfleet__Batch *load_command_batch(const LoadCommand *command, Load *load, uint64_t number)
{
    int64_t window = (int64_t)(number / command->load.hosts);

    return load_batch(load, number % command->load.hosts,
                      command->since_ns + window * LOAD_INTERVAL_NS);
}
