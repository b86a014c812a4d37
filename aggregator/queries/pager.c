#include "aggregator/queries/pager.h"

#include "base/clock.h"
#include "base/error.h"

enum {
    HELD_MAX = 64
};

#define PAGE_BYTES MIB
#define HELD_BYTES_MAX (256 * MIB)
#define HOLD_NS (30 * NS_PER_SECOND)

typedef struct {
    PendingRequest pending;
    GBytes *reply;
    int64_t asked_ns;
} HeldReply;

struct Pager {
    GQueue held; // of HeldReply; the one that was asked for most recently comes last
    size_t bytes;
};

Pager *pager_new(void)
{
    return g_new0(Pager, 1);
}

static void drop(Pager *pager, HeldReply *held)
{
    g_queue_remove(&pager->held, held);
    pager->bytes -= g_bytes_get_size(held->reply);
    g_bytes_unref(held->reply);
    g_free(held);
}

void pager_free(Pager *pager)
{
    while (pager->held.length > 0) {
        drop(pager, g_queue_peek_head(&pager->held));
    }
    g_free(pager);
}

static HeldReply *find(const Pager *pager, const PendingRequest *pending)
{
    for (GList *link = pager->held.head; link != NULL; link = link->next) {
        HeldReply *held = link->data;
        if (pending_request_equal(&held->pending, pending)) {
            return held;
        }
    }
    return NULL;
}

static void send_page(Pager *pager, HeldReply *held, size_t offset)
{
    size_t size = 0;
    const uint8_t *bytes = g_bytes_get_data(held->reply, &size);
    Pfleet__Page page = PFLEET__PAGE__INIT;

    page.data = (ProtobufCBinaryData){MIN(size - offset, PAGE_BYTES), (uint8_t *)bytes + offset};
    page.last = offset + page.data.len == size;
    pending_request_page(&held->pending, &page);

    held->asked_ns = clock_monotonic_ns();
    g_queue_remove(&pager->held, held);
    g_queue_push_tail(&pager->held, held);
    if (page.last) {
        drop(pager, held);
    }
}

void pager_cancel(Pager *pager, const PendingRequest *pending)
{
    HeldReply *held = find(pager, pending);

    if (held != NULL) {
        drop(pager, held);
    }
}

void pager_start(Pager *pager, const PendingRequest *pending, GBytes *reply)
{
    HeldReply *held = g_new0(HeldReply, 1);

    pager_cancel(pager, pending);
    *held = (HeldReply){*pending, g_bytes_ref(reply)};
    pager->bytes += g_bytes_get_size(reply);
    send_page(pager, held, 0);
    while (pager->held.length > HELD_MAX ||
           (pager->held.length > 1 && pager->bytes > HELD_BYTES_MAX)) {
        drop(pager, g_queue_peek_head(&pager->held));
    }
}

bool pager_continue(Pager *pager, const PendingRequest *pending, uint64_t offset, GError **error)
{
    HeldReply *held = find(pager, pending);

    if (held == NULL) {
        return fail(error, ERROR_FAILED,
                    "the aggregator no longer has this reply\nhint: ask again");
    }
    if (offset >= g_bytes_get_size(held->reply)) {
        return fail(error, ERROR_INVALID, "there is no page past the reply's end");
    }
    send_page(pager, held, offset);
    return true;
}

void pager_expire(Pager *pager)
{
    HeldReply *oldest = NULL;

    while ((oldest = g_queue_peek_head(&pager->held)) != NULL &&
           clock_monotonic_ns() - oldest->asked_ns > HOLD_NS) {
        drop(pager, oldest);
    }
}
