#include "store/clickhouse/client/sql.h"

#include <sys/random.h>

// Beyond this many ids, a server parses an array far more quickly than a list.
enum {
    LIST_MAX = 256
};

uint64_t random_id(void)
{
    uint64_t id = 0;

    while (getrandom(&id, sizeof id, 0) != sizeof id || id == 0) {
    }
    return id;
}

Ids *ids_new(void)
{
    return g_array_new(false, false, sizeof(uint64_t));
}

void ids_add(Ids *ids, uint64_t id)
{
    g_array_append_val(ids, id);
}

Ids *ids_add_all(Ids *ids, Cursor array)
{
    return g_array_append_vals(ids, array.at, array.left / sizeof(uint64_t));
}

int ids_compare(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

void ids_sort(Ids *ids)
{
    size_t count = 0;

    g_array_sort(ids, ids_compare);
    for (size_t i = 0; i < ids->len; i++) {
        if (count == 0 || ids_at(ids, i) != ids_at(ids, count - 1)) {
            g_array_index(ids, uint64_t, count++) = ids_at(ids, i);
        }
    }
    g_array_set_size(ids, count);
}

static char *list_sql(const Ids *ids)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < ids->len; i++) {
        g_string_append(list, i > 0 ? "," : "");
        g_string_append(list, sum_format(ids_at(ids, i)).text);
    }
    return g_string_free(list, false);
}

char *listed_sql(const char *expression, const Ids *ids)
{
    g_autofree char *list = list_sql(ids);

    return ids->len > 0 ? g_strdup_printf("%s IN (%s)", expression, list)
                        : g_strdup_printf("%s != %s", expression, expression);
}

char *among_sql(const char *expression, const Ids *ids)
{
    if (ids->len <= LIST_MAX) {
        return listed_sql(expression, ids);
    }
    g_autofree char *list = list_sql(ids);
    return g_strdup_printf("%s IN (SELECT toUInt64(arrayJoin([%s])))", expression, list);
}

char *mapped_sql(const char *expression, const Ids *from, const Ids *to)
{
    g_autofree char *before = list_sql(from);
    g_autofree char *after = list_sql(to);

    if (from->len == 0) {
        return g_strdup(expression);
    }
    return g_strdup_printf("transform(%s, [%s], [%s], %s)", expression, before, after, expression);
}

char *rough_sql(const char *low, const char *high)
{
    return g_strdup_printf("(%s + toFloat64(%s) * 4294967296)", low, high);
}

char *wide_sum_sql(const char *low, const char *high)
{
    g_autofree char *rough = rough_sql(low, high);

    return g_strdup_printf("sum(%s + %s * 4294967296), sum%s", low, high, rough);
}

// The conditions on `period` are implied by the others, but let the server use its index.
char *during_sql(int64_t since_ns, int64_t until_ns)
{
    return g_strdup_printf("period >= %" PRIu64 " AND period <= %" PRIu64
                           " AND start_ns >= %" PRId64 " AND start_ns < %" PRId64,
                           minute_of(since_ns), minute_of(until_ns - 1), since_ns, until_ns);
}
