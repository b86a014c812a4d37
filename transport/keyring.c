#include "transport/keyring.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/config.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "transport/transport.h"

#define REVOKED_PREFIX ".revoked-"

static const char *const role_names[] = {"agent", "reader", "operator", NULL};

bool role_parse(const char *text, Role *role, GError **error)
{
    for (Role candidate = ROLE_AGENT; candidate <= ROLE_OPERATOR; candidate++) {
        if (strcmp(text, role_name(candidate)) == 0) {
            *role = candidate;
            return true;
        }
    }
    g_autofree char *suggestion = text_suggestion(text, role_names);
    return fail(error, ERROR_USAGE,
                "unknown role '%s'%s\nhint: the roles are agent, reader and operator", text,
                suggestion);
}

const char *role_name(Role role)
{
    return role_names[role - ROLE_AGENT];
}

Grant *grant_copy(const Grant *grant)
{
    Grant copy = {g_strdup(grant->name), grant->public_key, grant->role, g_strdup(grant->hosts)};

    return g_memdup2(&copy, sizeof copy);
}

void grant_free(Grant *grant)
{
    g_free(grant->name);
    g_free(grant->hosts);
    g_free(grant);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grant, grant_free)

static bool give_to_owner(const char *state, const char *path, GError **error)
{
    struct stat status;

    if (geteuid() == 0 &&
        (stat(state, &status) != 0 || lchown(path, status.st_uid, status.st_gid) != 0)) {
        return fail_errno(error, "cannot give %s to the owner of %s", path, state);
    }
    return true;
}

// Creates a file whole, unless it exists: of two processes that race, one wins.
static bool create_file(const char *state, const char *path, const char *text, bool *existed,
                        GError **error)
{
    g_autofree char *draft = g_strdup_printf("%s.%d~", path, getpid());
    bool created =
        file_write_private(draft, text, strlen(text), error) && give_to_owner(state, draft, error);

    *existed = false;
    if (created && link(draft, path) != 0) {
        *existed = errno == EEXIST;
        created = *existed || fail_errno(error, "cannot create %s", path);
    }
    unlink(draft);
    return created;
}

static bool read_server_key(void *context, const char *key, const char *value, GError **error)
{
    return strcmp(key, "secret-key") == 0 ? curve_key_parse(value, context, error)
                                          : key_entry_check_format(key, value, error);
}

bool keyring_server_keys(const char *state, KeyPair *pair, GError **error)
{
    g_autofree char *path = g_build_filename(state, "server.key", NULL);
    CurveKey secret = {0};
    bool existed = false;

    if (!directory_make(state, error)) {
        return false;
    }
    if (access(path, F_OK) != 0) {
        KeyPair fresh = key_pair_generate();
        g_autofree char *text =
            g_strdup_printf("# Every key file that was handed out depends on this key.\n"
                            "secret-key = %s\n",
                            curve_key_format(&fresh.secret_key).text);
        if (!create_file(state, path, text, &existed, error)) {
            return false;
        }
    }
    if (!config_read(path, read_server_key, &secret, error)) {
        return false;
    }
    if (curve_key_is_zero(&secret)) {
        return fail(error, ERROR_INVALID, "%s holds no key\nhint: restore it from a backup", path);
    }
    *pair = key_pair_from_secret(&secret);
    return true;
}

Address keyring_address(const char *state)
{
    g_autofree char *text = file_read("%s/address", state);
    Address address;

    if (text == NULL || !address_parse(text, &address, NULL)) {
        address_parse(ADDRESS_DEFAULT, &address, NULL);
    }
    return address;
}

bool keyring_set_address(const char *state, const Address *address, GError **error)
{
    g_autofree char *path = g_build_filename(state, "address", NULL);
    g_autofree char *text = address_format(address);

    return file_write_private(path, text, strlen(text), error) && give_to_owner(state, path, error);
}

static bool is_key_name(const char *name)
{
    return g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}\\z", name, G_REGEX_RAW, 0);
}

bool keyring_add(const char *state, const Grant *grant, GError **error)
{
    if (!is_key_name(grant->name)) {
        return fail(error, ERROR_USAGE,
                    "'%s' cannot name a key\nhint: use up to 64 letters, digits and _ . @ -",
                    grant->name);
    }
    if (grant->hosts != NULL && strpbrk(grant->hosts, "\n\"") != NULL) {
        return fail(error, ERROR_USAGE, "--hosts cannot hold a line break or a double quote");
    }
    g_autofree char *directory = g_build_filename(state, "clients", NULL);
    g_autofree char *path = g_build_filename(directory, grant->name, NULL);
    g_autofree char *text = g_strdup_printf(
        "public-key = %s\nrole = %s\nhosts = \"%s\"\n", curve_key_format(&grant->public_key).text,
        role_name(grant->role), grant->hosts != NULL ? grant->hosts : "*");
    bool existed = false;

    if (!directory_make(directory, error) || !give_to_owner(state, directory, error) ||
        !create_file(state, path, text, &existed, error)) {
        return false;
    }
    return !existed || fail(error, ERROR_FAILED,
                            "there is already a key '%s'\nhint: choose another name, or first run: "
                            "pfleet key revoke %s",
                            grant->name, grant->name);
}

bool keyring_remove(const char *state, const char *name, GError **error)
{
    g_autofree char *directory = g_build_filename(state, "clients", NULL);
    g_auto(GStrv) names = directory_list("%s", directory);
    auto_fd fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 && errno != ENOENT) {
        return fail_errno(error, "cannot open %s", directory);
    }
    if (!g_strv_contains((const char *const *)names, name)) {
        g_autofree char *suggestion = text_suggestion(name, (const char *const *)names);
        return fail(error, ERROR_USAGE, "there is no key '%s' in %s%s\nhint: see `pfleet key list`",
                    name, state, suggestion);
    }
    if (unlinkat(fd, name, 0) != 0 || fsync(fd) != 0) {
        return fail_errno(error, "cannot remove %s/%s", directory, name);
    }
    return true;
}

static bool read_grant(void *context, const char *key, const char *value, GError **error)
{
    Grant *grant = context;

    if (strcmp(key, "public-key") == 0) {
        return curve_key_parse(value, &grant->public_key, error);
    }
    if (strcmp(key, "role") == 0) {
        return role_parse(value, &grant->role, error);
    }
    if (strcmp(key, "hosts") == 0 && strcmp(value, "*") != 0) {
        g_free(grant->hosts);
        grant->hosts = g_strdup(value);
    }
    return key_entry_check_format(key, value, error);
}

static char *revoked_path(const char *state, const CurveKey *key)
{
    GString *path = g_string_new(state);

    g_string_append(path, "/clients/" REVOKED_PREFIX);
    for (size_t i = 0; i < sizeof key->bytes; i++) {
        g_string_append_printf(path, "%02x", key->bytes[i]);
    }
    return g_string_free(path, false);
}

// The file is empty so that it can be made on a full disk.
bool keyring_mark_revoked(const char *state, const CurveKey *key, GError **error)
{
    g_autofree char *path = revoked_path(state, key);
    auto_fd fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0) {
        return errno == EEXIST || fail_errno(error, "cannot create %s", path);
    }
    return give_to_owner(state, path, error);
}

bool keyring_revoke(const char *state, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(state, "clients", name, NULL);
    g_autoptr(Grant) grant = g_new0(Grant, 1);

    // A file that is damaged further down may still name its key. One that names none just goes.
    if (is_key_name(name)) {
        config_read(path, read_grant, grant, NULL);
    }
    const CurveKey *key = &grant->public_key;
    return (curve_key_is_zero(key) || keyring_mark_revoked(state, key, error)) &&
           keyring_remove(state, name, error);
}

GArray *keyring_list_revoked(const char *state)
{
    g_auto(GStrv) names = directory_list("%s/clients", state);
    GArray *keys = g_array_new(false, false, sizeof(CurveKey));

    for (char **name = names; *name != NULL; name++) {
        if (!g_regex_match_simple("^\\" REVOKED_PREFIX "[0-9a-f]{64}\\z", *name, G_REGEX_RAW, 0)) {
            continue;
        }
        const char *digits = *name + strlen(REVOKED_PREFIX);
        CurveKey key;
        for (size_t i = 0; i < sizeof key.bytes; i++) {
            key.bytes[i] = (uint8_t)(g_ascii_xdigit_value(digits[2 * i]) * 16 +
                                     g_ascii_xdigit_value(digits[2 * i + 1]));
        }
        g_array_append_val(keys, key);
    }
    return keys;
}

GPtrArray *keyring_list(const char *state, bool *is_complete)
{
    g_autofree char *directory = g_build_filename(state, "clients", NULL);
    GPtrArray *grants = g_ptr_array_new_with_free_func((GDestroyNotify)grant_free);
    g_auto(GStrv) names = directory_list("%s", directory);

    *is_complete = names[0] != NULL; // an empty listing may be a failed one, and is cheap to repeat

    for (char **name = names; *name != NULL; name++) {
        if (!is_key_name(*name)) {
            continue;
        }
        g_autofree char *path = g_build_filename(state, "clients", *name, NULL);
        g_autoptr(Grant) grant = g_new0(Grant, 1);
        g_autoptr(GError) error = NULL;
        if (!config_read(path, read_grant, grant, &error) || grant->role == 0) {
            log_line("ignoring the key '%s': %s", *name,
                     error != NULL ? error->message : "it has no role");
            *is_complete &= !error_is(error, ERROR_FAILED) || access(path, R_OK) != 0;
            continue;
        }
        g_autofree char *mark = revoked_path(state, &grant->public_key);
        if (access(mark, F_OK) == 0) {
            continue;
        }
        grant->name = g_strdup(*name);
        g_ptr_array_add(grants, g_steal_pointer(&grant));
    }
    return grants;
}

static int64_t changed_ns(const char *state, const char *name)
{
    g_autofree char *path = g_build_filename(state, "clients", name, NULL);
    struct stat status;

    if (stat(path, &status) != 0) {
        return 0;
    }
    return status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec;
}

int64_t keyring_changed_ns(const char *state)
{
    return changed_ns(state, ".");
}

int64_t keyring_edited_ns(const char *state)
{
    g_auto(GStrv) names = directory_list("%s/clients", state);
    int64_t latest_ns = 0;

    for (char **name = names; *name != NULL; name++) {
        int64_t one_ns = changed_ns(state, *name);
        latest_ns = MAX(latest_ns, one_ns);
    }
    return latest_ns;
}
