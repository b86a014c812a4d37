#include "base/config.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"

enum {
    CONFIG_SIZE_MAX = 65536
};

static char *read_text(const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *text = g_malloc0(CONFIG_SIZE_MAX + 2);
    size_t size = file != NULL ? fread(text, 1, CONFIG_SIZE_MAX + 1, file) : 0;

    if (file == NULL || ferror(file)) {
        error_set_errno(error, "cannot read %s", path);
    } else if (size > CONFIG_SIZE_MAX || !g_utf8_validate_len(text, size, NULL)) {
        error_set(error, ERROR_INVALID, "%s is not a UTF-8 text file of at most 64 KB", path);
    } else {
        return g_steal_pointer(&text);
    }
    return NULL;
}

static void cut_comment(char *line)
{
    bool quoted = false;

    for (char *at = line; *at != '\0'; at++) {
        quoted ^= *at == '"';
        if (!quoted && (*at == '#' || *at == ';') && (at == line || g_ascii_isspace(at[-1]))) {
            *at = '\0';
            return;
        }
    }
}

static char *unquote(char *value)
{
    size_t length = strlen(value);

    if (length >= 2 && (value[0] == '"' || value[0] == '\'') && value[length - 1] == value[0]) {
        value[length - 1] = '\0';
        return value + 1;
    }
    return value;
}

static bool read_line(char *line, ConfigVisitor visit, void *context, GError **error)
{
    cut_comment(line);
    g_strstrip(line);
    if (line[0] == '\0' || (line[0] == '[' && g_str_has_suffix(line, "]"))) {
        return true;
    }
    char *equals = strchr(line, '=');
    if (equals == NULL) {
        return fail(error, ERROR_INVALID, "expected KEY = VALUE\nhint: a comment starts with #");
    }
    *equals = '\0';
    return visit(context, g_strchomp(line), unquote(g_strchug(equals + 1)), error);
}

bool config_read(const char *path, ConfigVisitor visit, void *context, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autofree char *text = read_text(path, error);

    if (text == NULL) {
        return false;
    }
    size_t skip = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    g_autoptr(GString) plain = g_string_new(text + skip);
    g_string_replace(plain, "\u00a0", " ", 0); // what is pasted from a web page has no-break spaces
    g_string_replace(plain, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(plain->str, "\r\n", -1);
    for (size_t i = 0; lines[i] != NULL; i++) {
        if (!read_line(lines[i], visit, context, error)) {
            g_prefix_error(error, "%s:%zu: ", path, i + 1);
            return false;
        }
    }
    return true;
}
