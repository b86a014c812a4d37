#include "formats/perf_script/read.h"

#include <time.h>

#include "formats/folded/read.h"
#include "formats/perf_script/call_chain.h"
#include "formats/reader/names.h"

#define WINDOW_NS NS_PER_SECOND
#define VOTED_SIZE (128 * KIB)
#define SIDE_RECORD "PERF_RECORD_"

// No machine has been up for so long: such times count from 1970, as with `perf record -k
// realtime`.
#define UPTIME_MAX_NS (1000000000 * NS_PER_SECOND)

typedef struct {
    ImportFile *file;
    GStringChunk *host_text;
    GHashTable *event_names; // pfleet's, by perf's
    uint64_t lost;           // since the last sample
    bool is_in_command;      // the header's `cmdline`, which has as many lines as its arguments

    bool has_window;
    int64_t window_start_ns;
    int64_t window_end_ns; // as far as its samples go

    bool has_sample;           // the remaining fields describe that sample
    uint64_t bare_header_line; // its line, if only frames can confirm that it is a header; else 0
    ImportSample sample;
    PerfChain *chain;
} PerfScriptReader;

// `captured on` is when the recording ended, in a time zone that the text does not name.
static void read_capture_time(ImportFile *file, const char *text)
{
    struct tm time = {.tm_isdst = -1};
    int64_t seconds = strptime(text, "%a %b %d %T %Y", &time) != NULL ? mktime(&time) : 0;

    if (seconds > 0 && seconds <= file->ended_ns / NS_PER_SECOND) {
        file->ended_ns = seconds * NS_PER_SECOND;
    }
}

static void read_comment(PerfScriptReader *script, char *line)
{
    HostMetadata *host = batcher_host(script->file->batcher);
    char *rest = line + 1;
    const char *key = g_strstrip(strsep(&rest, ":"));
    const char *value = rest != NULL ? g_strstrip(rest) : "";

    if (strcmp(key, "hostname") == 0) {
        host->name = g_string_chunk_insert_const(script->host_text, value);
    } else if (strcmp(key, "os release") == 0) {
        host->kernel = g_string_chunk_insert_const(script->host_text, value);
    } else if (strcmp(key, "cpudesc") == 0) {
        host->cpu_model = g_string_chunk_insert_const(script->host_text, value);
    } else if (strcmp(key, "nrcpus online") == 0) {
        host->cpu_count = (uint32_t)g_ascii_strtoull(value, NULL, 10);
    } else if (strcmp(key, "cmdline") == 0) {
        script->is_in_command = true;
    } else if (strcmp(key, "event") == 0) {
        script->is_in_command = false;
        host->of_command |= strstr(value, "enable_on_exec = 1") != NULL;
    } else if (strcmp(key, "captured on") == 0) {
        read_capture_time(script->file, value);
    }
}

static bool end_sample(PerfScriptReader *script, GError **error)
{
    if (!script->has_sample) {
        return true;
    }
    script->has_sample = false;
    if (script->bare_header_line != 0 && !script->chain->has_frame_lines) {
        import_file_skip_line(script->file, script->bare_header_line);
        script->file->good_lines--;
        return true;
    }
    perf_chain_finish(script->chain, &script->sample);
    script->sample.lost = script->lost;
    script->lost = 0;
    return batcher_add(script->file->batcher, &script->sample, error);
}

static void open_window(PerfScriptReader *script, int64_t start_ns)
{
    script->has_window = true;
    script->window_start_ns = script->window_end_ns = start_ns;
    batcher_open(script->file->batcher, (BatchWindow){start_ns, .is_timed = true});
}

// A time without samples gets an empty window, since it counts towards rates. A sample that is a
// little out of order stays in the current window.
static bool move_window(PerfScriptReader *script, int64_t time_ns, GError **error)
{
    Batcher *batcher = script->file->batcher;
    int64_t start_ns = script->window_start_ns;
    int64_t ahead_ns = time_ns - start_ns;

    if (!script->has_window || ahead_ns < -WINDOW_NS || ahead_ns > NS_PER_DAY) {
        bool succeeded = batcher_close(batcher, script->window_end_ns - start_ns, error);
        open_window(script, time_ns);
        return succeeded;
    }
    if (ahead_ns < WINDOW_NS) {
        return true;
    }
    int64_t gap_ns = ahead_ns - ahead_ns % WINDOW_NS - WINDOW_NS;
    bool succeeded = batcher_close(batcher, WINDOW_NS, error);
    open_window(script, start_ns + WINDOW_NS);
    succeeded = succeeded && batcher_close(batcher, gap_ns, error);
    open_window(script, start_ns + WINDOW_NS + gap_ns);
    return succeeded;
}

static const char *name_event(PerfScriptReader *script, const char *written)
{
    char *name = g_hash_table_lookup(script->event_names, written);

    if (name == NULL) {
        name = names_event(written);
        g_hash_table_insert(script->event_names, g_strdup(written), name);
    }
    return name;
}

static void start_sample(PerfScriptReader *script, const PerfHeader *header)
{
    const char *event = header->event != NULL ? name_event(script, header->event) : NULL;
    bool is_clock = event != NULL && header->has_period &&
                    (g_str_has_prefix(event, "cpu-clock") || g_str_has_prefix(event, "task-clock"));

    perf_chain_start(script->chain, header);
    script->has_sample = true;
    script->sample = (ImportSample){
        .event = {event, is_clock ? "ns" : "count"},
        .task = {header->pid, header->tid, arena_strdup(script->chain->arena, header->comm ?: "")},
        .count = 1,
        .weight = header->has_period ? header->period : 1,
    };
    // N samples of a clock stand for N periods, of which only N - 1 lie between them.
    if (header->has_time) {
        int64_t period_ns = is_clock ? (int64_t)MIN(header->period, WINDOW_NS) : 0;
        script->window_end_ns = MAX(script->window_end_ns, header->time_ns + period_ns);
    }
}

// Lines of --show-lost-events, --show-mmap-events and the like.
static void read_side_record(PerfScriptReader *script, const char *line)
{
    const char *record = strstr(line, SIDE_RECORD "LOST");
    const char *lost = record != NULL ? strstr(record, " lost ") : NULL;

    if (lost != NULL) {
        script->lost += g_ascii_strtoull(lost + strlen(" lost "), NULL, 10);
    }
}

static bool is_surely_sample(const char *line)
{
    g_autofree char *copy = g_strdup(line);
    PerfHeader header;

    return perf_header_parse(copy, &header) && header.has_time && header.event != NULL &&
           !g_str_has_prefix(header.event, SIDE_RECORD);
}

// Reads a comment or a side record, and returns false for any other line. A comm or a tracepoint's
// field can make a sample's header look like either.
static bool read_other_line(PerfScriptReader *script, char *line)
{
    char *text = line + strspn(line, " \t");
    bool is_comment = g_str_has_prefix(text, "# ");
    bool is_record = line[0] != '\t' && strstr(line, SIDE_RECORD) != NULL;

    if (!(is_comment || is_record || script->is_in_command) || is_surely_sample(line)) {
        script->is_in_command = false;
        return false;
    }
    if (is_comment) {
        read_comment(script, text);
    } else if (is_record) {
        read_side_record(script, line);
    }
    return true;
}

static bool read_header(PerfScriptReader *script, const PerfHeader *header, GError **error)
{
    if (!end_sample(script, error) ||
        (header->has_time && !move_window(script, header->time_ns, error))) {
        return false;
    }
    script->bare_header_line = header->is_bare ? input_line_number(script->file->input) : 0;
    start_sample(script, header);
    script->file->good_lines++;
    return true;
}

// A sample ends where the next begins, so blank lines mean nothing.
static bool read_line(PerfScriptReader *script, char *line, GError **error)
{
    PerfHeader header;

    if (read_other_line(script, line)) {
        return true;
    }
    // Among headers with times, one without is a header that was cut off.
    if (perf_header_parse(line, &header) ||
        (!script->has_window && line[0] != '#' && perf_bare_header_parse(line, &header))) {
        return read_header(script, &header, error);
    }
    if (line[strspn(line, " \t")] == '#') {
        return true;
    }
    if (script->has_sample && perf_chain_add_line(script->chain, line)) {
        script->file->good_lines++;
        return true;
    }
    // If it was a header, its frames must not join the sample before it.
    import_file_skip_line(script->file, input_line_number(script->file->input));
    return g_ascii_isspace(line[0]) || end_sample(script, error);
}

bool perf_script_read_with_leaves(ImportFile *file, ImportInput *leaves, GError **error)
{
    g_autoptr(GStringChunk) host_text = g_string_chunk_new(256);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(PerfChain) chain = perf_chain_new(file, leaves);
    PerfScriptReader script = {file, host_text, names, .chain = &chain};

    for (char *line = NULL; (line = import_file_next_line(file)) != NULL;) {
        if (!read_line(&script, line, error)) {
            return false;
        }
    }
    if (script.window_start_ns > UPTIME_MAX_NS) {
        file->ended_ns = 0;
    }
    return end_sample(&script, error) &&
           batcher_close(file->batcher, script.window_end_ns - script.window_start_ns, error);
}

bool perf_script_read(ImportFile *file, GError **error)
{
    return perf_script_read_with_leaves(file, NULL, error);
}

// Prose can start with a word such as "add", so a line without indentation must have a dso.
static bool is_frame_line(char *line)
{
    PerfFrame frame;

    return perf_frame_parse(line, true, &frame) && (g_ascii_isspace(line[0]) || frame.dso != NULL);
}

// The lines vote between this format and folded stacks, since any one line may be damaged, or look
// like both.
bool perf_script_recognize(const char *start, size_t size)
{
    g_autofree char *text = g_strndup(start, MIN(size, VOTED_SIZE));
    int votes = 0;

    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n")) != NULL;) {
        PerfHeader header;
        bool is_folded = folded_is_line(g_strchomp(line));
        if (line[0] == '#') {
            votes += g_str_has_prefix(line, "# captured on");
        } else if (is_folded) {
            votes += perf_header_parse(line, &header) && header.has_time ? 1 : -1;
        } else {
            votes += perf_header_parse(line, &header) || is_frame_line(line) ? 2 : 0;
        }
    }
    return votes > 0;
}
