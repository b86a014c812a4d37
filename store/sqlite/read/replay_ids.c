#include "store/sqlite/read/replay_ids.h"

#include <xxhash.h>

static BatchId id_of(uint64_t *numbers, size_t count, uint64_t seed)
{
    XXH128_canonical_t canonical;
    BatchId id;

    for (size_t i = 0; i < count; i++) {
        numbers[i] = GUINT64_TO_LE(numbers[i]);
    }
    XXH128_canonicalFromHash(&canonical,
                             XXH3_128bits_withSeed(numbers, count * sizeof *numbers, seed));
    memcpy(id.bytes, canonical.digest, sizeof id.bytes);
    return id;
}

// The totals tell apart windows that took one place in two copies of the file, or in turn.
BatchId replay_id_by_place(uint64_t identity, const Window *window, int64_t tree)
{
    Cursor list = window->series;
    uint64_t samples = 0;
    uint64_t weight = 0;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        samples += series.tree == tree ? series.samples : 0;
        weight += series.tree == tree ? (uint64_t)series.weight : 0;
    }
    uint64_t numbers[] = {window->level,
                          (uint64_t)window->start_ns,
                          (uint64_t)window->serial,
                          (uint64_t)tree,
                          samples,
                          weight};
    return id_of(numbers, G_N_ELEMENTS(numbers), identity);
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
    number = GUINT64_TO_LE(number);
    return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

// By the rows' numbers, of which 0 is none.
static uint64_t *hash_strings(const Pfleet__Batch *batch)
{
    g_autofree ProtobufCBinaryData *strings = batch_strings(batch);
    uint64_t *hashes = g_new0(uint64_t, batch->strings->n_lengths + 1);

    for (size_t i = 1; i <= batch->strings->n_lengths; i++) {
        hashes[i] = XXH3_64bits(strings[i].data, strings[i].len);
    }
    return hashes;
}

static uint64_t *hash_stacks(const Pfleet__Batch *batch, const uint64_t *strings)
{
    const Pfleet__Stacks *stacks = batch->stacks;
    uint64_t *hashes = g_new0(uint64_t, stacks->n_parent + 1);

    for (size_t i = 0; i < stacks->n_parent; i++) {
        uint32_t function = stacks->function[i] - 1;
        hashes[i + 1] =
            mix(mix(hashes[stacks->parent[i]], strings[batch->functions->name[function]]),
                batch->functions->start[function]);
    }
    return hashes;
}

// A sum does not depend on the order of the rows, nor on how they are split.
static uint64_t hash_series(const Pfleet__Batch *batch, const Pfleet__SampleSeries *series,
                            const uint64_t *strings, const uint64_t *stacks)
{
    uint64_t sum = strings[series->event];

    for (size_t row = 0; row < series->n_count; row++) {
        uint32_t task = series->task[row];
        uint64_t hash = mix(strings[series->event], stacks[series->stack[row]]);
        if (task != 0) {
            hash =
                mix(mix(hash, batch->tasks->tid[task - 1]), strings[batch->tasks->comm[task - 1]]);
        }
        sum += (hash | 1) * series->weight[row];
    }
    return sum;
}

BatchId replay_id_by_content(const Pfleet__Batch *batch, uint64_t repeat)
{
    g_autofree uint64_t *strings = hash_strings(batch);
    g_autofree uint64_t *stacks = hash_stacks(batch, strings);
    uint64_t sum = 0;

    for (size_t i = 0; i < batch->n_samples; i++) {
        sum += hash_series(batch, batch->samples[i], strings, stacks);
    }
    for (size_t i = 0; i < batch->n_counters; i++) {
        sum += mix(strings[batch->counters[i]->event], batch->counters[i]->value);
    }
    uint64_t numbers[] = {(uint64_t)batch->start_ns,
                          batch->duration_ns,
                          strings[batch->host->name],
                          XXH3_64bits(batch->capture, strlen(batch->capture)),
                          sum,
                          repeat};
    return id_of(numbers, G_N_ELEMENTS(numbers), 0);
}
