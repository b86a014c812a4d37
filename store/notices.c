#include "store/notices.h"

#include "base/string_table.h"
#include "model/batch_check.h"
#include "store/entries.h"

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
    PART_ATTRIBUTES, // a key and a value for each; the first release wrote none
};

typedef struct {
    const Pfleet__Batch *batch;
    BatchEntries *texts;
    StringTable *entries;
} NoticeList;

static void append_part(GString *entry, const char *text)
{
    g_autoptr(GString) part = g_string_new(text);

    g_string_replace(part, SEPARATOR, SEPARATOR_ESCAPED, 0);
    g_string_append_printf(entry, SEPARATOR "%s", part->str);
}

// `parts` are numbers of the batch's strings. Labels are left out, since a query tells from the
// samples which tasks a label selects.
static void add_entry(NoticeList *list, const uint32_t *parts, size_t count, Attributes attributes)
{
    g_autoptr(GString) entry = g_string_new(NULL);

    for (size_t i = 0; i < count; i++) {
        append_part(entry, batch_entries_string(list->texts, parts[i]));
    }
    for (size_t i = 0; attributes != NULL && attributes[i] != NULL; i += 2) {
        if (!g_str_has_prefix(attributes[i], LABEL_PREFIX)) {
            append_part(entry, attributes[i]);
            append_part(entry, attributes[i + 1]);
        }
    }
    string_table_intern(list->entries, entry->str + strlen(SEPARATOR));
}

static void add_task_entries(NoticeList *list, uint32_t text, uint32_t task)
{
    const Pfleet__Tasks *tasks = list->batch->tasks;
    uint32_t row = task - 1;
    uint32_t thread[PART_ATTRIBUTES] = {text, tasks->exe[row], tasks->comm[row]};
    uint32_t program[] = {text, tasks->exe[row], 0, tasks->build_id[row], tasks->cgroup[row]};
    Attributes attributes = batch_entries_own_attributes(list->texts, task);
    bool has_program = tasks->build_id[row] != 0 || tasks->cgroup[row] != 0 || *attributes != NULL;

    if (has_program) {
        add_entry(list, program, PART_ATTRIBUTES, attributes);
    }
    if (!has_program || thread[PART_COMM] != 0) {
        add_entry(list, thread, PART_ATTRIBUTES, NULL);
    }
}

static void add_notice(NoticeList *list, uint32_t text)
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
        add_entry(list, &text, 1, NULL);
    }
}

GPtrArray *notice_entries(const Pfleet__Batch *batch)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);

    if (batch->n_notices == 0) {
        return entries;
    }
    g_autoptr(BatchEntries) texts = batch_entries_new(batch);
    g_autoptr(StringTable) distinct = string_table_new();
    NoticeList list = {batch, texts, distinct};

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
    g_auto(GStrv) split = g_strsplit(entry, SEPARATOR, -1);
    size_t count = g_strv_length(split);

    if (count < PART_ATTRIBUTES || (count - PART_ATTRIBUTES) % 2 != 0) {
        return (Notice){.text = arena_strdup(arena, entry)};
    }
    const char *const *parts = entries_copy_list(split, arena);
    TaskInfo task = {
        .comm = parts[PART_COMM],
        .exe = parts[PART_EXE],
        .build_id = parts[PART_BUILD_ID],
        .cgroup = parts[PART_CGROUP],
        .attributes = parts + PART_ATTRIBUTES,
    };
    return (Notice){.text = parts[PART_TEXT], .is_of_task = true, .task = task};
}

void notice_add_to_batch(const char *entry, BatchBuilder *builder)
{
    g_autoptr(Arena) arena = arena_new();
    Notice notice = notice_read(entry, arena);

    batch_add_task_notice(builder, notice.text,
                          notice.is_of_task ? batch_add_task(builder, &notice.task) : 0);
}
