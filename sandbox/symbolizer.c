#include "sandbox/symbolizer.h"

#include "base/clock.h"
#include "base/string_table.h"
#include "base/tuple_table.h"
#include "sandbox/helper_client.h"

#define CACHE_SIZE_MAX (6 * MIB)
#define AMNESTY_INTERVAL_NS (10 * NS_PER_MINUTE)

enum {
    TIMEOUTS_PER_BATCH = 3,
    VERDICTS_MAX = 4096,
};

// Each failure of the helper on a file moves the file one step down.
typedef enum {
    DETAIL_ALL,
    DETAIL_FUNCTIONS,
    DETAIL_NONE,
} Detail;

typedef struct {
    uint64_t key; // the file's source
    Detail detail;
    bool dwarf_is_too_large;
} Verdict;

typedef struct {
    struct {
        uint64_t identity;
        uint64_t address;
    } key;
    uint64_t start;
    uint32_t function; // these three are in `strings`
    uint32_t inlined;
    uint32_t file;
    uint32_t line;
} Known;

struct Symbolizer {
    SymbolLimits limits;
    HelperClient *helper;
    TupleTable *verdicts;
    TupleTable *known;
    StringTable *strings;
    int64_t batch_deadline_ns;
    int64_t amnesty_ns;
};

Symbolizer *symbolizer_new(SymbolLimits limits)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);

    symbolizer->limits = limits;
    symbolizer->helper = helper_client_new(limits.dwarf_size_max);
    symbolizer->verdicts = TUPLE_TABLE_NEW(Verdict);
    symbolizer->known = TUPLE_TABLE_NEW(Known);
    symbolizer->strings = string_table_new();
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    helper_client_free(symbolizer->helper);
    tuple_table_free(symbolizer->verdicts);
    tuple_table_free(symbolizer->known);
    string_table_free(symbolizer->strings);
    g_free(symbolizer);
}

void symbolizer_begin_batch(Symbolizer *symbolizer)
{
    int64_t now_ns = clock_monotonic_ns();

    symbolizer->batch_deadline_ns = now_ns + TIMEOUTS_PER_BATCH * symbolizer->limits.timeout_ns;
    // A failure may have been the host's, so files get another chance now and then.
    if (now_ns >= symbolizer->amnesty_ns ||
        tuple_table_count(symbolizer->verdicts) > VERDICTS_MAX) {
        tuple_table_clear(symbolizer->verdicts);
        symbolizer->amnesty_ns = now_ns + AMNESTY_INTERVAL_NS;
    }
    if (tuple_table_bytes(symbolizer->known) + string_table_bytes(symbolizer->strings) >
        CACHE_SIZE_MAX) {
        tuple_table_clear(symbolizer->known);
        string_table_free(symbolizer->strings);
        symbolizer->strings = string_table_new();
    }
}

static void remember(Symbolizer *symbolizer, const CodeFile *file, uint64_t address, CodeName name)
{
    Known *known = tuple_table_put(symbolizer->known, (uint64_t[]){file->identity, address}, NULL);

    known->start = name.start;
    known->function = string_table_intern(symbolizer->strings, name.function);
    known->inlined = string_table_intern(symbolizer->strings, name.inlined);
    known->file = string_table_intern(symbolizer->strings, name.file);
    known->line = name.line;
}

static bool ask(Symbolizer *symbolizer, const CodeFile *file, Verdict *verdict,
                const uint64_t *addresses, size_t count)
{
    g_autoptr(GBytes) bytes =
        helper_client_ask(symbolizer->helper, file, verdict->detail == DETAIL_ALL, addresses, count,
                          clock_monotonic_ns() + symbolizer->limits.timeout_ns);

    if (bytes == NULL || code_file_has_changed(file)) {
        return false;
    }
    Cursor answer = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    verdict->dwarf_is_too_large = (cursor_u8(&answer) & HELPER_DWARF_TOO_LARGE) != 0;
    for (size_t i = 0; i < count; i++) {
        remember(symbolizer, file, addresses[i], helper_take_name(&answer));
    }
    return true;
}

// It names no file, or a fleet's report would have a notice for each.
static char *describe_absence(const CodeFile *file)
{
    if (file->is_jit) {
        return g_strdup("some JIT code has no names: there was no /tmp/perf-PID.map while it ran; "
                        "use node --perf-basic-prof, or jcmd PID Compiler.perfmap");
    }
    return file->name[0] == '['
               ? NULL
               : g_strdup("some binaries have no names: they were unreadable, or gone or "
                          "overwritten before they could be read");
}

static char *describe_shortfall(const Symbolizer *symbolizer, const CodeFile *file,
                                const Verdict *verdict)
{
    if (verdict->detail != DETAIL_ALL) {
        return g_strdup_printf(
            "%s has no %s: reading them failed, or took too much time or memory", file->name,
            verdict->detail == DETAIL_NONE ? "names" : "lines or inlined frames");
    }
    if (verdict->dwarf_is_too_large) {
        return g_strdup_printf("%s has no lines or inlined frames: its DWARF is larger than "
                               "--dwarf-max (%zuM)",
                               file->name, symbolizer->limits.dwarf_size_max / MIB);
    }
    return NULL;
}

char *symbolizer_prepare(Symbolizer *symbolizer, const CodeFile *file, const GArray *addresses)
{
    g_autofree uint64_t *missing = g_new(uint64_t, addresses->len);
    size_t count = 0;

    if (file->fds[CODE_FD_MAIN] < 0) {
        return addresses->len > 0 ? describe_absence(file) : NULL;
    }
    for (size_t i = 0; i < addresses->len; i++) {
        uint64_t key[] = {file->identity, g_array_index(addresses, uint64_t, i)};
        if (tuple_table_find(symbolizer->known, key) == NULL) {
            missing[count++] = key[1];
        }
    }
    Verdict *verdict = tuple_table_put(symbolizer->verdicts, &file->source, NULL);
    for (size_t done = 0; done < count && verdict->detail != DETAIL_NONE;) {
        size_t part = MIN(count - done, HELPER_ADDRESSES_MAX);
        if (clock_monotonic_ns() > symbolizer->batch_deadline_ns) {
            return g_strdup("some code has no names: reading other binaries used up the time");
        }
        if (code_file_has_changed(file)) {
            return describe_absence(file);
        }
        if (ask(symbolizer, file, verdict, missing + done, part)) {
            done += part;
        } else {
            verdict->detail = file->is_jit ? DETAIL_NONE : verdict->detail + 1;
        }
    }
    return describe_shortfall(symbolizer, file, verdict);
}

CodeName symbolizer_name(const Symbolizer *symbolizer, const CodeFile *file, uint64_t address)
{
    const Known *known = tuple_table_find(symbolizer->known, (uint64_t[]){file->identity, address});

    if (known == NULL) {
        return (CodeName){.inlined = ""};
    }
    return (CodeName){
        .function = string_table_at(symbolizer->strings, known->function),
        .start = known->start,
        .inlined = string_table_at(symbolizer->strings, known->inlined),
        .file = string_table_at(symbolizer->strings, known->file),
        .line = known->line,
    };
}
