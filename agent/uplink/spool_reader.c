#include "agent/uplink/spool_reader.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "model/batch_check.h"

static Pfleet__Batch *unpack_frame(GBytes *frame, Arena *arena, GError **error)
{
    return message_decompress(arena, &pfleet__batch__descriptor, g_bytes_get_data(frame, NULL),
                              g_bytes_get_size(frame), BATCH_SIZE_MAX, error);
}

// A denial is usually temporary. But a batch that was made under an earlier host name, which the
// key forbids, would block all later batches for ever.
bool spool_reader_is_refused_for_good(const SpoolReader *reader, uint64_t number,
                                      const GError *refusal)
{
    if (!error_is(refusal, ERROR_DENIED)) {
        return error_is(refusal, ERROR_INVALID) && number != 0;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GBytes) frame = spool_read(reader->spool, number, NULL);
    const Pfleet__Batch *batch = frame != NULL ? unpack_frame(frame, arena, NULL) : NULL;

    if (batch == NULL || !batch_check(batch, NULL)) {
        return false;
    }
    g_autofree char *host = batch_host_name(batch);
    g_autofree char *present = text_from_bytes(reader->host, strlen(reader->host));
    return strcmp(host, present) != 0;
}

int64_t spool_reader_clock_offset_ns(const SpoolReader *reader)
{
    return wall_clock_own_booted_ns() - reader->server_clock.booted_ns;
}

void spool_reader_learn_time(SpoolReader *reader, int64_t server_time_ns, int64_t sent_ns)
{
    wall_clock_learn(&reader->server_clock, server_time_ns, sent_ns);
    if (server_time_ns > 0 &&
        wall_clock_offset_is_tolerated(spool_reader_clock_offset_ns(reader))) {
        if (!wall_clock_offset_is_tolerated(wall_clock_own_booted_ns() - reader->agreed_ns)) {
            reader->agreed_earlier_ns = reader->agreed_ns;
        }
        reader->agreed_ns = wall_clock_own_booted_ns();
    }
}

// The uptime of a VM does not count a pause, after which its clock is set forward. So the batches
// from before the pause seem to have been stamped by a slow clock, though it was right then.
static bool is_from_before_pause(const SpoolReader *reader, const Pfleet__Batch *batch)
{
    int64_t earlier_ns = reader->agreed_earlier_ns;

    return earlier_ns != 0 && earlier_ns < reader->agreed_ns && batch->booted_ns >= 0 &&
           wall_clock_offset_is_tolerated(batch->booted_ns - earlier_ns);
}

static void note_correction(SpoolReader *reader, int64_t offset_ns)
{
    if (offset_ns != 0 && !reader->is_correcting) {
        log_line("correcting batches for a clock that is %.0f s %s the aggregator's\n"
                 "hint: run NTP on both hosts",
                 (double)ABS(offset_ns) / 1e9, offset_ns > 0 ? "ahead of" : "behind");
    }
    reader->is_correcting = offset_ns != 0;
}

// The file is never changed. However a copy is corrected, it then tells the store the same original
// start, by which the store recognizes a duplicate.
GBytes *spool_reader_frame(SpoolReader *reader, uint64_t number, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GBytes) frame = spool_read(reader->spool, number, error);

    if (frame == NULL) {
        return NULL;
    }
    Pfleet__Batch *batch = unpack_frame(frame, arena, error);
    if (batch == NULL) {
        return NULL;
    }
    bool is_corrected =
        !is_from_before_pause(reader, batch) && wall_clock_correct(&reader->server_clock, batch);
    note_correction(reader, is_corrected ? batch->clock_offset_ns : 0);
    return is_corrected ? message_compress(&batch->base) : g_steal_pointer(&frame);
}
