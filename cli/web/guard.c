#include "cli/web/guard.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "proto/address.h"

#define BEARER "Bearer "

enum {
    TOKEN_SIZE_MIN = 16,
    TOKEN_SIZE_MAX = 256,
};

char *guard_read_token(const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    char text[TOKEN_SIZE_MAX + 4] = "";
    size_t size = file != NULL ? fread(text, 1, sizeof text - 1, file) : 0;

    if (file == NULL || ferror(file)) {
        error_set_errno(error, "cannot read the token in %s", path);
    } else if (size == sizeof text - 1 || strlen(g_strstrip(text)) < TOKEN_SIZE_MIN ||
               strlen(text) > TOKEN_SIZE_MAX ||
               text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._~-")] != '\0') {
        error_set(error, ERROR_USAGE, "%s does not hold a token: %d to %d letters, digits or ._~-",
                  path, TOKEN_SIZE_MIN, TOKEN_SIZE_MAX);
    } else {
        return g_strdup(text);
    }
    error_hint(error, "make one: (umask 077; cat /proc/sys/kernel/random/uuid >FILE)");
    return NULL;
}

// A page can reach us from its own origin only by pointing a name of its own at our address.
static bool is_our_name(const Guard *guard, const char *name)
{
    for (size_t i = 0; i < guard->names->len; i++) {
        if (g_ascii_strcasecmp(name, guard->names->pdata[i]) == 0) {
            return true;
        }
    }
    return g_ascii_strcasecmp(name, "localhost") == 0 || g_hostname_is_ip_address(name);
}

// Such a page could not read the answer, but could keep the fleet's aggregator busy.
static bool is_from_another_site(Request *request)
{
    const char *site = request_header(request, "Sec-Fetch-Site") ?: "none";

    return strcmp(site, "none") != 0 && strcmp(site, "same-origin") != 0 &&
           g_strcmp0(request_header(request, "Sec-Fetch-Dest"), "document") != 0;
}

// Digests are compared, and in full, so the time taken tells nothing of the token or its length.
static bool is_token(const Guard *guard, const char *text)
{
    g_autofree char *ours = g_compute_checksum_for_string(G_CHECKSUM_SHA256, guard->token, -1);
    g_autofree char *theirs = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text ?: "", -1);
    volatile int difference = 0;

    for (size_t i = 0; ours[i] != '\0'; i++) {
        difference |= ours[i] ^ theirs[i];
    }
    return difference == 0;
}

// Cookies are shared by a host's ports, so each port has its own.
static Short cookie_name(const Address *host)
{
    return short_printf("pfleet_token_%u", host->port);
}

static bool carries_token(const Guard *guard, Request *request, const Address *host)
{
    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION) ?: "";
    bool is_bearer = g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0;

    return is_token(guard, is_bearer ? header + strlen(BEARER)
                                     : MHD_lookup_connection_value(request, MHD_COOKIE_KIND,
                                                                   cookie_name(host).text));
}

static char *locate_without_token(Request *request)
{
    g_autoptr(GArray) parameters = request_parameters(request, NULL);
    GString *location = g_string_new("./");
    char separator = '?';

    for (size_t i = 0; parameters != NULL && i < parameters->len; i++) {
        const Parameter *parameter = &g_array_index(parameters, Parameter, i);
        if (strcmp(parameter->name, "token") != 0) {
            g_string_append_uri_escaped(g_string_append_c(location, separator), parameter->name,
                                        NULL, false);
            g_string_append_uri_escaped(g_string_append_c(location, '='), parameter->value ?: "",
                                        NULL, false);
            separator = '&';
        }
    }
    return g_string_free(location, false);
}

// Lax, as a Strict cookie would be left behind by a link that was followed from a chat.
static Response sign_in(const Guard *guard, Request *request, const Address *host)
{
    char *cookie = g_strdup_printf("%s=%s; Path=/; HttpOnly; SameSite=Lax", cookie_name(host).text,
                                   guard->token);

    return (Response){MHD_HTTP_SEE_OTHER,
                      "text/plain",
                      g_bytes_new(NULL, 0),
                      {{MHD_HTTP_HEADER_SET_COOKIE, cookie},
                       {MHD_HTTP_HEADER_LOCATION, locate_without_token(request)}}};
}

static bool check_token(const Guard *guard, Request *request, const Address *host, const char *path,
                        Response *response)
{
    const char *offered = MHD_lookup_connection_value(request, MHD_GET_ARGUMENT_KIND, "token");

    if (strcmp(path, "/") == 0 && is_token(guard, offered)) {
        *response = sign_in(guard, request, host);
        return false;
    }
    if (carries_token(guard, request, host)) {
        return true;
    }
    *response = response_refusal(MHD_HTTP_UNAUTHORIZED,
                                 "the token is missing or wrong\nhint: open /?token=TOKEN, or send "
                                 "the header Authorization: Bearer TOKEN");
    response->headers[0].name = MHD_HTTP_HEADER_WWW_AUTHENTICATE;
    response->headers[0].value = g_strdup("Bearer");
    return false;
}

bool guard_admits(const Guard *guard, Request *request, const char *path, Response *response)
{
    const char *header = request_header(request, MHD_HTTP_HEADER_HOST) ?: "";
    Address host;

    if (!address_parse(header, &host, NULL) || !is_our_name(guard, host.host)) {
        *response = response_refusal(MHD_HTTP_FORBIDDEN,
                                     "'%s' is not a name of this server\nhint: use its IP address, "
                                     "or start it with --allow-host NAME",
                                     header);
        return false;
    }
    if (is_from_another_site(request)) {
        *response = response_refusal(
            MHD_HTTP_FORBIDDEN, "another site's page may not ask\nhint: open the address itself");
        return false;
    }
    return guard->token == NULL || check_token(guard, request, &host, path, response);
}
