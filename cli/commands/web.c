#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/program.h"
#include "cli/client/source_options.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "http/query_worker.h"
#include "http/server.h"

enum {
    DEFAULT_PORT = 7421
};

enum {
    OPTION_ALLOW_HOST = OPTION_LONG_ONLY,
    OPTION_LISTEN,
    OPTION_QUERY_WORKER,
    OPTION_TOKEN_FILE,
};

typedef struct {
    WebOptions server;
    SourceOptions source;
    bool is_worker; // a server has started this process to answer one request
} WebFlags;

static const Usage usage = {
    .name = "pfleet web",
    .about = "Serve a read-only UI for a browser, and /metrics for Prometheus.\v"
             "It prints its address, with a token that every client needs, and runs until Ctrl-C.\n"
             "\n"
             "Examples:\n"
             "  pfleet web -i pfleet.db\n"
             "  pfleet web --key reader.key --listen :7421 --token-file web.token",
};

static const struct argp_option flags[] = {
    {"listen", OPTION_LISTEN, "HOST:PORT", 0, "The address (default: 127.0.0.1:7421)"},
    {"token-file", OPTION_TOKEN_FILE, "FILE", 0,
     "Take the token from this file, so that it outlasts a restart (default: a random one)"},
    {"allow-host", OPTION_ALLOW_HOST, "NAME", 0,
     "Another name by which clients reach this server; may be repeated"},
    {"query-worker", OPTION_QUERY_WORKER, NULL, OPTION_HIDDEN},
    {0},
};

static void web_flags_clear(WebFlags *given)
{
    g_ptr_array_unref(given->server.access.names);
    g_free(given->server.access.token);
    g_strfreev(given->server.source_flags);
    g_strfreev(given->server.worker_arguments);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WebFlags, web_flags_clear)

static bool set_option(void *target, int key, const char *value, GError **error)
{
    WebFlags *given = target;
    WebOptions *options = &given->server;
    Address address;

    if (key == OPTION_QUERY_WORKER) {
        given->is_worker = true;
        return true;
    }
    if (key == OPTION_TOKEN_FILE) {
        g_free(options->access.token);
        options->access.token = access_read_token(value, error);
        return options->access.token != NULL;
    }
    if (!address_parse(value, &address, error)) {
        return false;
    }
    if (key == OPTION_LISTEN) {
        address.port = g_regex_match_simple(":\\d+$", value, 0, 0) ? address.port : DEFAULT_PORT;
        options->address = address;
    }
    g_ptr_array_add(options->access.names, g_strdup(address.host));
    return true;
}

// The source is spelled out, so that every query uses the same one, whatever files appear later.
static GStrv name_source(const SourceOptions *options, const Source *source)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *key_path = source_key_path(options);

    if (source_is_file(source)) {
        g_strv_builder_add_many(words, "--input", source_name(source), NULL);
    } else {
        g_strv_builder_add_many(words, "--key", key_path, NULL);
    }
    if (options->server != NULL) {
        g_strv_builder_add_many(words, "--server", options->server, NULL);
    }
    return g_strv_builder_end(words);
}

// The source is opened here only so that a wrong one is refused at once. Returns its title.
static char *find_source(WebFlags *given, GError **error)
{
    g_autoptr(Source) source = source_open(&given->source, error);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();

    if (source == NULL) {
        return NULL;
    }
    given->server.source_flags = name_source(&given->source, source);
    g_strv_builder_add_many(arguments, "web", "--query-worker", NULL);
    g_strv_builder_addv(arguments, (const char **)given->server.source_flags);
    given->server.worker_arguments = g_strv_builder_end(arguments);
    return source_title(source);
}

// A token from a file outlives this run, so it is kept out of logs.
static bool announce(const WebOptions *options, bool shows_token, GError **error)
{
    Address address = options->address;

    if (address_is_wildcard(&address)) {
        g_strlcpy(address.host, g_get_host_name(), sizeof address.host);
    }
    g_autofree char *authority = address_format(&address);
    log_line("serving %s until Ctrl-C\nhint: %s", options->source_name,
             shows_token
                 ? "paste the address into a browser; whoever has its token can read the data"
                 : "a browser asks for the token of --token-file");
    printf("http://%s/%s%s\n", authority, shows_token ? "?token=" : "",
           shows_token ? options->access.token : "");
    return output_flush(stdout, "standard output", error);
}

static bool serve(WebOptions *options, GError **error)
{
    auto_fd signal_fd = program_stop_signals();
    bool makes_token = options->access.token == NULL;

    if (makes_token) {
        options->access.token = access_make_token(error);
    }
    g_autoptr(WebServer) server =
        options->access.token != NULL ? web_server_start(options, error) : NULL;
    if (server == NULL || !announce(options, makes_token, error)) {
        return false;
    }
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){signal_fd, POLLIN}, 1, -1));
    return true;
}

static Source *open_source(void *options, GError **error)
{
    return source_open(options, error);
}

bool command_web(int argc, char **argv, int *status, GError **error)
{
    g_auto(WebFlags) given = {
        .server.address = {"127.0.0.1", DEFAULT_PORT},
        .server.access.names = g_ptr_array_new_with_free_func(g_free),
    };
    WebOptions *options = &given.server;
    OptionGroup groups[] = {
        {"Server:", flags, set_option, &given}, source_options(&given.source), {0}};

    if (!options_parse(&usage, groups, argc, argv, NULL, error)) {
        return false;
    }
    if (given.is_worker) {
        *status = query_worker_run(open_source, &given.source);
        return true;
    }
    if (address_is_wildcard(&options->address)) {
        g_ptr_array_add(options->access.names, g_strdup(g_get_host_name()));
    }
    g_autofree char *name = find_source(&given, error);
    options->source_name = name;
    return name != NULL && serve(options, error);
}
