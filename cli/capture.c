#include "cli/capture.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/capture_summary.h"
#include "cli/progress.h"
#include "cli/remote.h"
#include "proto/capture_request.h"

#define POLL_INTERVAL_NS (220 * NS_PER_MS)

// After the collecting, how long to wait for hosts that have much to name or a backlog to send.
#define PATIENCE_NS (60 * NS_PER_SECOND)

typedef struct {
    Remote *remote;
    Pfleet__CaptureRequest *request;
    Arena *arena;
    int signal_fd;
    Pfleet__LeaseStep step; // of the next lease
    uint32_t asked;
    uint32_t busy;
} Session;

static void identify(Pfleet__CaptureRequest *request, Arena *arena)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");

    request->id = (uint64_t)g_random_int() << 32 | g_random_int();
    if (request->name[0] == '\0') {
        request->name = arena_printf(arena, "%s-%04x", time, (unsigned)(request->id & 0xffff));
    }
}

// An empty reply if nothing matches.
static Pfleet__Reply *look_up(const Session *session, const Pfleet__Query *query, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Pfleet__Reply *reply = remote_query(session->remote, query, NULL, session->arena, &failure);

    if (error_is(failure, ERROR_NO_DATA)) {
        return MESSAGE_NEW(session->arena, reply);
    }
    if (reply == NULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return reply;
}

static bool check_name_is_new(const Session *session, GError **error)
{
    Pfleet__Query query = PFLEET__QUERY__INIT;

    query.view = PFLEET__VIEW__CAPTURES;
    query.capture = session->request->name;
    const Pfleet__Reply *reply = look_up(session, &query, error);
    return reply != NULL &&
           (reply->n_captures == 0 ||
            fail(error, ERROR_USAGE,
                 "there is a capture called %s already\nhint: choose another name, or remove it: "
                 "pfleet delete --capture %s",
                 query.capture, query.capture));
}

static Pfleet__Reply *find_known_hosts(const Session *session, GError **error)
{
    Pfleet__Query query = PFLEET__QUERY__INIT;

    query.view = PFLEET__VIEW__HOSTS;
    query.selectors = session->request->selectors;
    query.n_selectors = session->request->n_selectors;
    return look_up(session, &query, error);
}

static Pfleet__CaptureProgress *exchange(Session *session, const Pfleet__Envelope *message,
                                         Arena *arena, GError **error)
{
    Pfleet__CaptureProgress *progress = remote_capture(session->remote, message, arena, error);

    if (progress != NULL) {
        session->asked = progress->asked;
        session->busy = progress->busy;
    }
    return progress;
}

static bool start(Session *session, GError **error)
{
    Pfleet__Envelope message = PFLEET__ENVELOPE__INIT;

    message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE;
    message.capture = session->request;
    if (exchange(session, &message, session->arena, error) == NULL) {
        return false;
    }
    if (session->asked > 0) {
        puts(session->request->name);
        fflush(stdout);
        log_line("capturing on %s %s for %s; Ctrl-C stops early",
                 sum_format_grouped(session->asked).text, session->asked == 1 ? "host" : "hosts",
                 duration_format((int64_t)session->request->duration_ns).text);
    }
    return true;
}

static Pfleet__CaptureProgress *send_lease(Session *session, Arena *arena, GError **error)
{
    Pfleet__CaptureLease lease = PFLEET__CAPTURE_LEASE__INIT;
    Pfleet__Envelope message = PFLEET__ENVELOPE__INIT;

    lease.id = session->request->id;
    lease.step = session->step;
    message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE_LEASE;
    message.capture_lease = &lease;
    return exchange(session, &message, arena, error);
}

// Sleeps until the next poll. Returns whether a signal cut that short.
static bool pause_for_signal(const Session *session)
{
    struct pollfd signals = {session->signal_fd, POLLIN};
    struct signalfd_siginfo signal;

    return poll(&signals, 1, POLL_INTERVAL_NS / NS_PER_MS) > 0 &&
           read(session->signal_fd, &signal, sizeof signal) > 0;
}

// Polls until no host is busy, the time is up, or a signal comes, which makes it take `next_step`.
static bool follow(Session *session, const char *activity, int64_t limit_ns,
                   Pfleet__LeaseStep next_step, GError **error)
{
    int64_t began_ns = clock_monotonic_ns();
    atomic_uint percent = 0;

    SHOW_PROGRESS(activity, &percent);
    for (int64_t spent_ns = 0; session->busy > 0 && spent_ns < limit_ns;
         spent_ns = clock_monotonic_ns() - began_ns) {
        g_autoptr(Arena) arena = arena_new();
        percent = next_step == PFLEET__LEASE_STEP__STOP
                      ? (unsigned)(100 * spent_ns / limit_ns)
                      : (unsigned)(100 - 100.0 * session->busy / session->asked);
        if (pause_for_signal(session)) {
            session->step = next_step;
            break;
        }
        if (send_lease(session, arena, error) == NULL) {
            return false;
        }
    }
    return true;
}

// Each agent times the capture for itself, so one that starts late is not cut short.
static Pfleet__CaptureProgress *see_through(Session *session, GError **error)
{
    bool is_over = follow(session, "capturing", (int64_t)session->request->duration_ns,
                          PFLEET__LEASE_STEP__STOP, error) &&
                   follow(session, "receiving", PATIENCE_NS, PFLEET__LEASE_STEP__FINISH, error);

    if (!is_over) {
        error_hint(error, "the agents stop by themselves, and what they collected is kept");
        return NULL;
    }
    session->step = PFLEET__LEASE_STEP__FINISH;
    return send_lease(session, session->arena, error);
}

static void tell_how_to_view(const SourceOptions *source, const Pfleet__CaptureRequest *request)
{
    const char *verb = "report";

    for (size_t i = 0; i < request->n_flags; i++) {
        verb = strcmp(request->flags[i]->name, "hist") == 0 ? "hist" : verb;
    }
    g_autoptr(GString) flags = g_string_new(NULL);
    text_append_flag(flags, "--key", source->key);
    text_append_flag(flags, "--server", source->server);
    log_line("to see it: pfleet %s%s --capture %s", verb, flags->str, request->name);
}

static bool run_session(Session *session, GError **error)
{
    const Pfleet__Reply *known =
        check_name_is_new(session, error) ? find_known_hosts(session, error) : NULL;

    if (known == NULL) {
        return false;
    }
    session->signal_fd = program_stop_signals();
    const Pfleet__CaptureProgress *end = start(session, error) ? see_through(session, error) : NULL;
    return end != NULL && capture_summarize(end, known, error);
}

bool capture_run(const SourceOptions *source, Pfleet__CaptureRequest *request, Arena *arena,
                 GError **error)
{
    g_autofree char *key_path = source_key_path(source);

    identify(request, arena);
    if (!capture_request_check(request, error)) {
        return false;
    }
    if (key_path == NULL) {
        return fail(error, ERROR_USAGE,
                    "a capture needs an operator's key\nhint: name one with --key FILE; to record "
                    "this machine under another name, use --name, not --host");
    }
    Session session = {remote_open(key_path, source->server, error), request, arena};
    bool succeeded = session.remote != NULL && run_session(&session, error);
    g_clear_pointer(&session.remote, remote_close);
    if (succeeded) {
        tell_how_to_view(source, request);
    }
    return succeeded;
}
