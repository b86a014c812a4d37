#include "aggregator/options.h"

#include "proto/keyring.h"

enum {
    OPTION_STATE = OPTION_LONG_ONLY,
    OPTION_LISTEN,
};

static const struct argp_option flags[] = {
    {"state", OPTION_STATE, "DIR", 0,
     "Keep fleet.db and the keys here (default " STATE_DIRECTORY_DEFAULT ")"},
    {"listen", OPTION_LISTEN, "HOST:PORT", 0,
     "Listen here; :PORT is every interface, and port 0 any free one (default " ADDRESS_DEFAULT
     ")"},
    {0},
};

static const Usage usage = {
    .name = "pfleet-aggregator",
    .about = "Stores the profiles that agents send, and answers queries about them.\v"
             "Examples:\n"
             "  pfleet-aggregator --state ./state --listen :7420\n"
             "  pfleet key add web --role agent --state ./state -o agent.key\n"
             "  pfleet key add me --role reader --state ./state -o reader.key",
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    AggregatorOptions *options = target;

    if (key == OPTION_LISTEN) {
        return address_parse(value, &options->listen, error);
    }
    options->state = value;
    return true;
}

bool aggregator_options_parse(AggregatorOptions *options, int argc, char **argv, GError **error)
{
    const OptionGroup groups[] = {{"Options:", flags, set_option, options}, {0}};

    options->state = STATE_DIRECTORY_DEFAULT;
    return address_parse(ADDRESS_DEFAULT, &options->listen, error) &&
           options_parse_with_config(&usage, groups, argc, argv, NULL, &options->config, error);
}
