#include "aggregator/capture/capture_relay.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "model/capture_request.h"

// The agents get a renewal at most this often, however fast the operator polls.
#define RENEWAL_INTERVAL_NS (400 * NS_PER_MS)
#define ABANDONED_NS (2 * CAPTURE_LEASE_NS)

enum {
    CAPTURES_MAX = 16,
    // These two keep the final answer, which has an outcome for each member, within one frame.
    MEMBERS_MAX = 10000,
    REASON_SIZE_MAX = 512,
};

// An agent that has been asked to take part in a capture.
typedef struct {
    AgentId id;
    Pfleet__CaptureOutcome outcome;
    int64_t heard_ns; // when it last reported, or else when it was first asked
} CaptureMember;

typedef struct {
    Arena *arena;
    Pfleet__CaptureRequest *request;
    Peer requester;
    GStrv allowed;
    GHashTable *members;
    Pfleet__LeaseStep step; // the last one that was forwarded
    int64_t forwarded_ns;
} RelayedCapture;

struct CaptureRelay {
    AgentRegistry *registry;
    GPtrArray *captures;
};

static void capture_free(RelayedCapture *capture)
{
    g_hash_table_unref(capture->members);
    g_strfreev(capture->allowed);
    arena_free(capture->arena);
    g_free(capture);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RelayedCapture, capture_free)

CaptureRelay *capture_relay_new(AgentRegistry *registry)
{
    CaptureRelay relay = {registry, g_ptr_array_new_with_free_func((GDestroyNotify)capture_free)};

    return g_memdup2(&relay, sizeof relay);
}

void capture_relay_free(CaptureRelay *relay)
{
    g_ptr_array_unref(relay->captures);
    g_free(relay);
}

static bool is_done(const CaptureMember *member)
{
    return member->outcome.state >= PFLEET__CAPTURE_STATE__DELIVERED;
}

static bool has_gone_silent(const CaptureMember *member)
{
    return clock_monotonic_ns() - member->heard_ns > CAPTURE_LEASE_NS;
}

// A request may have gone down a connection that was dead, so it is repeated until it is answered.
static void forward_step(CaptureRelay *relay, RelayedCapture *capture, Pfleet__LeaseStep step)
{
    g_autoptr(GList) members = g_hash_table_get_values(capture->members);
    Pfleet__CaptureLease lease = PFLEET__CAPTURE_LEASE__INIT;

    lease.id = capture->request->id;
    lease.step = capture->step = step;
    capture->forwarded_ns = clock_monotonic_ns();
    for (const GList *link = members; link != NULL; link = link->next) {
        const CaptureMember *member = link->data;
        Pfleet__Envelope message = PFLEET__ENVELOPE__INIT;
        if (member->outcome.state == PFLEET__CAPTURE_STATE__SILENT && !has_gone_silent(member) &&
            step == PFLEET__LEASE_STEP__RENEW) {
            message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE;
            message.capture = capture->request;
        } else {
            message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE_LEASE;
            message.capture_lease = &lease;
        }
        if (!is_done(member)) {
            agent_registry_send(relay->registry, &member->id, &message);
        }
    }
}

static Pfleet__CaptureOutcome *final_outcome(CaptureMember *member)
{
    Pfleet__CaptureOutcome *outcome = &member->outcome;

    if (outcome->state == PFLEET__CAPTURE_STATE__SILENT) {
        outcome->reason = "connected, but it does not answer\nhint: see the agent's log";
    } else if (!is_done(member) && has_gone_silent(member)) {
        outcome->state = PFLEET__CAPTURE_STATE__FAILED;
        outcome->reason = "it fell silent midway\n"
                          "hint: what it has spooled will arrive when it is back";
    }
    return outcome;
}

static void send_progress(RelayedCapture *capture, const PendingRequest *pending, bool is_final)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GList) members = g_hash_table_get_values(capture->members);
    Pfleet__CaptureProgress *progress = MESSAGE_NEW(arena, capture_progress);
    Pfleet__Envelope answer = PFLEET__ENVELOPE__INIT;

    for (const GList *link = members; link != NULL; link = link->next) {
        progress->asked++;
        progress->busy += !is_done(link->data) && !has_gone_silent(link->data);
        if (is_final) {
            MESSAGE_APPEND(arena, progress, outcomes, final_outcome(link->data));
        }
    }
    progress->allowed_hosts = capture->allowed;
    progress->n_allowed_hosts = is_final ? g_strv_length(capture->allowed) : 0;
    answer.body_case = PFLEET__ENVELOPE__BODY_CAPTURE_PROGRESS;
    answer.capture_progress = progress;
    pending_request_answer(pending, &answer);
}

static bool check_room(const CaptureRelay *relay, const Pfleet__CaptureRequest *request,
                       GError **error)
{
    for (guint i = 0; i < relay->captures->len; i++) {
        const Pfleet__CaptureRequest *other =
            ((RelayedCapture *)relay->captures->pdata[i])->request;
        if (other->id == request->id || strcmp(other->name, request->name) == 0) {
            return fail(error, ERROR_USAGE,
                        "the capture %s is under way\nhint: choose another name with --capture",
                        other->name);
        }
    }
    return relay->captures->len < CAPTURES_MAX ||
           fail(error, ERROR_FAILED,
                "%d captures are under way, which is the limit\nhint: wait for one to end",
                CAPTURES_MAX);
}

static CaptureMember *add_member(RelayedCapture *capture, const RegisteredAgent *agent)
{
    CaptureMember *member = arena_alloc(capture->arena, sizeof(CaptureMember));

    *member = (CaptureMember){agent->id, PFLEET__CAPTURE_OUTCOME__INIT, clock_monotonic_ns()};
    member->outcome.host = arena_strdup(capture->arena, agent->host);
    member->outcome.instance = agent->id.instance;
    g_hash_table_insert(capture->members, &member->id, member);
    return member;
}

static bool choose_members(CaptureRelay *relay, RelayedCapture *capture, GError **error)
{
    g_autoptr(GPtrArray) agents =
        agent_registry_select(relay->registry, capture->request, capture->allowed);

    if (agents->len > MEMBERS_MAX) {
        return fail(
            error, ERROR_USAGE,
            "%u hosts match, and a capture takes at most %d\nhint: narrow --host or --label",
            agents->len, MEMBERS_MAX);
    }
    for (guint i = 0; i < agents->len; i++) {
        add_member(capture, agents->pdata[i]);
    }
    return true;
}

bool capture_relay_start(CaptureRelay *relay, const PendingRequest *pending, const Grant *grant,
                         Pfleet__CaptureRequest *request, GError **error)
{
    request->key_name = grant->name;
    if (!capture_request_check(request, error) || !check_room(relay, request, error)) {
        return false;
    }
    g_autoptr(RelayedCapture) capture = g_new0(RelayedCapture, 1);
    capture->arena = arena_new();
    capture->request = message_copy(capture->arena, &request->base, error);
    capture->requester = pending->peer;
    capture->allowed = text_split_list(grant->hosts != NULL ? grant->hosts : "*");
    capture->members = agent_registry_new_table(NULL);
    if (capture->request == NULL || !choose_members(relay, capture, error)) {
        return false;
    }
    g_autofree char *description = capture_request_describe(capture->request);
    log_line("%s (agents asked: %u)", description, g_hash_table_size(capture->members));
    forward_step(relay, capture, PFLEET__LEASE_STEP__RENEW);
    send_progress(capture, pending, false);
    g_ptr_array_add(relay->captures, g_steal_pointer(&capture));
    return true;
}

static RelayedCapture *find_capture(const CaptureRelay *relay, uint64_t id)
{
    for (guint i = 0; i < relay->captures->len; i++) {
        RelayedCapture *capture = relay->captures->pdata[i];
        if (capture->request->id == id) {
            return capture;
        }
    }
    return NULL;
}

bool capture_relay_lease(CaptureRelay *relay, const PendingRequest *pending,
                         const Pfleet__CaptureLease *lease, GError **error)
{
    RelayedCapture *capture = find_capture(relay, lease->id);
    bool is_final = lease->step == PFLEET__LEASE_STEP__FINISH;

    if (capture == NULL || memcmp(&capture->requester, &pending->peer, sizeof(Peer)) != 0) {
        return fail(error, ERROR_INVALID,
                    "the aggregator gave the capture up, after %s without a word from here\n"
                    "hint: `pfleet captures` shows what arrived",
                    duration_format(ABANDONED_NS).text);
    }
    if (lease->step != capture->step ||
        clock_monotonic_ns() - capture->forwarded_ns >= RENEWAL_INTERVAL_NS) {
        forward_step(relay, capture, lease->step);
    }
    send_progress(capture, pending, is_final);
    if (is_final) {
        g_ptr_array_remove(relay->captures, capture);
    }
    return true;
}

static CaptureMember *find_or_add_member(const CaptureRelay *relay, RelayedCapture *capture,
                                         const AgentId *id)
{
    CaptureMember *member = g_hash_table_lookup(capture->members, id);

    if (member != NULL || g_hash_table_size(capture->members) >= MEMBERS_MAX) {
        return member;
    }
    const RegisteredAgent *agent =
        agent_registry_select_one(relay->registry, id, capture->request, capture->allowed);
    return agent != NULL ? add_member(capture, agent) : NULL;
}

void capture_relay_report(CaptureRelay *relay, const CurveKey *key,
                          const Pfleet__CaptureReport *report)
{
    RelayedCapture *capture = find_capture(relay, report->id);
    AgentId id = {*key, report->instance};
    CaptureMember *member = capture != NULL ? find_or_add_member(relay, capture, &id) : NULL;

    if (member == NULL || is_done(member) ||
        (unsigned)report->state > PFLEET__CAPTURE_STATE__FAILED) {
        return;
    }
    member->heard_ns = clock_monotonic_ns();
    member->outcome.state = report->state;
    member->outcome.samples = report->samples;
    member->outcome.lost = report->lost;
    if (is_done(member)) {
        member->outcome.is_misuse = report->is_misuse;
        member->outcome.reason =
            arena_copy(capture->arena, report->reason, strnlen(report->reason, REASON_SIZE_MAX));
    }
}

void capture_relay_expire(CaptureRelay *relay)
{
    for (guint i = relay->captures->len; i-- > 0;) {
        const RelayedCapture *capture = relay->captures->pdata[i];
        if (clock_monotonic_ns() - capture->forwarded_ns > ABANDONED_NS) {
            log_line("giving up the capture %s: its operator is gone", capture->request->name);
            g_ptr_array_remove_index(relay->captures, i);
        }
    }
}
