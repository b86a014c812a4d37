#include "cli/capture/capture.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/capture/capture_connection.h"
#include "cli/capture/capture_summary.h"
#include "cli/terminal/progress.h"
#include "client/remote.h"
#include "model/capture_request.h"
#include "transport/failures.h"

#define POLL_INTERVAL_NS (20 * NS_PER_MS)

// How long to wait for a slow aggregator before telling the user that the capture has begun.
#define SLOW_ANSWER_NS NS_PER_SECOND

// After the collecting, how long to wait for hosts that have many symbols to read or a backlog to
// send.
#define DELIVERY_TIMEOUT_NS (60 * NS_PER_SECOND)

typedef struct {
    KeyFile key;
    Pfleet__CaptureRequest *request;
    Arena *arena;
    int signal_fd;
    CaptureConnection *connections[ADDRESSES_MAX]; // one for each aggregator of the key
} CaptureSession;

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
static Pfleet__Reply *look_up(const CaptureSession *session, Remote *remote,
                              const Pfleet__Query *query, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Pfleet__Reply *reply = remote_query(remote, query, NULL, -1, session->arena, &failure);

    if (error_is(failure, ERROR_NO_DATA)) {
        return MESSAGE_NEW(session->arena, reply);
    }
    if (reply == NULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return reply;
}

static bool check_name_is_new(const CaptureSession *session, Remote *remote, GError **error)
{
    Pfleet__Query query = PFLEET__QUERY__INIT;

    query.view = PFLEET__VIEW__CAPTURES;
    query.capture = session->request->name;
    const Pfleet__Reply *reply = look_up(session, remote, &query, error);
    return reply != NULL &&
           (reply->n_captures == 0 ||
            fail(error, ERROR_USAGE,
                 "there is a capture called %s already\nhint: choose another name, or remove it: "
                 "pfleet delete --capture %s",
                 query.capture, query.capture));
}

static Pfleet__Reply *find_known_hosts(const CaptureSession *session, Remote *remote,
                                       GError **error)
{
    Pfleet__Query query = PFLEET__QUERY__INIT;

    query.view = PFLEET__VIEW__HOSTS;
    query.selectors = session->request->selectors;
    query.n_selectors = session->request->n_selectors;
    return look_up(session, remote, &query, error);
}

// The capture is starting if any connection is, and has failed if all have.
static ConnectionStatus sum_status(const CaptureSession *session)
{
    ConnectionStatus sum = {.has_failed = true};

    for (size_t i = 0; i < session->key.servers.count; i++) {
        ConnectionStatus status = capture_connection_status(session->connections[i]);
        sum.is_starting |= status.is_starting;
        sum.has_failed &= status.has_failed;
        sum.asked += status.asked;
        sum.busy += status.busy;
    }
    return sum;
}

static void take_step(const CaptureSession *session, Pfleet__LeaseStep step)
{
    for (size_t i = 0; i < session->key.servers.count; i++) {
        capture_connection_take_step(session->connections[i], step);
    }
}

static void start(CaptureSession *session)
{
    int64_t limit_ns = clock_monotonic_ns() + SLOW_ANSWER_NS;
    ConnectionStatus status;

    for (size_t i = 0; i < session->key.servers.count; i++) {
        session->connections[i] = capture_connection_start(&session->key, i, session->request);
    }
    do {
        g_usleep(POLL_INTERVAL_NS / 1000);
        status = sum_status(session);
    } while (status.is_starting && (status.asked == 0 || clock_monotonic_ns() < limit_ns));
    if (status.asked > 0) {
        puts(session->request->name);
        fflush(stdout);
        log_line("capturing on %s %s for %s; Ctrl-C stops early",
                 sum_format_grouped(status.asked).text, status.asked == 1 ? "host" : "hosts",
                 duration_format((int64_t)session->request->duration_ns).text);
    }
}

// Sleeps until the next poll. Returns whether a signal cut that short.
static bool pause_for_signal(const CaptureSession *session)
{
    struct pollfd signals = {session->signal_fd, POLLIN};
    struct signalfd_siginfo signal;

    return poll(&signals, 1, POLL_INTERVAL_NS / NS_PER_MS) > 0 &&
           read(session->signal_fd, &signal, sizeof signal) > 0;
}

// Waits until no host is busy, the time is up, or a signal comes, which makes it take `next_step`.
static void follow(const CaptureSession *session, const char *activity, int64_t limit_ns,
                   Pfleet__LeaseStep next_step)
{
    int64_t began_ns = clock_monotonic_ns();
    atomic_uint percent = 0;

    SHOW_PROGRESS(activity, &percent);
    for (int64_t spent_ns = 0; spent_ns < limit_ns; spent_ns = clock_monotonic_ns() - began_ns) {
        ConnectionStatus status = sum_status(session);
        if (status.has_failed || (status.busy == 0 && !status.is_starting)) {
            return;
        }
        percent = next_step == PFLEET__LEASE_STEP__STOP
                      ? (unsigned)(100 * spent_ns / limit_ns)
                      : (unsigned)(100 - 100.0 * status.busy / MAX(status.asked, 1));
        if (pause_for_signal(session)) {
            return take_step(session, next_step);
        }
    }
}

static void warn_of_missed_agents(const Address *server, const GError *failure, bool has_asked)
{
    g_autofree char *address = address_format(server);

    log_line("warning: the agents of %s %s: %s", address,
             has_asked ? "were cut off, unless they reached another aggregator" : "were not asked",
             failure->message);
}

// Joins the aggregators' last answers. Fails if none of them gave one.
static Pfleet__CaptureProgress *finish(CaptureSession *session, bool *is_partial, GError **error)
{
    const AddressList *servers = &session->key.servers;
    Pfleet__CaptureProgress *whole = MESSAGE_NEW(session->arena, capture_progress);
    g_auto(Failures) failures = {0};
    uint32_t asked[ADDRESSES_MAX] = {0};

    take_step(session, PFLEET__LEASE_STEP__FINISH);
    for (size_t i = 0; i < servers->count; i++) {
        asked[i] = capture_connection_status(session->connections[i]).asked;
        whole->asked += asked[i];
        const Pfleet__CaptureProgress *end =
            capture_connection_end(session->connections[i], session->arena, &failures.of[i]);
        for (size_t k = 0; end != NULL && k < end->n_outcomes; k++) {
            MESSAGE_APPEND(session->arena, whole, outcomes, end->outcomes[k]);
        }
        if (end != NULL) {
            whole->allowed_hosts = end->allowed_hosts;
            whole->n_allowed_hosts = end->n_allowed_hosts;
        }
    }
    if (failures_count(&failures) == servers->count) {
        failures_sum_up(&failures, servers, error);
        if (whole->asked > 0) {
            error_hint(error, "the agents stop by themselves, and what they collected is kept");
        }
        return NULL;
    }
    for (size_t i = 0; i < servers->count; i++) {
        if (failures.of[i] != NULL) {
            warn_of_missed_agents(&servers->items[i], failures.of[i], asked[i] > 0);
            *is_partial = true;
        }
    }
    return whole;
}

static const char *verb_to_view(const Pfleet__CaptureRequest *request)
{
    for (size_t i = 0; i < request->n_flags; i++) {
        const Pfleet__Flag *flag = request->flags[i];
        if (strcmp(flag->name, "hist") == 0) {
            return strcmp(flag->value, "syscall-latency") == 0 ? "trace" : "hist";
        }
        if (strcmp(flag->name, "event") == 0 && strcmp(flag->value, "kmem") == 0) {
            return "kmem";
        }
    }
    return "report";
}

static void tell_how_to_view(const SourceOptions *source, const Pfleet__CaptureRequest *request)
{
    g_autoptr(GString) flags = g_string_new(NULL);
    text_append_flag(flags, "--key", source->key);
    text_append_flag(flags, "--server", source->server);
    log_line("to see it: pfleet %s%s --capture %s", verb_to_view(request), flags->str,
             request->name);
}

static bool run_session(CaptureSession *session, GError **error)
{
    g_autoptr(Remote) remote = remote_connect(&session->key, error);
    const Pfleet__Reply *known = remote != NULL && check_name_is_new(session, remote, error)
                                     ? find_known_hosts(session, remote, error)
                                     : NULL;
    bool is_partial = false;

    if (known == NULL) {
        return false;
    }
    session->signal_fd = program_stop_signals();
    start(session);
    // Each agent times the capture for itself, so one that starts late is not cut short.
    follow(session, "capturing", (int64_t)session->request->duration_ns, PFLEET__LEASE_STEP__STOP);
    follow(session, "receiving", DELIVERY_TIMEOUT_NS, PFLEET__LEASE_STEP__FINISH);
    const Pfleet__CaptureProgress *end = finish(session, &is_partial, error);
    return end != NULL && capture_summary_print(end, known, is_partial, error);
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
    CaptureSession session = {.request = request, .arena = arena};
    if (!key_file_read(key_path, source->server, &session.key, error) ||
        !run_session(&session, error)) {
        return false;
    }
    tell_how_to_view(source, request);
    return true;
}
