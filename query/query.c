#include "query/query.h"

#include "base/error.h"
#include "query/events.h"
#include "query/notices.h"

static bool fill_reply(Answer *answer, int64_t now_ns, GError **error)
{
    const Question *question = answer->question;
    Pfleet__Reply *reply = answer->reply;

    reply->since_ns = question->filter.since_ns;
    reply->until_ns = question->filter.until_ns;
    reply->bucket_ns = (uint64_t)question->grouping.bucket_ns;
    for (size_t i = 0; i < question->grouping.key_count; i++) {
        ANSWER_APPEND(answer, reply, keys, arena_strdup(answer->arena, question->keys[i].name));
    }
    for (size_t i = 0; i < answer->coverage->caveats->len; i++) {
        answer_notice(answer, "%s", (const char *)answer->coverage->caveats->pdata[i]);
    }
    answer_hosts(answer, now_ns);
    if (reply->n_hosts == 0 && reply->n_statuses == 0) {
        return answer_fail_no_batches(answer, error);
    }
    if (!answer_pass_on_notices(answer, error)) {
        return false;
    }
    switch (question->query->view) {
    case PFLEET__VIEW__HOSTS:
        return true;
    case PFLEET__VIEW__COUNTERS:
        return answer_counters(answer, error);
    case PFLEET__VIEW__HISTOGRAMS:
        return answer_histograms(answer, error);
    default:
        return answer_profiles(answer, error);
    }
}

static bool check_not_empty(Answer *answer, GError **error)
{
    if (answer->catalogue->hosts->len == 0 && answer->question->filter.capture != NULL) {
        return answer_fail_no_capture(answer, error);
    }
    return answer->catalogue->hosts->len > 0 ||
           fail(error, ERROR_NO_DATA,
                "there is no data yet\nhint: an agent's first batch arrives after its --interval; "
                "`pfleet record -- COMMAND` makes a recording");
}

static bool check_size(const Pfleet__Reply *reply, size_t size_max, GError **error)
{
    return size_max == 0 || protobuf_c_message_get_packed_size(&reply->base) <= size_max ||
           fail(
               error, ERROR_FAILED,
               "the reply is past the limit of %s bytes\nhint: ask for less, with --top or --since",
               sum_format_grouped(size_max).text);
}

static bool answer_from_slice(Answer answer, Question *question, const QuerySetting *setting,
                              GError **error)
{
    Filter *filter = &question->filter;
    g_autoptr(Catalogue) catalogue = store_catalogue(answer.store, filter->capture, error);

    answer.catalogue = catalogue;
    if (catalogue == NULL || !check_not_empty(&answer, error) ||
        !events_check_known(&answer, error)) {
        return false;
    }
    question_settle(question, setting, catalogue);

    g_autoptr(Slice) slice = slice_open(answer.store, filter, &question->grouping, error);
    if (slice == NULL) {
        return false;
    }
    answer.slice = slice;
    answer.coverage = slice_coverage(slice);
    if (answer.coverage->since_ns > filter->since_ns) {
        answer.expiry = answer.coverage->caveats->pdata[0];
    }
    filter->since_ns = answer.coverage->since_ns;
    filter->until_ns = answer.coverage->until_ns;
    question->grouping.bucket_ns = answer.coverage->bucket_ns;
    if (fill_reply(&answer, setting->now_ns, error)) {
        return true;
    }
    if (answer.expiry != NULL && error != NULL && error_is(*error, ERROR_NO_DATA)) {
        error_hint(error, "%s", answer.expiry); // what was not found may have been before it
    }
    return false;
}

Pfleet__Reply *query_answer(Store *store, const Pfleet__Query *query, const QuerySetting *setting,
                            Arena *arena, GError **error)
{
    Question question;
    Answer answer = {store, &question, .arena = arena, .reply = MESSAGE_NEW(arena, reply)};

    if (!question_read(&question, query, error)) {
        return NULL;
    }
    question.filter.deadline_ns = setting->deadline_ns;
    question.filter.watch = setting->watch;
    answer.reply->capture = arena_strdup(arena, query->capture);
    bool is_answered = query->view == PFLEET__VIEW__CAPTURES
                           ? answer_captures(&answer, error)
                           : answer_from_slice(answer, &question, setting, error);

    return is_answered && check_size(answer.reply, setting->reply_size_max, error) ? answer.reply
                                                                                   : NULL;
}
