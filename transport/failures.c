#include "transport/failures.h"

#include <string.h>

#include "base/error.h"

void failures_clear(Failures *failures)
{
    for (size_t i = 0; i < ADDRESSES_MAX; i++) {
        g_clear_error(&failures->of[i]);
    }
}

void failures_note(Failures *failures, size_t index, GError *error)
{
    if (error_is(failures->of[index], ERROR_DENIED)) {
        g_error_free(error);
    } else {
        g_clear_error(&failures->of[index]);
        failures->of[index] = error;
    }
}

size_t failures_count(const Failures *failures)
{
    size_t count = 0;

    for (size_t i = 0; i < ADDRESSES_MAX; i++) {
        count += failures->of[i] != NULL;
    }
    return count;
}

static void describe(GString *causes, GString *hints, const Address *server, const GError *error)
{
    g_autofree char *address = address_format(server);
    g_auto(GStrv) parts = g_strsplit(error->message, "\nhint: ", -1);
    const char *cause = parts[0] != NULL ? parts[0] : "";

    g_string_append(causes, causes->len > 0 ? "; " : "");
    if (strstr(cause, address) == NULL) {
        g_string_append_printf(causes, "%s: ", address);
    }
    g_string_append(causes, cause);
    for (guint i = 1; i < g_strv_length(parts); i++) {
        if (strstr(hints->str, parts[i]) == NULL) {
            g_string_append_printf(hints, "\nhint: %s", parts[i]);
        }
    }
}

// As when the store that they share is down. NULL if they differ.
static const GError *common_failure(const Failures *failures)
{
    const GError *common = NULL;

    for (size_t i = 0; i < ADDRESSES_MAX; i++) {
        const GError *failure = failures->of[i];
        if (failure != NULL && common != NULL &&
            !(failure->code == common->code && g_str_equal(failure->message, common->message))) {
            return NULL;
        }
        common = failure ?: common;
    }
    return common;
}

void failures_sum_up(const Failures *failures, const AddressList *servers, GError **error)
{
    g_autoptr(GString) causes = g_string_new(NULL);
    g_autoptr(GString) hints = g_string_new(NULL);
    const GError *common = common_failure(failures);
    int code = -1;

    if (common != NULL) {
        g_propagate_error(error, g_error_copy(common));
        return;
    }
    for (size_t i = 0; i < servers->count; i++) {
        const GError *failure = failures->of[i];
        if (failure != NULL) {
            describe(causes, hints, &servers->items[i], failure);
            code = code < 0 || code == failure->code ? failure->code : ERROR_FAILED;
        }
    }
    error_set(error, code, "tried %zu aggregators: %s%s", failures_count(failures), causes->str,
              hints->str);
}
