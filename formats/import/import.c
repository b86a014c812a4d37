#include "formats/import/import.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "formats/import/reader.h"
#include "formats/perf_script/line.h"
#include "formats/pprof/fields.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SNIFFED_SIZE (128 * KIB)
#define UTF16_REFUSAL "it is UTF-16 text\nhint: iconv -f UTF-16 -t UTF-8 FILE | pfleet import -"

typedef struct {
    const char *magic;
    Reader *read; // it needs a path. Either this, or the next
    const char *refusal;
} Signature;

static const Signature signatures[] = {
    {"PERFILE2", read_perf_data},
    {"2ELIFREP", read_perf_data},
    {"SQLite format 3", read_database},
    {"\xff\xfe", .refusal = UTF16_REFUSAL},
    {"\xfe\xff", .refusal = UTF16_REFUSAL},
    {"\x28\xb5\x2f\xfd", .refusal = "it is packed with zstd\nhint: zstdcat FILE | pfleet import -"},
    {"\3757zXZ", .refusal = "it is packed with xz\nhint: xzcat FILE | pfleet import -"},
    {"BZh91AY", .refusal = "it is packed with bzip2\nhint: bzcat FILE | pfleet import -"},
    {"PK\3\4", .refusal = "it is a zip archive\nhint: unpack it, and import its files"},
    {"\177ELF", .refusal = "it is a program, not a profile\nhint: try `pfleet record -- PROGRAM`"},
};

bool import_start(Import *import, const ImportOptions *options, GError **error)
{
    import->options = *options;
    import->notices = g_ptr_array_new_with_free_func(g_free);
    import->scale = 1;
    import->databases = g_ptr_array_new_with_free_func((GDestroyNotify)database_free);
    import->arena = arena_new();
    import->symbols = g_ptr_array_new();
    import->stage = stage_new(error);
    return import->stage != NULL;
}

void import_clear(Import *import)
{
    g_clear_pointer(&import->stage, stage_free);
    g_clear_pointer(&import->databases, g_ptr_array_unref);
    g_clear_pointer(&import->notices, g_ptr_array_unref);
    g_clear_pointer(&import->symbols, g_ptr_array_unref);
    g_clear_pointer(&import->arena, arena_free);
}

static bool copy_rest(Input *input, FILE *file, GError **error)
{
    size_t size = 0;

    for (const char *bytes = input_peek(input, 1, &size); size > 0 && ferror(file) == 0;
         bytes = input_peek(input, 1, &size)) {
        fwrite(bytes, size, 1, file);
        input_skip(input, size);
    }
    if (fflush(file) != 0 || ferror(file) != 0) {
        error_set_errno(error, "cannot copy it to %s", g_get_tmp_dir());
        return error_hint(error, "set TMPDIR to a directory with more room");
    }
    return input_check(input, error);
}

static bool read_copy(Reading *reading, Reader *read, GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("pfleet-XXXXXX", &path, error);

    if (fd < 0) {
        return false;
    }
    g_autoptr(FILE) file = fdopen(fd, "w");
    Short own_path = short_printf("/proc/self/fd/%d", fd);

    // SQLite and perf need a name. Without one, nothing is left behind after an interruption.
    reading->path = read == read_pprof && unlink(path) == 0 ? own_path.text : path;
    reading->is_copy = true;
    bool succeeded = copy_rest(reading->input, file, error) && read(reading, error);
    reading->path = NULL;
    unlink(path);
    return succeeded;
}

// Protocol buffers have no signature, but they are full of small numbers.
static bool is_binary(const char *bytes, size_t size)
{
    size_t small_count = 0;

    for (size_t i = 0; i < MIN(size, KIB); i++) {
        small_count += (uint8_t)bytes[i] < '\t';
    }
    return small_count >= 2;
}

// Prose can start with a word such as "add", so a line without indentation must have a dso.
static bool is_frame_line(char *line)
{
    PerfFrame frame;

    return perf_frame_parse(line, true, &frame) && (g_ascii_isspace(line[0]) || frame.dso != NULL);
}

// By a vote, since any one line may be damaged, or look like both.
static Reader *choose_text_reader(const char *text)
{
    g_autofree char *start = g_strndup(text, SNIFFED_SIZE);
    int lead = 0;

    for (char *rest = start, *line = NULL; (line = strsep(&rest, "\n")) != NULL;) {
        PerfHeader header;
        bool is_folded = is_folded_line(g_strchomp(line));
        if (line[0] == '#') {
            lead += g_str_has_prefix(line, "# captured on");
        } else if (is_folded) {
            lead += perf_header_parse(line, &header) && header.has_time ? 1 : -1;
        } else {
            lead += perf_header_parse(line, &header) || is_frame_line(line) ? 2 : 0;
        }
    }
    return lead > 0 ? read_perf_script : read_folded;
}

static bool read_text(Reading *reading, const char *start, GError **error)
{
    size_t mark_size = g_str_has_prefix(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

    if (strchr(start, '\r') != NULL && strchr(start, '\n') == NULL) {
        return fail(error, ERROR_INVALID,
                    "its lines end in bare carriage returns\n"
                    "hint: tr '\\r' '\\n' <FILE | pfleet import -");
    }
    input_skip(reading->input, mark_size);
    return choose_text_reader(start + mark_size)(reading, error);
}

static bool read_by_path(Reading *reading, Reader *read, GError **error)
{
    // Only the reader of pprof unpacks a file itself.
    bool is_usable = reading->path != NULL &&
                     (read == read_pprof ? g_file_test(reading->path, G_FILE_TEST_IS_REGULAR)
                                         : input_is_plain_file(reading->input));

    return is_usable ? read(reading, error) : read_copy(reading, read, error);
}

static bool read_signed(Reading *reading, const Signature *signature, GError **error)
{
    return signature->read != NULL ? read_by_path(reading, signature->read, error)
                                   : fail(error, ERROR_INVALID, "%s", signature->refusal);
}

static bool read_content(Reading *reading, GError **error)
{
    size_t size = 0;
    const char *start = input_peek(reading->input, SNIFFED_SIZE, &size);

    if (!input_check(reading->input, error)) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (g_str_has_prefix(start, signatures[i].magic)) {
            return read_signed(reading, &signatures[i], error);
        }
    }
    if (!is_binary(start, size)) {
        return read_text(reading, start, error);
    }
    return pprof_check_start(start, size, error) && read_by_path(reading, read_pprof, error);
}

static bool check_lines(Reading *reading, GError **error)
{
    Short count = sum_format_grouped(reading->bad_lines);
    Short first = sum_format(reading->first_bad_line);

    if (reading->bad_lines > reading->good_lines) {
        return fail(error, ERROR_INVALID,
                    "it is not a profile: most lines cannot be read, from line %s on" FORMATS_HINT,
                    first.text);
    }
    if (reading->bad_lines == 1) {
        reading_notice(reading, "skipped 1 line that cannot be read: line %s", first.text);
    } else if (reading->bad_lines > 1) {
        reading_notice(reading, "skipped %s lines that cannot be read; the first is line %s",
                       count.text, first.text);
    }
    return true;
}

static int64_t choose_shift_ns(const Reading *reading, const Extent *file)
{
    if (reading->import->options.has_start) {
        return reading->import->options.start_ns - file->start_ns;
    }
    if (reading->ended_ns == 0) {
        return 0;
    }
    // On a whole second, as a recording's batches are.
    int64_t start_ns = reading->ended_ns - (file->end_ns - file->start_ns);
    return start_ns - start_ns % NS_PER_SECOND - file->start_ns;
}

static bool settle(Reading *reading, GError **error)
{
    Extent file = stage_unsettled(reading->import->stage);
    int64_t shift_ns = choose_shift_ns(reading, &file);

    if (file.batches == 0) {
        return fail(error, ERROR_INVALID, "it has no samples" FORMATS_HINT);
    }
    if (!extent_shift(&file, shift_ns, error)) {
        return false;
    }
    extent_add(&reading->import->total, file);
    return stage_settle(reading->import->stage, shift_ns, error);
}

static bool read_file(Reading *reading, GError **error)
{
    int fd = reading->path != NULL ? open(reading->path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);

    if (fd < 0) {
        error_set_errno(error, "cannot open it");
        return error_hint(error, "check the path and its permissions");
    }
    g_autoptr(Input) input = reading->input = input_new(fd, &reading->import->percent);
    G_GNUC_UNUSED g_autoptr(Assembler) assembler = reading->assembler =
        assembler_new(reading->import->stage, &reading->import->options);

    return read_content(reading, error) && input_check(input, error) &&
           check_lines(reading, error) && (reading->is_deferred || settle(reading, error));
}

bool import_file(Import *import, const char *path, GError **error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    Reading reading = {import, is_stdin ? "standard input" : path, is_stdin ? NULL : path,
                       .ended_ns = clock_wall_ns()};

    import->percent = 0;
    if (!read_file(&reading, error)) {
        g_prefix_error(error, "cannot import %s: ", reading.name);
        return false;
    }
    return true;
}
