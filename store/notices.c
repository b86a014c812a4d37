#include "store/notices.h"

#include "base/string_table.h"
#include "base/text.h"
#include "model/batch_check.h"

// ASCII's unit separator. Within a part it is written as a byte that is not UTF-8 would be.
#define SEPARATOR "\x1f"
#define SEPARATOR_ESCAPED "\\x1f"

// Every entry repeats its notice's text, so the entries can be far larger than their batch. Once
// they take this much, further notices are kept as being about the whole host.
#define ENTRIES_SIZE_MAX (256 * KIB)

enum {
    PART_TEXT,
    PART_EXE,
    PART_COMM,
    PART_BUILD_ID,
    PART_CGROUP,
    PART_COUNT,
};

typedef struct {
    const Pfleet__Batch *batch;
    const ProtobufCBinaryData *strings;
    StringTable *entries;
} List;

// `parts` are numbers of the batch's strings.
static void add_entry(List *list, const uint32_t *parts, size_t count)
{
    g_autoptr(GString) entry = g_string_new(NULL);

    for (size_t i = 0; i < count; i++) {
        ProtobufCBinaryData bytes = list->strings[parts[i]];
        g_autofree char *text = text_from_bytes(bytes.data, bytes.len);
        g_autoptr(GString) part = g_string_new(text);
        g_string_replace(part, SEPARATOR, SEPARATOR_ESCAPED, 0);
        g_string_append(entry, i > 0 ? SEPARATOR : "");
        g_string_append(entry, part->str);
    }
    string_table_intern(list->entries, entry->str);
}

static void add_task_entries(List *list, uint32_t text, uint32_t task_number)
{
    const Pfleet__Tasks *tasks = list->batch->tasks;
    uint32_t row = task_number - 1;
    uint32_t thread[PART_COUNT] = {text, tasks->exe[row], [PART_COMM] = tasks->comm[row]};
    uint32_t program[PART_COUNT] = {
        text,
        tasks->exe[row],
        [PART_BUILD_ID] = tasks->build_id[row],
        [PART_CGROUP] = tasks->cgroup[row],
    };
    bool has_program = program[PART_BUILD_ID] != 0 || program[PART_CGROUP] != 0;

    if (has_program) {
        add_entry(list, program, PART_COUNT);
    }
    if (!has_program || thread[PART_COMM] != 0) {
        add_entry(list, thread, PART_COUNT);
    }
}

static void add_notice(List *list, uint32_t text)
{
    const Pfleet__Batch *batch = list->batch;
    bool has_tasks = false;
    bool is_of_host = false;

    for (size_t i = 0; i < batch->n_task_notices; i++) {
        if (batch->task_notices[i] != text) {
            continue;
        }
        if (batch->noticed_tasks[i] != 0 && string_table_bytes(list->entries) < ENTRIES_SIZE_MAX) {
            add_task_entries(list, text, batch->noticed_tasks[i]);
            has_tasks = true;
        } else {
            is_of_host = true;
        }
    }
    if (is_of_host || !has_tasks) {
        add_entry(list, &text, 1);
    }
}

GPtrArray *notice_entries(const Pfleet__Batch *batch)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);

    if (batch->n_notices == 0) {
        return entries;
    }
    g_autofree ProtobufCBinaryData *strings = batch_strings(batch);
    g_autoptr(StringTable) distinct = string_table_new();
    List list = {batch, strings, distinct};

    for (size_t i = 0; i < batch->n_notices; i++) {
        if (batch->notices[i] != 0) {
            add_notice(&list, batch->notices[i]);
        }
    }
    for (uint32_t i = 1; i < string_table_count(distinct); i++) {
        g_ptr_array_add(entries, g_strdup(string_table_at(distinct, i)));
    }
    return entries;
}

Notice notice_read(const char *entry, Arena *arena)
{
    g_auto(GStrv) parts = g_strsplit(entry, SEPARATOR, -1);

    if (g_strv_length(parts) != PART_COUNT) {
        return (Notice){.text = arena_strdup(arena, entry)};
    }
    TaskInfo task = {
        .comm = arena_strdup(arena, parts[PART_COMM]),
        .exe = arena_strdup(arena, parts[PART_EXE]),
        .build_id = arena_strdup(arena, parts[PART_BUILD_ID]),
        .cgroup = arena_strdup(arena, parts[PART_CGROUP]),
    };
    return (Notice){
        .text = arena_strdup(arena, parts[PART_TEXT]), .is_of_task = true, .task = task};
}

void notice_add_to_batch(const char *entry, BatchBuilder *builder)
{
    g_autoptr(Arena) arena = arena_new();
    Notice notice = notice_read(entry, arena);

    batch_add_task_notice(builder, notice.text,
                          notice.is_of_task ? batch_add_task(builder, &notice.task) : 0);
}
