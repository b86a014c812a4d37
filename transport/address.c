#include "transport/address.h"

#include <netdb.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

enum {
    DEFAULT_PORT = 7420
};

bool address_parse(const char *text, Address *address, GError **error)
{
    g_autoptr(GRegex) shape = g_regex_new(
        "^(?|\\[([\\w:.%]{2,255})\\]|([\\w.-]{0,255}|\\*))(?::(\\d+))?$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool valid = text[0] != '\0' && g_regex_match(shape, text, 0, &match);
    g_autofree char *host = valid ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *digits = valid ? g_match_info_fetch(match, 2) : NULL;
    uint64_t port = DEFAULT_PORT;

    bool is_bare_port = valid && host[0] != '\0' && host[strspn(host, "0123456789")] == '\0';
    if (!valid || is_bare_port ||
        (digits != NULL && digits[0] != '\0' && !number_parse(digits, 0, 65535, &port, NULL))) {
        return fail(error, ERROR_USAGE,
                    "'%s' is not an address\nhint: write HOST:PORT, such as prof.example.net:7420 "
                    "or [::1]:7420",
                    text);
    }
    bool wildcard = host[0] == '\0' || strcmp(host, "*") == 0;
    g_strlcpy(address->host, wildcard ? "0.0.0.0" : host, sizeof address->host);
    address->port = (uint16_t)port;
    return true;
}

static char *format_host_port(const char *scheme, const char *host, uint16_t port)
{
    return g_strdup_printf(strchr(host, ':') != NULL ? "%s[%s]:%u" : "%s%s:%u", scheme, host, port);
}

char *address_format(const Address *address)
{
    return format_host_port("", address->host, address->port);
}

static bool add_once(AddressList *list, const Address *address, GError **error)
{
    for (size_t i = 0; i < list->count; i++) {
        if (address_is_same(&list->items[i], address)) {
            return true;
        }
    }
    if (list->count == ADDRESSES_MAX) {
        return fail(
            error, ERROR_USAGE,
            "there are more than %d addresses\nhint: give each group of hosts a part of them",
            ADDRESSES_MAX);
    }
    list->items[list->count++] = *address;
    return true;
}

bool address_list_parse(const char *text, AddressList *list, GError **error)
{
    g_auto(GStrv) items = text_split_list(text);

    for (char **item = items; *item != NULL; item++) {
        Address address;
        if (**item == '\0' && item != items) {
            continue; // a stray comma, as templates leave
        }
        if (!address_parse(*item, &address, error)) {
            return strpbrk(*item, " ;") != NULL && error_hint(error, "put commas between several");
        }
        if (!add_once(list, &address, error)) {
            return false;
        }
    }
    return true;
}

char *address_list_format(const AddressList *list)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < list->count; i++) {
        g_autofree char *address = address_format(&list->items[i]);
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", address);
    }
    return g_string_free(text, false);
}

bool address_flag_add(const char **list, const char *value, GError **error)
{
    g_autofree char *joined =
        *list != NULL ? g_strconcat(*list, ",", value, NULL) : g_strdup(value);

    *list = g_intern_string(joined);
    return address_list_parse(joined, &(AddressList){0}, error);
}

bool address_is_same(const Address *one, const Address *other)
{
    return one->port == other->port && g_ascii_strcasecmp(one->host, other->host) == 0;
}

bool address_is_wildcard(const Address *address)
{
    return strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0;
}

bool address_is_loopback(const Address *address)
{
    return (g_str_has_prefix(address->host, "127.") && g_hostname_is_ip_address(address->host)) ||
           strcmp(address->host, "::1") == 0 || strcmp(address->host, "localhost") == 0;
}

GStrv address_resolve(const Address *address, GError **error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int result = getaddrinfo(address->host, NULL, &hints, &found);

    if (result != 0) {
        error_set(error, ERROR_FAILED, "cannot resolve %s: %s", address->host,
                  gai_strerror(result));
        return NULL;
    }
    g_autoptr(GStrvBuilder) endpoints = g_strv_builder_new();
    for (const struct addrinfo *at = found; at != NULL; at = at->ai_next) {
        char host[NI_MAXHOST] = "";
        getnameinfo(at->ai_addr, at->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
        g_autofree char *endpoint = format_host_port("tcp://", host, address->port);
        g_strv_builder_add(endpoints, endpoint);
    }
    freeaddrinfo(found);
    return g_strv_builder_end(endpoints);
}
