#include "formats/json/kmem.h"

#include "formats/json/json.h"

static json_t *put_sums(json_t *object, const KmemRow *sums)
{
    json_put(object, "allocations", json_sum(sums->allocations));
    json_put(object, "requested", json_sum(sums->requested));
    json_put(object, "allocated", json_sum(sums->allocated));
    json_put(object, "wasted", json_sum(kmem_wasted(sums)));
    json_put(object, "wasted_percent", json_percent(kmem_wasted_percent(sums)));
    return object;
}

void json_write_kmem(FILE *file, const QueryResult *result, const KmemSummary *summary)
{
    json_t *outer = json_outer_members(result);
    JsonStream stream = {file};

    json_put(outer, "total", put_sums(json_object(), &summary->total));
    json_put(outer, "lost", json_sum(summary->lost));
    json_stream_open(&stream, outer, "rows");
    for (guint i = 0; i < summary->rows->len; i++) {
        const KmemRow *sums = summary->rows->pdata[i];
        json_stream_add(&stream, put_sums(json_key_cells(result->reply, sums->row->cells), sums));
    }
    json_stream_close(&stream);
}
