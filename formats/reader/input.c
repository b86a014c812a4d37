#include "formats/reader/input.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/error.h"

#define CHUNK_SIZE (256 * KIB)
#define LINE_SIZE_MAX (64 * MIB)

struct ImportInput {
    gzFile file;
    uint64_t file_size; // 0 for a pipe
    atomic_uint *percent;
    GString *buffer;
    size_t start; // of what is unread in it
    uint64_t line_number;
    bool has_ended;
    GError *failure;
};

ImportInput *input_new(int fd, atomic_uint *percent)
{
    ImportInput *input = g_new0(ImportInput, 1);
    struct stat status;

    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        input->file_size = (uint64_t)status.st_size;
    }
    input->file = gzdopen(fd, "r");
    if (input->file == NULL) {
        g_error("failed to allocate memory for zlib");
    }
    input->percent = percent;
    input->buffer = g_string_new(NULL);
    return input;
}

void input_free(ImportInput *input)
{
    gzclose(input->file);
    g_string_free(input->buffer, true);
    g_clear_error(&input->failure);
    g_free(input);
}

static void note_end(ImportInput *input)
{
    int code = Z_OK;

    gzerror(input->file, &code);
    input->has_ended = true;
    if (code == Z_ERRNO) {
        error_set(&input->failure, ERROR_FAILED, "%s\nhint: name a file, or - for standard input",
                  g_strerror(errno));
    } else if (code == Z_MEM_ERROR) {
        error_set(&input->failure, ERROR_FAILED, OUT_OF_MEMORY);
    } else if (code != Z_OK) {
        error_set(&input->failure, ERROR_INVALID,
                  "its gzip data is %s\n"
                  "hint: copy it again, or import what is left: zcat FILE | pfleet import -",
                  code == Z_BUF_ERROR ? "cut short" : "damaged");
    }
}

static void read_chunk(ImportInput *input)
{
    size_t kept = g_string_erase(input->buffer, 0, (gssize)input->start)->len;

    input->start = 0;
    g_string_set_size(input->buffer, kept + CHUNK_SIZE);
    int size = gzread(input->file, input->buffer->str + kept, CHUNK_SIZE);
    g_string_truncate(input->buffer, kept + (size_t)MAX(size, 0));
    if (size < (int)CHUNK_SIZE) {
        note_end(input);
    }
    if (input->percent != NULL && input->file_size > 0) {
        *input->percent = (unsigned)(100 * (uint64_t)gzoffset(input->file) / input->file_size);
    }
}

const char *input_peek(ImportInput *input, size_t wanted, size_t *size)
{
    while (input->buffer->len - input->start < wanted && !input->has_ended) {
        read_chunk(input);
    }
    *size = input->buffer->len - input->start;
    return input->buffer->str + input->start;
}

void input_skip(ImportInput *input, size_t size)
{
    input->start += size;
}

// The size of the next line, with its newline if it has one.
static size_t measure_line(ImportInput *input)
{
    for (size_t searched = 0, size = 0; searched <= LINE_SIZE_MAX; searched = size) {
        const char *text = input_peek(input, searched + 1, &size);
        const char *end = memchr(text + searched, '\n', size - searched);
        if (end != NULL || size == searched) {
            return end != NULL ? (size_t)(end - text) + 1 : size;
        }
    }
    g_clear_error(&input->failure);
    error_set(&input->failure, ERROR_INVALID,
              "line %s is longer than %zu MiB\nhint: check that the file is a profile",
              sum_format(input->line_number + 1).text, LINE_SIZE_MAX / MIB);
    return 0;
}

char *input_line(ImportInput *input, size_t *length)
{
    size_t size = measure_line(input);
    char *line = input->buffer->str + input->start;

    if (size == 0) {
        return NULL;
    }
    input->start += size;
    input->line_number++;
    while (size > 0 && g_ascii_isspace(line[size - 1])) {
        size--;
    }
    line[size] = '\0';
    *length = size;
    return line;
}

uint64_t input_line_number(const ImportInput *input)
{
    return input->line_number;
}

bool input_is_plain_file(const ImportInput *input)
{
    return input->file_size > 0 && gzdirect(input->file) != 0;
}

bool input_check(const ImportInput *input, GError **error)
{
    if (input->failure != NULL) {
        g_propagate_error(error, g_error_copy(input->failure));
    }
    return input->failure == NULL;
}
