#include "collect/events/fields.h"

#include <event-parse.h>
#include <string.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/text.h"
#include "collect/events/tracepoints.h"

typedef struct tep_handle FormatParser;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FormatParser, tep_free)

// The result belongs to the parser. NULL if there is no such tracepoint.
static struct tep_event *parse_format(FormatParser *parser, const char *tracepoint)
{
    static GMutex mutex; // the library parses through globals
    g_autofree char *text = tracepoint_format(tracepoint);
    const char *printing = text != NULL ? strstr(text, "\nprint fmt:") : NULL;
    struct tep_event *event = NULL;

    if (printing == NULL) {
        return NULL;
    }
    // How to print the event is kernel C, which the library often cannot parse, and complains of.
    g_autofree char *layout =
        g_strdup_printf("%.*s\nprint fmt: \"\"\n", (int)(printing - text), text);
    g_mutex_lock(&mutex);
    tep_parse_format(parser, &event, layout, strlen(layout), "");
    g_mutex_unlock(&mutex);
    return event;
}

static bool is_number(const struct tep_format_field *field)
{
    return !(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) &&
           (field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8);
}

static GStrv list_names(const struct tep_event *event, bool only_numbers)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const struct tep_format_field *field = event != NULL ? event->format.fields : NULL;
         field != NULL; field = field->next) {
        if (!only_numbers || is_number(field)) {
            g_strv_builder_add(names, field->name);
        }
    }
    return g_strv_builder_end(names);
}

static bool fail_unusable(struct tep_event *event, const char *tracepoint, const char *name,
                          GError **error)
{
    g_auto(GStrv) names = list_names(event, true);
    g_autofree char *suggestion = text_suggestion(name, (const char *const *)names);
    g_autofree char *list = g_strjoinv(", ", names);

    if (tep_find_any_field(event, name) != NULL) {
        error_set(error, ERROR_USAGE, "the field '%s' of %s is not a number", name, tracepoint);
    } else {
        error_set(error, ERROR_USAGE, "%s has no field '%s'%s", tracepoint, name, suggestion);
    }
    return names[0] != NULL ? error_hint(error, "its numeric fields are %s", list)
                            : error_hint(error, "it has no numeric fields");
}

bool field_find(const char *tracepoint, const char *name, TracepointField *field, GError **error)
{
    g_autoptr(FormatParser) parser = tep_alloc();
    struct tep_event *event = parse_format(parser, tracepoint);

    if (event == NULL) {
        return fail(error, ERROR_USAGE,
                    "%s has no fields\nhint: only tracepoints do; `pfleet list '*:*'` shows them",
                    tracepoint);
    }
    const struct tep_format_field *found = tep_find_any_field(event, name);
    if (found == NULL || !is_number(found)) {
        return fail_unusable(event, tracepoint, name, error);
    }
    *field = (TracepointField){(uint16_t)found->offset, (uint8_t)found->size,
                               (found->flags & TEP_FIELD_IS_SIGNED) != 0};
    return true;
}

bool field_read(TracepointField field, const uint8_t *raw, size_t raw_size, uint64_t *value)
{
    if (field.size == 0 || raw_size < (size_t)field.offset + field.size) {
        return false;
    }
    Cursor cursor = cursor_over(raw + field.offset, field.size);

    *value = field.is_signed ? (uint64_t)cursor_signed(&cursor, field.size)
                             : cursor_unsigned(&cursor, field.size);
    return true;
}

char *fields_describe(const char *tracepoint)
{
    g_autoptr(FormatParser) parser = tep_alloc();
    g_auto(GStrv) names = list_names(parse_format(parser, tracepoint), false);

    return g_strjoinv(", ", names);
}
