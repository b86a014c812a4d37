#include "formats/json/json_stream.h"

#include <glib.h>
#include <string.h>

enum {
    INDENT = 2
};

typedef struct {
    GString *text;
    int margin;
} IndentedText;

static void append_margin(GString *text, int margin)
{
    g_string_set_size(text, text->len + (size_t)margin);
    memset(text->str + text->len - margin, ' ', (size_t)margin);
}

// Jansson gives each line break as a piece of its own.
static int append_piece(const char *piece, size_t size, void *context)
{
    const IndentedText *indented = context;

    g_string_append_len(indented->text, piece, (gssize)size);
    if (size == 1 && piece[0] == '\n') {
        append_margin(indented->text, indented->margin);
    }
    return 0;
}

// Each open array is a member of an object, and so takes two levels.
static int margin_of(const JsonStream *stream)
{
    return 2 * INDENT * stream->depth;
}

// The value, after what separates it from the one before.
static GString *format_item(const JsonStream *stream, json_t *value)
{
    IndentedText indented = {g_string_sized_new(500), margin_of(stream)};

    if (stream->depth > 0) {
        g_string_append(indented.text, stream->is_empty ? "\n" : ",\n");
        append_margin(indented.text, indented.margin);
    }
    // With more digits, 74.84 would read 74.840000000000003.
    json_dump_callback(value, append_piece, &indented,
                       JSON_INDENT(INDENT) | JSON_REAL_PRECISION(15));
    json_decref(value);
    return indented.text;
}

static void end_item(JsonStream *stream)
{
    stream->is_empty = false;
    if (stream->depth == 0) {
        fputc('\n', stream->file);
    }
}

void json_stream_add(JsonStream *stream, json_t *value)
{
    g_autoptr(GString) text = format_item(stream, value);

    fwrite(text->str, 1, text->len, stream->file);
    end_item(stream);
}

void json_stream_open(JsonStream *stream, json_t *object, const char *name)
{
    json_object_set_new(object, name, json_array());

    g_autoptr(GString) text = format_item(stream, object);
    fwrite(text->str, 1, (size_t)(strrchr(text->str, ']') - text->str), stream->file);
    stream->depth++;
    stream->is_empty = true;
}

void json_stream_close(JsonStream *stream)
{
    stream->depth--;
    if (!stream->is_empty) {
        fprintf(stream->file, "\n%*s", margin_of(stream) + INDENT, "");
    }
    fprintf(stream->file, "]\n%*s}", margin_of(stream), "");
    end_item(stream);
}
