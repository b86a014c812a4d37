#include "formats/perf_script/line.h"

#include <string.h>

#include "model/batch_check.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define INLINED_SUFFIX " (inlined)"

// Where nothing else tells two kinds of number apart, the width to which perf pads them does.
enum {
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 16,
    WORDS_MAX = 20, // up to the event: a comm's 8, and the other fields
};

typedef struct {
    char *text;
    size_t length; // 0 past the line's end
    size_t width;  // with its padding
} PerfWord;

static PerfWord word_at(char *at)
{
    size_t padding = strspn(at, BLANKS);
    size_t length = strcspn(at + padding, BLANKS);

    return (PerfWord){at + padding, length, length + padding - (padding > 0)};
}

static PerfWord word_after(PerfWord word)
{
    return word_at(word.text + word.length);
}

static bool is_made_of(PerfWord word, const char *characters)
{
    return word.length > 0 && strspn(word.text, characters) == word.length;
}

static bool is_number(PerfWord word)
{
    return is_made_of(word, DIGITS) && word.length < 20;
}

static bool is_address(PerfWord word)
{
    return is_made_of(word, HEX_DIGITS) && word.length <= ADDRESS_WIDTH;
}

static bool is_thread(PerfWord word)
{
    return is_made_of(word, DIGITS "/-") && g_ascii_isdigit(word.text[word.length - 1]);
}

static bool is_pid_and_tid(PerfWord word)
{
    return is_thread(word) && memchr(word.text, '/', word.length) != NULL;
}

static bool is_cpu(PerfWord word)
{
    return word.length >= 5 && word.text[0] == '[' && word.text[word.length - 1] == ']' &&
           strspn(word.text + 1, DIGITS "-") == word.length - 2;
}

static bool is_event(PerfWord word)
{
    return word.length > 1 && word.text[word.length - 1] == ':' && !is_made_of(word, DIGITS ".,:");
}

static bool read_time(PerfWord word, int64_t *time_ns)
{
    size_t whole = strspn(word.text, DIGITS);
    size_t places = word.text[whole] == '.' ? strspn(word.text + whole + 1, DIGITS) : 0;

    if (whole == 0 || whole > 10 || places == 0 || places > 9 ||
        word.length != whole + places + 2 || word.text[word.length - 1] != ':') {
        return false;
    }
    uint64_t fraction = g_ascii_strtoull(word.text + whole + 1, NULL, 10);
    for (; places < 9; places++) {
        fraction *= 10;
    }
    uint64_t total = g_ascii_strtoull(word.text, NULL, 10) * NS_PER_SECOND + fraction;
    *time_ns = (int64_t)total;
    return total <= BATCH_START_MAX_NS;
}

static size_t split_words(char *line, PerfWord words[WORDS_MAX])
{
    size_t count = 0;

    for (PerfWord word = word_at(line); word.length > 0 && count < WORDS_MAX;
         word = word_after(word)) {
        words[count++] = word;
    }
    return count;
}

// perf writes -1 for a task that has gone.
static uint32_t read_id(const char *text)
{
    return text[0] != '-' ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 0;
}

static bool follows_id(const PerfWord *words, size_t index)
{
    return index > 0 && (is_thread(words[index - 1]) || is_cpu(words[index - 1]));
}

// Reads from the right, since a comm can look like anything.
static void read_task(const PerfWord *words, size_t count, PerfHeader *header)
{
    count -= count > 0 && is_made_of(words[count - 1], "KUHGgMESp") && follows_id(words, count - 1);
    count -= count > 0 && is_cpu(words[count - 1]);
    if (count > 0 && is_thread(words[count - 1])) {
        PerfWord ids = words[--count];
        const char *slash = memchr(ids.text, '/', ids.length);
        header->pid = slash != NULL ? read_id(ids.text) : 0;
        header->tid = read_id(slash != NULL ? slash + 1 : ids.text);
    }
    if (count > 0) {
        words[count - 1].text[words[count - 1].length] = '\0';
        header->comm = words[0].text;
    }
}

static void read_period(PerfWord word, PerfHeader *header)
{
    header->has_period = true;
    header->period = g_ascii_strtoull(word.text, NULL, 10);
}

static void read_event(PerfWord word, PerfHeader *header)
{
    word.text[word.length - 1] = '\0';
    header->event = word.text;
    header->rest = word.text + word.length;
}

static void read_after_time(PerfWord time, PerfHeader *header)
{
    PerfWord next = word_after(time);

    header->has_time = true;
    header->rest = time.text + time.length;
    if (is_number(next) && (next.width < ADDRESS_WIDTH || is_event(word_after(next)))) {
        read_period(next, header);
        header->rest = next.text + next.length;
        next = word_after(next);
    }
    if (is_event(next)) {
        read_event(next, header);
    }
}

// A comm may have what looks like a time. The true one follows a task's number, and has
// microseconds.
static int rank_time(const PerfWord *words, size_t index)
{
    bool has_microseconds =
        words[index].length - strspn(words[index].text, DIGITS) >= strlen(".000000:");

    return 1 + follows_id(words, index) + 2 * has_microseconds;
}

static bool parse_timed(const PerfWord *words, size_t count, PerfHeader *header)
{
    size_t found = count;

    for (size_t i = 0; i < count; i++) {
        int64_t time_ns = 0;
        if (read_time(words[i], &time_ns) &&
            (found == count || rank_time(words, i) > rank_time(words, found))) {
            found = i;
            header->time_ns = time_ns;
        }
    }
    if (found < count) {
        read_after_time(words[found], header);
        read_task(words, found, header);
    }
    return found < count;
}

static void read_untimed_fields(const PerfWord *words, size_t count, PerfHeader *header)
{
    bool follows_task = count > 1 && (is_cpu(words[count - 2]) || is_pid_and_tid(words[count - 2]));

    if (count > 0 && is_number(words[count - 1]) &&
        (words[count - 1].width >= PERIOD_WIDTH || follows_task)) {
        read_period(words[--count], header);
    }
    read_task(words, count, header);
}

// Whether the first word can be a frame's address, and so is not taken for a task's number. A
// header that ends with a dso has its frame's address after the event.
static bool may_be_frame(const char *line, const PerfWord *words, size_t count)
{
    return line[0] == ' ' || (count > 2 && g_str_has_suffix(line, ")") && !is_address(words[2]));
}

bool perf_header_parse(char *line, PerfHeader *header)
{
    PerfWord words[WORDS_MAX];
    size_t count = line[0] != '\t' ? split_words(line, words) : 0;

    *header = (PerfHeader){0};
    if (parse_timed(words, count, header)) {
        return true;
    }
    for (size_t i = may_be_frame(line, words, count) ? 2 : 1; i < count; i++) {
        if (is_event(words[i]) && follows_id(words, i)) {
            read_event(words[i], header);
            read_untimed_fields(words, i, header);
            return true;
        }
    }
    return false;
}

bool perf_bare_header_parse(char *line, PerfHeader *header)
{
    PerfWord words[WORDS_MAX];
    size_t count = split_words(line, words);

    if (g_ascii_isspace(line[0]) || count < 2 || count == WORDS_MAX ||
        !(follows_id(words, count) || is_event(words[count - 1]))) {
        return false;
    }
    *header = (PerfHeader){.is_bare = true, .rest = line + strlen(line)};
    if (is_event(words[count - 1])) {
        read_event(words[--count], header);
    }
    read_untimed_fields(words, count, header);
    return true;
}

// The " (" before the dso. Both a symbol and a path may have parentheses of their own.
static char *find_dso(char *text, size_t length)
{
    int depth = 0;

    if (length == 0 || text[length - 1] != ')') {
        return NULL;
    }
    for (size_t i = length - 1; i > 0; i--) {
        depth += (text[i] == ')') - (text[i] == '(');
        if (depth == 0 && text[i - 1] == ' ') {
            return text + i - 1;
        }
        if (depth == 0) {
            break;
        }
    }
    return g_strrstr(text, " (/") ?: g_strrstr(text, " ([");
}

static void cut_offset(char *symbol)
{
    char *plus = strrchr(symbol, '+');

    if (plus != NULL && g_str_has_prefix(plus, "+0x") &&
        plus[3 + strspn(plus + 3, HEX_DIGITS)] == '\0') {
        *plus = '\0';
    }
}

static bool read_frame(PerfWord address, PerfFrame *frame)
{
    if (!is_address(address)) {
        return false;
    }
    char *rest = address.text + address.length;
    size_t length = strlen(rest);
    char *dso = find_dso(rest, length);

    *frame = (PerfFrame){g_ascii_strtoull(address.text, NULL, 16)};
    if (dso != NULL) {
        frame->is_inlined = strcmp(dso, INLINED_SUFFIX) == 0;
        frame->dso = frame->is_inlined ? NULL : dso + 2;
        char *bracket = dso[2] == '[' ? strstr(dso, "])") : NULL;
        *(bracket != NULL ? bracket + 1 : rest + length - 1) = '\0';
        *dso = '\0';
    }
    cut_offset(rest);
    frame->symbol = rest + strspn(rest, BLANKS);
    return true;
}

// A comm such as `dd` looks like an address, but the number of a task or a CPU follows it.
bool perf_frame_parse(char *line, bool has_dsos, PerfFrame *frame)
{
    PerfWord address = word_at(line);
    PerfWord next = word_after(address);
    bool is_unlike_header = next.length > 0 ? !is_thread(next) && !is_cpu(next) : !has_dsos;

    return (g_ascii_isspace(line[0]) || is_unlike_header) && read_frame(address, frame);
}

// A tracepoint's fields or a data address may come first, so it starts at the last address.
bool perf_header_frame(const PerfHeader *header, PerfFrame *frame)
{
    PerfWord first = word_at(header->rest);
    bool has_dso = g_str_has_suffix(header->rest, ")");
    PerfWord start = first;

    for (PerfWord word = first; has_dso && word.length > 0; word = word_after(word)) {
        start = is_address(word) && word.width >= ADDRESS_WIDTH ? word : start;
    }
    return (has_dso || start.width >= ADDRESS_WIDTH) && read_frame(start, frame);
}

// What perf prints for an unknown line: DSO[ADDRESS] or SYMBOL+OFFSET.
static bool is_unknown_source(const char *text, const char *end)
{
    const char *plus = memrchr(text, '+', (size_t)(end - text));

    return end[-1] == ']' || (plus != NULL && plus + 1 + strspn(plus + 1, DIGITS) == end);
}

bool perf_source_parse(char *line, PerfSource *source)
{
    PerfWord first = word_at(line);
    bool is_inlined = g_str_has_suffix(first.text, INLINED_SUFFIX);
    char *end = line + strlen(line) - (is_inlined ? strlen(INLINED_SUFFIX) : 0);
    char *colon = memrchr(line, ':', (size_t)(end - line));
    bool has_line = colon != NULL && colon + 1 + strspn(colon + 1, DIGITS "?") == end;
    bool is_one_word = first.text + first.length == end;
    bool fits = has_line || end[-1] == ']' || is_one_word;

    // perf indents these by two spaces. Without those, the content must rule out a frame or a
    // header.
    if (strspn(line, " ") != 2 || line[2] == '\t') {
        fits = !is_address(first) &&
               (has_line ? colon + 1 < end : is_one_word && is_unknown_source(line, end));
    }
    if (!fits) {
        return false;
    }
    *source = (PerfSource){first.text, has_line ? read_id(colon + 1) : 0, is_inlined};
    *(has_line ? colon : end) = '\0';
    return true;
}
