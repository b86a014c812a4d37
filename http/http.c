#include "http/http.h"

#include <string.h>

#include "base/error.h"

#define HINT_MARK "\nhint: "

enum {
    PARAMETERS_MAX = 128
};

static const char *const security_headers[][2] = {
    {"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
                                "form-action 'self'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static enum MHD_Result add_parameter(void *parameters, enum MHD_ValueKind kind, const char *name,
                                     size_t name_size, const char *value, size_t value_size)
{
    if (strlen(name) != name_size || (value != NULL && strlen(value) != value_size)) {
        return MHD_NO;
    }
    g_array_append_val(parameters, ((HttpParameter){name, value ?: ""}));
    return MHD_YES;
}

GArray *http_request_parameters(HttpRequest *request, GError **error)
{
    g_autoptr(GArray) parameters = g_array_new(false, false, sizeof(HttpParameter));
    int count =
        MHD_get_connection_values_n(request, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);

    if (count > PARAMETERS_MAX) {
        error_set(error, ERROR_USAGE, "there are more than %d parameters\nhint: use globs",
                  PARAMETERS_MAX);
        return NULL;
    }
    if (count != (int)parameters->len) {
        error_set(error, ERROR_USAGE,
                  "a parameter holds a NUL\nhint: write a name as reports show it");
        return NULL;
    }
    return g_steal_pointer(&parameters);
}

const char *http_request_header(HttpRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request, MHD_HEADER_KIND, name);
}

int http_request_socket(HttpRequest *request)
{
    return MHD_get_connection_info(request, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

HttpResponse http_response_ok(const char *type, GBytes *body)
{
    return (HttpResponse){MHD_HTTP_OK, type, body};
}

HttpResponse http_response_json(json_t *value)
{
    char *text = json_dumps(value, JSON_INDENT(2));

    json_decref(value);
    return http_response_ok(HTTP_TYPE_JSON,
                            g_bytes_new_with_free_func(text, strlen(text), free, text));
}

HttpResponse http_response_error(unsigned status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_auto(GStrv) parts = g_strsplit(message, HINT_MARK, -1);
    g_autofree char *hints = g_strjoinv("; ", parts + (parts[0] != NULL));
    HttpResponse response = http_response_json(
        json_pack("{s:o, s:o}", "error", json_name(parts[0] ?: ""), "hint", json_name(hints)));
    response.status = status;
    return response;
}

HttpResponse http_response_from_error(const GError *error)
{
    unsigned status = error_is(error, ERROR_USAGE)     ? MHD_HTTP_BAD_REQUEST
                      : error_is(error, ERROR_NO_DATA) ? MHD_HTTP_NOT_FOUND
                                                       : MHD_HTTP_BAD_GATEWAY;

    return http_response_error(status, "%s", error->message);
}

enum MHD_Result http_response_send(HttpRequest *request, HttpResponse response)
{
    size_t size = 0;
    const void *bytes = g_bytes_get_data(response.body, &size);
    struct MHD_Response *message = MHD_create_response_from_buffer_with_free_callback_cls(
        size, (void *)bytes, (MHD_ContentReaderFreeCallback)g_bytes_unref, response.body);

    MHD_add_response_header(message, MHD_HTTP_HEADER_CONTENT_TYPE, response.type);
    for (size_t i = 0; i < G_N_ELEMENTS(security_headers); i++) {
        MHD_add_response_header(message, security_headers[i][0], security_headers[i][1]);
    }
    if (response.header_name != NULL) {
        MHD_add_response_header(message, response.header_name, response.header_value);
    }
    enum MHD_Result result = MHD_queue_response(request, response.status, message);
    MHD_destroy_response(message);
    return result;
}
