#include "formats/folded/read.h"

#include <math.h>

#include "base/error.h"
#include "model/batch_check.h"

// A fraction is kept to six decimal places, or to six digits if it is smaller than that.
#define FRACTION_PRECISION 1e6
#define SCALE_MAX UINT64_C(1000000000000000000)

typedef struct {
    ImportFile *file;
    GArray *frames;
    uint64_t two_weight_lines;
    uint64_t prose_lines; // words and a number
    bool has_calls;
} FoldedReader;

// Where the number that ends a line starts; NULL unless a space and other text come before it.
static const char *find_weight(const char *line)
{
    const char *start = line + strlen(line);
    char *end = NULL;

    while (start > line && strchr("0123456789.eE+-", start[-1]) != NULL) {
        start--;
    }
    if (start <= line + 1 || !g_ascii_isspace(start[-1])) {
        return NULL;
    }
    return isfinite(g_ascii_strtod(start, &end)) && end != start && *end == '\0' ? start : NULL;
}

bool folded_is_line(const char *line)
{
    return find_weight(line) != NULL;
}

static bool is_precise_enough(double weight, uint64_t scale)
{
    double scaled = weight * (double)scale;

    return fabs(scaled - round(scaled)) <= scaled * 1e-15 ||
           MIN(scaled, (double)scale) >= FRACTION_PRECISION || scale == SCALE_MAX;
}

static bool raise_scale(ImportFile *file, double weight, GError **error)
{
    ImportRun *import = file->import;

    if (is_precise_enough(weight, import->scale)) {
        return true;
    }
    if (!batcher_close(file->batcher, 0, error)) {
        return false;
    }
    while (!is_precise_enough(weight, import->scale)) {
        import->scale *= 10;
    }
    batcher_open(file->batcher, (BatchWindow){.scale = import->scale});
    return true;
}

static bool weigh(ImportFile *file, const char *text, ImportSample *sample, GError **error)
{
    ImportRun *import = file->import;
    double weight = g_ascii_strtod(text, NULL);
    uint64_t whole = 0;
    bool is_whole = g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &whole, NULL);

    if (weight < 0) {
        return fail(error, ERROR_INVALID, "it has a negative weight, " DIFFERENCE_REFUSAL);
    }
    if (!raise_scale(file, weight, error)) {
        return false;
    }
    import->unscaled_weight += weight;
    if (import->scale > 1 ? import->unscaled_weight * (double)import->scale >= 1e19
                          : !is_whole && weight >= 0x1p64) {
        return fail(error, ERROR_INVALID,
                    "the weights need more than 19 digits\nhint: write them in a coarser unit");
    }
    sample->count = is_whole ? whole : (uint64_t)round(weight);
    sample->weight =
        is_whole ? whole * import->scale : (uint64_t)round(weight * (double)import->scale);
    return true;
}

// The mark stays in the name, so that the stack is exported as it came.
static Pfleet__Kind kind_of(const char *name)
{
    return g_str_has_suffix(name, "_[k]")   ? PFLEET__KIND__KERNEL
           : g_str_has_suffix(name, "_[j]") ? PFLEET__KIND__JIT
           : g_str_has_suffix(name, "_[i]") ? PFLEET__KIND__INLINED
                                            : PFLEET__KIND__USER;
}

static void split_frames(char *stack, GArray *frames)
{
    char *end = stack + strlen(stack);

    g_array_set_size(frames, 0);
    while (end != NULL && frames->len <= BATCH_DEPTH_MAX) {
        *end = '\0';
        end = memrchr(stack, ';', (size_t)(end - stack));
        const char *name = end != NULL ? end + 1 : stack;
        ImportFrame frame = {.function = {kind_of(name), .name = name}};
        g_array_append_val(frames, frame);
    }
}

// Blanks before the weight are padding, unless they are all the name that the leaf has.
static char *cut_stack(char *line, size_t length)
{
    size_t end = length;

    while (end > 0 && g_ascii_isspace(line[end - 1])) {
        end--;
    }
    line[end > 0 && line[end - 1] == ';' ? length : end] = '\0';
    return g_strchug(line);
}

static bool add_line(FoldedReader *folded, char *line, const char *weight, GError **error)
{
    ImportSample sample = {.event.unit = "count"};
    char *stack = cut_stack(line, (size_t)(weight - line) - 1);

    folded->file->good_lines++;
    folded->two_weight_lines += folded_is_line(stack);
    folded->prose_lines += strpbrk(stack, " \t") != NULL;
    split_frames(stack, folded->frames);
    folded->has_calls |= folded->frames->len > 1;
    sample.frames = (const void *)folded->frames->data;
    sample.depth = folded->frames->len;
    return weigh(folded->file, weight, &sample, error) &&
           (sample.weight == 0 || batcher_add(folded->file->batcher, &sample, error));
}

// One frame's name may end in a number or have spaces, so only the whole file shows whether it has
// a second column of weights, or is prose.
static bool check_shape(const FoldedReader *folded, GError **error)
{
    uint64_t lines = folded->file->good_lines;

    if (lines > folded->file->bad_lines && folded->two_weight_lines == lines) {
        return fail(error, ERROR_INVALID, "it has two columns of weights, " DIFFERENCE_REFUSAL);
    }
    return folded->has_calls || folded->prose_lines == 0 || 2 * folded->prose_lines < lines ||
           fail(error, ERROR_INVALID, "it is not a profile: no line has a stack" FORMATS_HINT);
}

static bool is_comment(const char *line)
{
    return line[0] == '#' && (line[1] == ' ' || strchr(line, ';') == NULL || !folded_is_line(line));
}

bool folded_read(ImportFile *file, GError **error)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ImportFrame));
    FoldedReader folded = {file, frames};

    batcher_open(file->batcher, (BatchWindow){.scale = file->import->scale});
    for (char *line = NULL; (line = import_file_next_line(file)) != NULL;) {
        const char *weight = find_weight(line);
        if (is_comment(line)) {
            continue;
        }
        if (weight == NULL) {
            import_file_skip_line(file, input_line_number(file->input));
        } else if (!add_line(&folded, line, weight, error)) {
            g_prefix_error(error, "line %s: ", sum_format(input_line_number(file->input)).text);
            return false;
        }
    }
    return check_shape(&folded, error) && batcher_close(file->batcher, 0, error);
}
