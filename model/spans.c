#include "model/spans.h"

#include <string.h>

#include "base/error.h"
#include "base/string_table.h"
#include "base/text.h"
#include "model/batch_check.h"

#define MALFORMED_HINT "\nhint: send them with `pfleet symbols add`"

enum {
    BUILD_ID_LENGTH_MAX = 128,
    NAME_LENGTH_MAX = 4 * BATCH_NAME_MAX, // each byte may have become \xNN
};

static bool has_room(const Pfleet__AddSymbols *piece, const char *build_id)
{
    return strcmp(piece->build_id, build_id) == 0 && piece->n_runs < PIECE_RUNS_MAX &&
           protobuf_c_message_get_packed_size(&piece->base) < PIECE_SIZE_MAX / 2;
}

void pieces_add_run(GPtrArray *pieces, Arena *arena, const char *build_id, const void *frame,
                    size_t size)
{
    Pfleet__AddSymbols *piece = pieces->len > 0 ? pieces->pdata[pieces->len - 1] : NULL;
    ProtobufCBinaryData run = {size, (uint8_t *)arena_copy(arena, frame, size)};

    if (piece == NULL || !has_room(piece, build_id)) {
        piece = MESSAGE_NEW(arena, add_symbols);
        piece->build_id = arena_strdup(arena, build_id);
        g_ptr_array_add(pieces, piece);
    }
    MESSAGE_APPEND(arena, piece, runs, run);
}

// Takes as many of the spans as fit in a run.
static Pfleet__Spans *make_run(Arena *arena, const Span *spans, size_t count)
{
    Pfleet__Spans *run = MESSAGE_NEW(arena, spans);
    g_autoptr(StringTable) names = string_table_new();
    uint64_t end = 0;

    for (const Span *span = spans;
         span < spans + MIN(count, RUN_SPANS_MAX) && arena_size(arena) < RUN_SIZE_MAX / 2; span++) {
        uint32_t name = string_table_intern(names, span->name);
        if (name > run->n_names) {
            g_autofree char *text =
                text_from_bytes(span->name, strnlen(span->name, BATCH_NAME_MAX));
            MESSAGE_APPEND(arena, run, names, arena_strdup(arena, text));
        }
        MESSAGE_APPEND(arena, run, gap, span->start - end);
        MESSAGE_APPEND(arena, run, size, span->size);
        MESSAGE_APPEND(arena, run, name, name);
        MESSAGE_APPEND(arena, run, line, span->line);
        MESSAGE_APPEND(arena, run, has_twin, span->has_twin);
        end = span->start + span->size;
    }
    return run;
}

void pieces_add_spans(GPtrArray *pieces, Arena *arena, const char *build_id, const GArray *spans)
{
    for (size_t done = 0; done < spans->len;) {
        g_autoptr(Arena) scratch = arena_new();
        Pfleet__Spans *run =
            make_run(scratch, &g_array_index(spans, Span, done), spans->len - done);
        g_autoptr(GBytes) frame = message_compress(&run->base);
        pieces_add_run(pieces, arena, build_id, g_bytes_get_data(frame, NULL),
                       g_bytes_get_size(frame));
        done += run->n_gap;
    }
}

static bool has_shape(const Pfleet__Spans *spans)
{
    size_t count = spans->n_gap;

    for (size_t i = 0; i < spans->n_names; i++) {
        const char *name = spans->names[i];
        if (name[0] == '\0' || strlen(name) > NAME_LENGTH_MAX || !g_utf8_validate(name, -1, NULL)) {
            return false;
        }
    }
    return count > 0 && count <= RUN_SPANS_MAX && spans->n_size == count &&
           spans->n_name == count && spans->n_line == count && spans->n_has_twin == count;
}

// Addresses stay below 2^63, so that a store may keep them as signed numbers.
static bool read_spans(const Pfleet__Spans *spans, Run *run)
{
    for (size_t i = 0; i < run->count; i++) {
        if ((Sum)run->end + spans->gap[i] + spans->size[i] > INT64_MAX || spans->size[i] == 0 ||
            spans->name[i] - 1 >= spans->n_names ||
            (spans->line[i] == 0) != (spans->line[0] == 0)) {
            return false;
        }
        run->spans[i] =
            (Span){run->end + spans->gap[i], spans->size[i], spans->names[spans->name[i] - 1],
                   spans->line[i], spans->has_twin[i] != 0};
        run->end = run->spans[i].start + run->spans[i].size;
    }
    return true;
}

Run *run_unpack(Arena *arena, const void *frame, size_t size, GError **error)
{
    const Pfleet__Spans *spans =
        message_decompress(arena, &pfleet__spans__descriptor, frame, size, RUN_SIZE_MAX, NULL);
    Run *run = arena_alloc(arena, sizeof *run);

    if (spans != NULL && has_shape(spans)) {
        *run = (Run){arena_alloc(arena, spans->n_gap * sizeof(Span)), spans->n_gap};
        if (read_spans(spans, run)) {
            return run;
        }
    }
    error_set(error, ERROR_INVALID, "the symbols are malformed" MALFORMED_HINT);
    return NULL;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const Span *span = item;

    return address < span->start ? -1 : address - span->start >= span->size;
}

const Span *run_find(const Run *run, uint64_t address)
{
    return bsearch(&address, run->spans, run->count, sizeof(Span), compare_address);
}

bool build_id_is_valid(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");

    return text[length] == '\0' && length > 0 && length % 2 == 0 && length <= BUILD_ID_LENGTH_MAX;
}

bool piece_check(const Pfleet__AddSymbols *piece, GError **error)
{
    if (!build_id_is_valid(piece->build_id)) {
        return fail(error, ERROR_INVALID, "the symbols have no valid build id" MALFORMED_HINT);
    }
    if (piece->n_runs > PIECE_RUNS_MAX) {
        return fail(error, ERROR_INVALID, "the symbols come in more than %d runs" MALFORMED_HINT,
                    PIECE_RUNS_MAX);
    }
    for (size_t i = 0; i < piece->n_runs; i++) {
        g_autoptr(Arena) arena = arena_new();
        if (run_unpack(arena, piece->runs[i].data, piece->runs[i].len, error) == NULL) {
            return false;
        }
    }
    return true;
}
