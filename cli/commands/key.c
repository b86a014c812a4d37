#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/table.h"
#include "formats/json/json.h"
#include "store/store.h"
#include "transport/keyring.h"
#include "transport/transport.h"

typedef struct {
    const char *state;
    const char *name;

    bool has_add_flags;
    Role role;
    AddressList addresses; // none unless given
    const char *hosts;
    const char *path; // NULL for standard output

    OutputFormat format;
} KeyOptions;

enum {
    OPTION_ADDRESS = OPTION_LONG_ONLY,
    OPTION_CSV,
    OPTION_HOSTS,
    OPTION_JSON,
    OPTION_ROLE,
    OPTION_STATE,
};

static const Usage usage = {
    .name = "pfleet key",
    .arguments = "add NAME\nlist\nrevoke NAME",
    .about = "Manage the keys that an aggregator lets in. Run it on the aggregator's host.\v"
             "Agents only write, readers only query, and operators may do both. A change\n"
             "takes effect while the aggregator runs.\n"
             "\n"
             "Examples:\n"
             "  pfleet key add web --role agent --hosts 'web*' -o agent.key\n"
             "  pfleet key add ana --role reader --address prof.example.net:7420 -o ana.key\n"
             "  pfleet key revoke ana",
};

static const struct argp_option common_flags[] = {
    {"state", OPTION_STATE, "DIR", 0,
     "The aggregator's state directory (default: " STATE_DIRECTORY_DEFAULT ")"},
    {0},
};

static const struct argp_option add_flags[] = {
    {"role", OPTION_ROLE, "ROLE", 0, "agent, reader or operator"},
    {"address", OPTION_ADDRESS, "HOST:PORT,...", 0,
     "Where clients reach the aggregator, or each of several (default: where it last listened)"},
    {"hosts", OPTION_HOSTS, "GLOB", 0, "The hosts that the key may report as, retire or delete"},
    {"output", 'o', "FILE", 0, "Write the key file here, not to standard output"},
    {0},
};

static const struct argp_option list_flags[] = {
    {"json", OPTION_JSON, NULL, 0, "Print JSON"},
    {"csv", OPTION_CSV, NULL, 0, "Print CSV"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    KeyOptions *options = target;

    if (key == OPTION_STATE) {
        options->state = value;
    } else {
        options->format = key == OPTION_JSON ? FORMAT_JSON : FORMAT_CSV;
    }
    return true;
}

static bool set_add_option(void *target, int key, const char *value, GError **error)
{
    KeyOptions *options = target;

    options->has_add_flags = true;
    switch (key) {
    case OPTION_ROLE:
        return role_parse(value, &options->role, error);
    case OPTION_ADDRESS:
        return address_list_parse(value, &options->addresses, error);
    case OPTION_HOSTS:
        if (options->hosts != NULL) {
            return fail(error, ERROR_USAGE, "given twice\nhint: write a list: --hosts 'web*,db*'");
        }
        options->hosts = value;
        return true;
    default:
        options->path = strcmp(value, "-") != 0 ? value : NULL;
        return true;
    }
}

static AddressList choose_addresses(const KeyOptions *options)
{
    AddressList list = options->addresses.count > 0
                           ? options->addresses
                           : (AddressList){1, {keyring_address(options->state)}};

    for (Address *address = list.items; address < list.items + list.count; address++) {
        if (address_is_wildcard(address)) {
            g_strlcpy(address->host, g_get_host_name(), sizeof address->host);
        }
    }
    return list;
}

// Takes back a grant whose secret could not be delivered. Returns false.
static bool withdraw(const KeyOptions *options, GError **error)
{
    if (keyring_remove(options->state, options->name, NULL)) {
        return error_hint(error, "the key was not added; name a file for it with -o FILE");
    }
    return error_hint(error, "remove the useless key: pfleet key revoke %s", options->name);
}

static bool grant_to_stdout(const KeyOptions *options, const Grant *grant, const char *text,
                            GError **error)
{
    if (!keyring_add(options->state, grant, error)) {
        return false;
    }
    if (fputs(text, stdout) == EOF || fflush(stdout) != 0) {
        error_set_errno(error, "cannot write to standard output");
        return withdraw(options, error);
    }
    return true;
}

// The key file is written before the key is granted, and gets its final name only after that.
static bool grant_to_file(const KeyOptions *options, const Grant *grant, const char *text,
                          GError **error)
{
    g_autofree char *draft = g_strdup_printf("%s.%d~", options->path, getpid());
    struct stat status;

    if (lstat(options->path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return fail(error, ERROR_FAILED,
                    "%s is not a regular file\nhint: give -o another name, or leave it out to "
                    "print the key",
                    options->path);
    }
    if (lstat(options->path, &status) == 0 && status.st_size > 0) {
        return fail(error, ERROR_FAILED,
                    "%s exists, and may hold the only copy of another key\n"
                    "hint: give -o another name, or remove the file first",
                    options->path);
    }
    if (!file_write_private(draft, text, strlen(text), NULL)) {
        error_set_errno(error, "cannot create %s", options->path);
        return error_hint(error, "the key was not added; give -o another name");
    }
    bool granted = keyring_add(options->state, grant, error);
    if (granted && rename(draft, options->path) != 0) {
        error_set_errno(error, "cannot create %s", options->path);
        granted = withdraw(options, error);
    }
    unlink(draft);
    return granted;
}

static void announce(const KeyOptions *options, const AddressList *servers)
{
    g_autofree char *addresses = address_list_format(servers);
    bool has_loopback = false;

    log_line("added the %s key '%s' for the %s at %s", role_name(options->role), options->name,
             servers->count > 1 ? "aggregators" : "aggregator", addresses);
    for (size_t i = 0; i < servers->count; i++) {
        has_loopback |= address_is_loopback(&servers->items[i]);
    }
    if (has_loopback) {
        log_line("warning: that is a loopback address, so the key works only on this host\n"
                 "hint: for other hosts, add --address HOST:PORT, and have the aggregator "
                 "--listen there");
    }
}

static bool add_key(const KeyOptions *options, GError **error)
{
    KeyPair server;

    if (options->role == 0) {
        return fail(error, ERROR_USAGE,
                    "a key needs a role\nhint: add --role agent, --role reader or --role operator");
    }
    if (options->role == ROLE_READER && options->hosts != NULL) {
        return fail(error, ERROR_USAGE,
                    "--hosts limits the names that a key may report as, not what it may read\n"
                    "hint: leave it out for a reader");
    }
    if (!keyring_server_keys(options->state, &server, error)) {
        return false;
    }
    KeyFile file = {choose_addresses(options), server.public_key, key_pair_generate()};
    Grant grant = {(char *)options->name, file.own.public_key, options->role,
                   (char *)options->hosts};
    g_autofree char *text = key_file_format(&file, options->name, role_name(options->role));
    if (!(options->path != NULL ? grant_to_file : grant_to_stdout)(options, &grant, text, error)) {
        return false;
    }
    announce(options, &file.servers);
    return true;
}

static const char *hosts_of(const Grant *grant)
{
    return grant->role == ROLE_READER ? "" : grant->hosts != NULL ? grant->hosts : "*";
}

static void print_grants_as_table(Printer *printer, const GPtrArray *grants)
{
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);

    table_add_column(table, (Column){"name", "Name", COLUMN_WORD});
    table_add_column(table, (Column){"role", "Role", COLUMN_WORD});
    table_add_column(table, (Column){"hosts", "Hosts", COLUMN_WORD});
    table_add_column(table, (Column){NULL, "Public key", COLUMN_NAME});
    for (size_t i = 0; i < grants->len; i++) {
        const Grant *grant = grants->pdata[i];
        table_add_word(table, grant->name);
        table_add_word(table, role_name(grant->role));
        table_add_word(table, hosts_of(grant));
        table_add_word(table, curve_key_format(&grant->public_key).text);
    }
    table_print(table);
}

static void print_grants_as_json(const Printer *printer, const GPtrArray *grants)
{
    json_t *keys = json_array();

    for (size_t i = 0; i < grants->len; i++) {
        const Grant *grant = grants->pdata[i];
        json_t *key = json_object();
        json_put(key, "name", json_name(grant->name));
        json_put(key, "role", json_name(role_name(grant->role)));
        json_put(key, "hosts", json_name(hosts_of(grant)));
        json_put(key, "public_key", json_name(curve_key_format(&grant->public_key).text));
        json_array_append_new(keys, key);
    }
    json_print(printer->file, json_pack("{so}", "keys", keys));
}

static bool list_keys(const KeyOptions *options, GError **error)
{
    if (access(options->state, R_OK | X_OK) != 0 && errno != ENOENT) {
        error_set_errno(error, "cannot read %s", options->state);
        return error_hint(error, "run as its owner, or name another with --state DIR");
    }
    g_autoptr(GPtrArray) grants = keyring_list(options->state, &(bool){false});
    if (grants->len == 0) {
        log_line("there are no keys in %s\nhint: make one with `pfleet key add NAME --role ROLE`",
                 options->state);
    }
    Printer printer = output_open(options->format);
    if (options->format == FORMAT_JSON) {
        print_grants_as_json(&printer, grants);
    } else {
        print_grants_as_table(&printer, grants);
    }
    return output_close(&printer, error);
}

// A running aggregator does this itself, within a second.
static bool store_revocations(const char *state, GError **error)
{
    g_autofree char *path = g_build_filename(state, "fleet.db", NULL);

    if (access(path, F_OK) != 0 || store_is_being_written(path)) {
        return true;
    }
    g_autoptr(GArray) keys = keyring_list_revoked(state);
    g_autoptr(Store) store = store_open(path, STORE_FLEET, error);
    return store != NULL && store_add_revoked_keys(store, keys, error) &&
           store_commit(store, error);
}

static bool revoke_key(const KeyOptions *options, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!keyring_revoke(options->state, options->name, error)) {
        return false;
    }
    log_line("revoked the key '%s'", options->name);
    if (!store_revocations(options->state, &failure)) {
        log_line("the database will learn of it when the aggregator starts: %s", failure->message);
    }
    return true;
}

static bool check_words(const KeyOptions *options, char *const *words, GError **error)
{
    static const char *const actions[] = {"add", "list", "revoke", NULL};

    if (words[0] == NULL) {
        return fail(error, ERROR_USAGE, "key needs an action: add, list or revoke");
    }
    if (!g_strv_contains(actions, words[0])) {
        g_autofree char *suggestion = text_suggestion(words[0], actions);
        return fail(error, ERROR_USAGE, "unknown action '%s'%s", words[0], suggestion);
    }
    bool lists = strcmp(words[0], "list") == 0;
    if (!lists && words[1] == NULL) {
        return fail(error, ERROR_USAGE, "key %s needs the key's name", words[0]);
    }
    const char *stray = words[lists ? 1 : 2];
    if (stray != NULL) {
        error_set(error, ERROR_USAGE, "unexpected argument '%s'", stray);
        return options->hosts != NULL && error_hint(error, "quote patterns: --hosts 'web*'");
    }
    if (options->has_add_flags && strcmp(words[0], "add") != 0) {
        return fail(error, ERROR_USAGE, "--role, --address, --hosts and -o are for key add");
    }
    return lists || options->format == FORMAT_TEXT ||
           fail(error, ERROR_USAGE, "--json and --csv are for key list");
}

bool command_key(int argc, char **argv, int *status, GError **error)
{
    KeyOptions options = {.state = STATE_DIRECTORY_DEFAULT};
    OptionGroup groups[] = {
        {"For all:", common_flags, set_option, &options},
        {"For add:", add_flags, set_add_option, &options},
        {"For list:", list_flags, set_option, &options},
        {0},
    };
    g_auto(GStrv) words = NULL;

    if (!options_parse(&usage, groups, argc, argv, &words, error)) {
        return false;
    }
    if (!check_words(&options, words, error)) {
        return error_hint(error, "see `pfleet key --help`");
    }
    options.name = words[1];
    if (strcmp(words[0], "add") == 0) {
        return add_key(&options, error);
    }
    return strcmp(words[0], "list") == 0 ? list_keys(&options, error) : revoke_key(&options, error);
}
