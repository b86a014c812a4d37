#include "transport/key_file.h"

#include <string.h>

#include "base/config.h"
#include "base/error.h"

enum {
    FORMAT_VERSION = 1
};

ShortText curve_key_format(const CurveKey *key)
{
    g_autofree char *text = g_base64_encode(key->bytes, sizeof key->bytes);

    return short_printf("%s", text);
}

bool curve_key_parse(const char *text, CurveKey *key, GError **error)
{
    size_t size = 0;
    g_autofree uint8_t *bytes = g_base64_decode(text, &size);

    if (size != sizeof key->bytes) {
        return fail(error, ERROR_INVALID, "the key is cut short or damaged");
    }
    memcpy(key->bytes, bytes, size);
    return true;
}

bool key_entry_check_format(const char *key, const char *value, GError **error)
{
    return strcmp(key, "format") != 0 || g_ascii_strtoll(value, NULL, 10) <= FORMAT_VERSION ||
           fail(error, ERROR_INVALID, "format %s needs a newer pfleet\nhint: upgrade pfleet",
                value);
}

static bool read_entry(void *context, const char *key, const char *value, GError **error)
{
    KeyFile *file = context;

    if (!key_entry_check_format(key, value, error)) {
        return false;
    }
    if (strcmp(key, "server") == 0) {
        return address_list_parse(value, &file->servers, error);
    }
    CurveKey *slot = strcmp(key, "server-key") == 0   ? &file->server_key
                     : strcmp(key, "public-key") == 0 ? &file->own.public_key
                     : strcmp(key, "secret-key") == 0 ? &file->own.secret_key
                                                      : NULL;
    return slot == NULL || curve_key_parse(value, slot, error);
}

static bool check_complete(const char *path, const KeyFile *file, GError **error)
{
    const char *missing = file->servers.count == 0                   ? "server"
                          : curve_key_is_zero(&file->server_key)     ? "server-key"
                          : curve_key_is_zero(&file->own.public_key) ? "public-key"
                          : curve_key_is_zero(&file->own.secret_key) ? "secret-key"
                                                                     : NULL;

    return missing == NULL ||
           fail(error, ERROR_INVALID, "%s is not a pfleet key file: it has no '%s'", path, missing);
}

bool key_file_read(const char *path, const char *servers, KeyFile *file, GError **error)
{
    *file = (KeyFile){0};
    if (!config_read(path, read_entry, file, error) || !check_complete(path, file, error)) {
        return error_hint(error, "make a key file on the aggregator's host: "
                                 "pfleet key add NAME --role ROLE -o FILE");
    }
    if (servers != NULL) {
        file->servers.count = 0;
    }
    return servers == NULL || address_list_parse(servers, &file->servers, error);
}

KeyFile key_file_narrow(const KeyFile *file, size_t index)
{
    return (KeyFile){{1, {file->servers.items[index]}}, file->server_key, file->own};
}

char *key_file_format(const KeyFile *file, const char *name, const char *role)
{
    g_autofree char *server = address_list_format(&file->servers);

    return g_strdup_printf(
        "# The pfleet %s key '%s'. Keep this file secret.\n"
        "format = %d\n"
        "server = %s\n"
        "server-key = %s\n"
        "public-key = %s\n"
        "secret-key = %s\n",
        role, name, FORMAT_VERSION, server, curve_key_format(&file->server_key).text,
        curve_key_format(&file->own.public_key).text, curve_key_format(&file->own.secret_key).text);
}
