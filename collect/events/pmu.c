#include "collect/events/pmu.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

bool pmu_begin(const char *root, const char *pmu, EventEncoding *encoding)
{
    g_autofree char *type = file_read("%s/%s/type", root, pmu);
    g_autofree char *cores = file_read("%s/%s/cpus", root, pmu);
    g_autofree char *readers = file_read("%s/%s/cpumask", root, pmu);
    const char *cpus = cores ?: readers;

    if (type == NULL) {
        return false;
    }
    *encoding = (EventEncoding){
        .type = (uint32_t)g_ascii_strtoull(type, NULL, 10),
        .cpus = cpus != NULL && g_ascii_isdigit(cpus[0]) ? g_intern_string(cpus) : NULL,
    };
    return true;
}

GStrv pmu_instances(const char *root, const char *name)
{
    g_auto(GStrv) pmus = directory_list("%s", root);
    g_autoptr(GStrvBuilder) instances = g_strv_builder_new();
    g_autofree char *literal = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf("^(uncore_)?%s(_[0-9][0-9a-f]*)?\\z", literal);
    bool is_exact = g_strv_contains((const char *const *)pmus, name);

    for (char **pmu = pmus; *pmu != NULL; pmu++) {
        if (is_exact ? strcmp(*pmu, name) == 0
                     : g_regex_match_simple(pattern, *pmu, G_REGEX_RAW, 0)) {
            g_strv_builder_add(instances, *pmu);
        }
    }
    return g_strv_builder_end(instances);
}

// A format such as "config:0-7,32-35" names a word, and the bits over which a value is spread.
static bool place_bits(const char *format, uint64_t value, EventEncoding *encoding)
{
    const char *ranges = strchr(format, ':');

    if (!g_str_has_prefix(format, "config") || ranges == NULL) {
        return false;
    }
    size_t word = g_ascii_strtoull(format + strlen("config"), NULL, 10);
    CpuSet bits = cpus_parse(ranges + 1);
    if (word >= G_N_ELEMENTS(encoding->config)) {
        return false;
    }
    for (int bit = 0; bit < 64; bit++) {
        if (cpus_contain(&bits, bit)) {
            encoding->config[word] &= ~(UINT64_C(1) << bit);
            encoding->config[word] |= (value & 1) << bit;
            value >>= 1;
        }
    }
    return value == 0;
}

static bool fail_unknown_term(const char *root, const char *pmu, const char *term, GError **error)
{
    g_auto(GStrv) fields = directory_list("%s/%s/format", root, pmu);
    g_auto(GStrv) events = pmu_event_names(root, pmu);
    g_autofree char *near_field = text_suggestion(term, (const char *const *)fields);
    g_autofree char *near_event = text_suggestion(term, (const char *const *)events);

    return fail(error, ERROR_USAGE, "the PMU %s has no term or event '%s'%s", pmu, term,
                near_field[0] != '\0' ? near_field : near_event);
}

static bool apply_field(const char *root, const char *pmu, const char *term,
                        EventEncoding *encoding, GError **error)
{
    g_autofree char *field = g_strndup(term, strcspn(term, "="));
    const char *text = term[strlen(field)] == '=' ? term + strlen(field) + 1 : "1";
    bool hexadecimal = g_str_has_prefix(text, "0x");
    g_autofree char *format = g_regex_match_simple("^config[12]?$", field, G_REGEX_RAW, 0)
                                  ? g_strconcat(field, ":0-63", NULL)
                                  : file_read("%s/%s/format/%s", root, pmu, field);
    uint64_t value = 0;

    if (format == NULL) {
        return fail_unknown_term(root, pmu, field, error);
    }
    if (!g_ascii_string_to_unsigned(hexadecimal ? text + 2 : text, hexadecimal ? 16 : 10, 0,
                                    UINT64_MAX, &value, NULL)) {
        return fail(error, ERROR_USAGE, "'%s' in '%s' is not a number", text, term);
    }
    return place_bits(format, value, encoding) ||
           fail(error, ERROR_USAGE, "'%s' does not fit its field (%s)", term, format);
}

bool pmu_apply_term(const char *root, const char *pmu, const char *term, EventEncoding *encoding,
                    GError **error)
{
    g_autofree char *definition = file_read("%s/%s/events/%s", root, pmu, term);
    g_auto(GStrv) terms = g_strsplit(definition != NULL ? definition : term, ",", -1);

    for (char **field = terms; *field != NULL; field++) {
        if (!apply_field(root, pmu, *field, encoding, error)) {
            return false;
        }
    }
    return true;
}

// A store adds counts only if their units agree, so a scaled count is never kept as "count".
static PmuUnit choose_unit(const char *name, double scale)
{
    const char *shown = g_intern_string(name);
    const char *kept = name[0] == '\0' || strcmp(name, "count") == 0 ? "scaled-count" : shown;

    if (strcmp(name, "MiB") == 0) {
        return (PmuUnit){"bytes", shown, MIB};
    }
    if (scale == (double)(uint64_t)scale) {
        return (PmuUnit){kept, shown, 1};
    }
    g_autofree char *micro = g_strconcat("micro-", kept, NULL);
    return (PmuUnit){g_intern_string(micro), shown, 1e6};
}

static void apply_scale(const char *root, const char *pmu, const char *term,
                        EventEncoding *encoding, PmuUnit *unit)
{
    g_autofree char *text = file_read("%s/%s/events/%s.scale", root, pmu, term);
    g_autofree char *name = file_read("%s/%s/events/%s.unit", root, pmu, term);
    double scale = text != NULL ? g_ascii_strtod(text, NULL) : 1;

    if (scale > 0 && scale < UINT32_MAX && (scale != 1 || name != NULL)) {
        *unit = choose_unit(name ?: "", scale);
        encoding->scale = scale * unit->kept_per_shown;
    }
}

bool pmu_encode(const char *root, const char *pmu, const char *const *terms, Event *event,
                GError **error)
{
    EventEncoding encoding;
    PmuUnit unit = {0};

    if (!pmu_begin(root, pmu, &encoding)) {
        return fail(error, ERROR_FAILED, "cannot read the type of the PMU %s under %s", pmu, root);
    }
    for (; *terms != NULL; terms++) {
        if (!pmu_apply_term(root, pmu, *terms, &encoding, error)) {
            return false;
        }
        apply_scale(root, pmu, *terms, &encoding, &unit);
    }
    if (event->encoding_count == ENCODINGS_MAX ||
        (event->encoding_count > 0 && unit.kept != event->unit.kept)) {
        return fail(error, ERROR_USAGE,
                    "%s is on more than %d PMUs, or has unlike units on them\n"
                    "hint: name one PMU, such as %s",
                    event->name, ENCODINGS_MAX, pmu);
    }
    g_autofree char *readers = file_read("%s/%s/cpumask", root, pmu);
    event->is_uncore = readers != NULL;
    event->unit = unit;
    event->encodings[event->encoding_count++] = encoding;
    return true;
}

GStrv pmu_event_names(const char *root, const char *pmu)
{
    g_auto(GStrv) files = directory_list("%s/%s/events", root, pmu);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (char **file = files; *file != NULL; file++) {
        if (strchr(*file, '.') == NULL) { // not NAME.unit or NAME.scale
            g_strv_builder_add(names, *file);
        }
    }
    return g_strv_builder_end(names);
}

bool pmu_find_event(const char *root, const char *name, Event *event)
{
    g_auto(GStrv) pmus = directory_list("%s", root);

    for (char **pmu = pmus; *pmu != NULL; pmu++) {
        g_auto(GStrv) names = pmu_event_names(root, *pmu);
        if (g_strv_contains((const char *const *)names, name) &&
            !pmu_encode(root, *pmu, (const char *[]){name, NULL}, event, NULL)) {
            event->encoding_count = 0;
            break;
        }
    }
    return event->encoding_count > 0;
}

void pmu_spread_over_cores(const char *root, Event *event)
{
    g_auto(GStrv) pmus = directory_list("%s", root);
    EventEncoding generic = event->encodings[0];
    EventEncoding cores[ENCODINGS_MAX];
    size_t count = 0;

    for (char **pmu = pmus; *pmu != NULL && count < ENCODINGS_MAX; pmu++) {
        g_autofree char *cpus = file_read("%s/%s/cpus", root, *pmu);
        count += cpus != NULL && pmu_begin(root, *pmu, &cores[count]);
    }
    if (count < 2 || event_is_software(event)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        EventEncoding *encoding = &event->encodings[i];
        *encoding = generic;
        encoding->cpus = cores[i].cpus;
        if (generic.type == PERF_TYPE_RAW) {
            encoding->type = cores[i].type;
        } else {
            encoding->config[0] |= (uint64_t)cores[i].type << 32;
        }
    }
    event->encoding_count = count;
}
