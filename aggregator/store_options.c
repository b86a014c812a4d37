#include "aggregator/store_options.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/config.h"
#include "base/error.h"
#include "base/text.h"

#define CREDENTIALS_HINT "hint: it holds the two lines `user = NAME` and `password = \"TEXT\"`"

enum {
    OPTION_STORE = OPTION_LONG_ONLY,
    OPTION_URL,
    OPTION_CLUSTER,
    OPTION_DATABASE,
    OPTION_CREDENTIALS,
    OPTION_CA,
};

static const struct argp_option flags[] = {
    {"store", OPTION_STORE, "KIND", 0,
     "sqlite (default), or clickhouse, which many aggregators can share"},
    {"clickhouse", OPTION_URL, "URL,...", 0, "The HTTP or HTTPS address of each server"},
    {"clickhouse-cluster", OPTION_CLUSTER, "NAME", 0,
     "Their cluster, if there are several (default pfleet)"},
    {"clickhouse-database", OPTION_DATABASE, "NAME", 0, "Keep the tables here (default pfleet)"},
    {"clickhouse-credentials", OPTION_CREDENTIALS, "FILE", 0, "Read the user and password here"},
    {"clickhouse-ca", OPTION_CA, "FILE", 0, "Trust these certificates instead of the system's"},
    {0},
};

static bool add_urls(GPtrArray *urls, const char *list, GError **error)
{
    // A password may hold a comma, so the whole is refused before any piece can be shown.
    if (strpbrk(list, "@?") != NULL) {
        return clickhouse_check_url(list, error);
    }
    g_auto(GStrv) items = text_split_list(list);

    for (char **url = items; *url != NULL; url++) {
        if (!clickhouse_check_url(*url, error)) {
            return false;
        }
        if (!g_ptr_array_find_with_equal_func(urls, *url, g_str_equal, NULL)) {
            g_ptr_array_add(urls, g_strdup(*url));
        }
    }
    return true;
}

static bool set_store(StoreOptions *options, const char *kind, GError **error)
{
    static const char *const kinds[] = {"sqlite", "clickhouse", NULL};
    g_autofree char *suggestion = text_suggestion(kind, kinds);

    options->is_clickhouse = g_ascii_strcasecmp(kind, kinds[1]) == 0;
    return options->is_clickhouse || g_ascii_strcasecmp(kind, kinds[0]) == 0 ||
           fail(error, ERROR_USAGE, "unknown store '%s'%s\nhint: it is sqlite or clickhouse", kind,
                suggestion);
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    StoreOptions *options = target;
    ClickHouseOptions *clickhouse = &options->clickhouse;

    options->some_flag = key != OPTION_STORE ? flags[key - OPTION_STORE].name : options->some_flag;
    switch (key) {
    case OPTION_STORE:
        return set_store(options, value, error);
    case OPTION_URL:
        return add_urls(clickhouse->urls, value, error);
    case OPTION_CLUSTER:
        return clickhouse_check_name(clickhouse->cluster = value, error);
    case OPTION_DATABASE:
        return clickhouse_check_name(clickhouse->database = value, error);
    case OPTION_CREDENTIALS:
        options->credentials = value;
        return true;
    default:
        clickhouse->ca_file = value;
        return access(value, R_OK) == 0 ||
               fail(error, ERROR_USAGE, "cannot read %s: %s\nhint: name a file of PEM certificates",
                    value, g_strerror(errno));
    }
}

OptionGroup store_options_group(StoreOptions *options)
{
    *options = (StoreOptions){.clickhouse = {g_ptr_array_new(), "pfleet", "pfleet"}};
    return (OptionGroup){"The store:", flags, set_option, options};
}

// An unknown key is not repeated: it may be half a password.
static bool set_credential(void *context, const char *key, const char *value, GError **error)
{
    ClickHouseOptions *options = context;
    const char **field = strcmp(key, "user") == 0       ? &options->user
                         : strcmp(key, "password") == 0 ? &options->password
                                                        : NULL;

    if (field == NULL || *field != NULL) {
        return fail(error, ERROR_USAGE, "expected one user and one password\n" CREDENTIALS_HINT);
    }
    *field = g_strdup(value);
    return true;
}

static bool read_credentials(const char *path, ClickHouseOptions *options, GError **error)
{
    struct stat status;

    if (!config_read(path, set_credential, options, error)) {
        return false;
    }
    if (stat(path, &status) == 0 && (status.st_mode & S_IROTH) != 0) {
        return fail(error, ERROR_USAGE, "anyone on this host can read %s\nhint: run: chmod o= %s",
                    path, path);
    }
    return options->user != NULL ||
           fail(error, ERROR_USAGE, "%s names no user\n" CREDENTIALS_HINT, path);
}

bool store_options_settle(StoreOptions *options, GError **error)
{
    if (!options->is_clickhouse) {
        return options->some_flag == NULL || fail(error, ERROR_USAGE,
                                                  "--%s is given, but the store is SQLite\n"
                                                  "hint: add --store clickhouse",
                                                  options->some_flag);
    }
    if (options->clickhouse.urls->len == 0) {
        return fail(error, ERROR_USAGE,
                    "--store clickhouse needs an address\n"
                    "hint: add --clickhouse http://ch1.example.net:8123");
    }
    return options->credentials == NULL ||
           read_credentials(options->credentials, &options->clickhouse, error);
}
