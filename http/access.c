#include "http/access.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "transport/address.h"

#define BEARER "Bearer "

enum {
    TOKEN_SIZE_MIN = 16,
    TOKEN_SIZE_MAX = 256,
};

char *access_make_token(GError **error)
{
    uint64_t random[2];

    if (getentropy(random, sizeof random) != 0) {
        error_set_errno(error, "cannot make a token");
        error_hint(error, "give one with --token-file FILE");
        return NULL;
    }
    return g_strdup_printf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
}

char *access_read_token(const char *path, GError **error)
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

// This stops DNS rebinding: a foreign page can count as our origin only by pointing a name of its
// own at our address.
static bool is_our_name(const AccessPolicy *policy, const char *name)
{
    for (size_t i = 0; i < policy->names->len; i++) {
        if (g_ascii_strcasecmp(name, policy->names->pdata[i]) == 0) {
            return true;
        }
    }
    return g_ascii_strcasecmp(name, "localhost") == 0 || g_hostname_is_ip_address(name);
}

// Another site's page could not read the response, but could keep the fleet's aggregator busy.
static bool is_from_another_site(HttpRequest *request)
{
    const char *site = http_request_header(request, "Sec-Fetch-Site") ?: "none";

    return strcmp(site, "none") != 0 && strcmp(site, "same-origin") != 0 &&
           g_strcmp0(http_request_header(request, "Sec-Fetch-Dest"), "document") != 0;
}

// Whole digests are compared, so that the time taken reveals nothing about the token or its length.
static bool is_token(const AccessPolicy *policy, const char *text)
{
    g_autofree char *ours = g_compute_checksum_for_string(G_CHECKSUM_SHA256, policy->token, -1);
    g_autofree char *theirs = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    volatile int difference = 0;

    for (size_t i = 0; ours[i] != '\0'; i++) {
        difference |= ours[i] ^ theirs[i];
    }
    return difference == 0;
}

bool access_has_token(const AccessPolicy *policy, HttpRequest *request)
{
    const char *header = http_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION) ?: "";
    bool is_bearer = g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0;

    return (is_bearer && is_token(policy, header + strlen(BEARER))) ||
           is_token(policy, http_request_header(request, "Pfleet-Token") ?: "");
}

bool access_check_origin(const AccessPolicy *policy, HttpRequest *request, HttpResponse *response)
{
    const char *header = http_request_header(request, MHD_HTTP_HEADER_HOST) ?: "";
    Address host;

    if (!address_parse(header, &host, NULL) || !is_our_name(policy, host.host)) {
        *response =
            http_response_error(MHD_HTTP_FORBIDDEN,
                                "'%s' is not a name of this server\nhint: use its IP address, "
                                "or start it with --allow-host NAME",
                                header);
        return false;
    }
    if (is_from_another_site(request)) {
        *response = http_response_error(
            MHD_HTTP_FORBIDDEN, "another site's page may not ask\nhint: open the address itself");
        return false;
    }
    return true;
}
