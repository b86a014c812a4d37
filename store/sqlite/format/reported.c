#include "store/sqlite/format/reported.h"

GString *reported_pack(const GArray *ranges, int64_t start_ns)
{
    GString *list = g_string_new(NULL);
    int64_t end_ns = start_ns;

    for (guint i = 0; i < ranges->len; i++) {
        TimeRange range = g_array_index(ranges, TimeRange, i);
        put_varint(list, (uint64_t)(range.start_ns - end_ns));
        put_varint(list, (uint64_t)(range.end_ns - range.start_ns));
        end_ns = range.end_ns;
    }
    return list;
}

void window_add_reported(Sql *sql, const Window *window, GArray *ranges)
{
    Cursor list = window->reported;
    int64_t end_ns = window->start_ns;

    // This is exact for a batch, and for a roll-up of the first release whose host never paused.
    if (list.left == 0) {
        int64_t start_ns = MAX(window->start_ns, window->last_end_ns - window->duration_ns);
        time_ranges_add(ranges, (TimeRange){start_ns, window->last_end_ns});
    }
    while (list.left > 0) {
        uint64_t gap_ns = cursor_varint(&list);
        uint64_t length_ns = cursor_varint(&list);
        if (list.failed || (Sum)end_ns + gap_ns + length_ns > (Sum)window->last_end_ns) {
            sql_fail_damaged(sql, "a window's times");
            return;
        }
        int64_t start_ns = end_ns + (int64_t)gap_ns;
        end_ns = start_ns + (int64_t)length_ns;
        time_ranges_add(ranges, (TimeRange){start_ns, end_ns});
    }
}
