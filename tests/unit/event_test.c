// The event syntax, against made-up sysfs trees: no development machine has every kind of PMU.
#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "collect/events/event.h"
#include "tests/support/scratch.h"

static Scratch *plain_machine(void)
{
    Scratch *root = scratch_new();

    scratch_write(root, "cpu/type", "4\n");
    scratch_write(root, "cpu/format/event", "config:0-7,32-35\n");
    scratch_write(root, "cpu/format/umask", "config:8-15\n");
    scratch_write(root, "cpu/format/inv", "config:23\n");
    scratch_write(root, "cpu/format/ldlat", "config1:0-15\n");
    scratch_write(root, "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    scratch_write(root, "msr/type", "9\n");
    scratch_write(root, "msr/format/event", "config:0-63\n");
    scratch_write(root, "msr/events/smi", "event=0x04\n");
    return root;
}

static Scratch *hybrid_machine(void)
{
    Scratch *root = scratch_new();

    scratch_write(root, "cpu_core/type", "4\n");
    scratch_write(root, "cpu_core/cpus", "0-3\n");
    scratch_write(root, "cpu_core/format/event", "config:0-7\n");
    scratch_write(root, "cpu_core/events/retiring", "event=0x80\n");
    scratch_write(root, "cpu_atom/type", "10\n");
    scratch_write(root, "cpu_atom/cpus", "4-11\n");
    scratch_write(root, "cpu_atom/format/event", "config:0-7\n");
    scratch_write(root, "cpu_atom/events/retiring", "event=0xc2\n");
    return root;
}

// "NAME TYPE:CONFIG[:CONFIG1][@FIRST_CPU]... [extras]", with " +" before a group's later members.
static void describe(GString *text, const Event *event)
{
    g_autofree char *name = event_full_name(event);

    g_string_append_printf(text, "%s%s", text->len == 0 ? "" : event->follows ? " + " : ", ", name);
    for (const EventEncoding *at = event->encodings; at < event->encodings + event->encoding_count;
         at++) {
        g_string_append_printf(text, " %u:%" PRIx64, at->type, at->config[0]);
        if (at->config[1] != 0) {
            g_string_append_printf(text, ":%" PRIx64, at->config[1]);
        }
        if (at->cpus != NULL) {
            g_string_append_printf(text, "@%d", (int)g_ascii_strtoll(at->cpus, NULL, 10));
        }
    }
    const struct {
        const char *name;
        uint64_t value;
    } extras[] = {{"precise", event->precision},
                  {"period", event->period},
                  {"freq", event->frequency},
                  {"flat", event->without_stacks}};
    for (size_t i = 0; i < G_N_ELEMENTS(extras); i++) {
        if (extras[i].value != 0) {
            g_string_append_printf(text, " %s=%" PRIu64, extras[i].name, extras[i].value);
        }
    }
}

static void assert_parses(const char *root, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GArray) events = events_new();
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(GError) error = NULL;
        events_parse(events, cases[i][0], root, &error);
        g_assert_no_error(error);
        for (guint j = 0; j < events->len; j++) {
            describe(text, &g_array_index(events, Event, j));
        }
        g_assert_cmpstr(text->str, ==, cases[i][1]);
    }
}

static void events_are_encoded_as_perf_does(void)
{
    static const char *const cases[][2] = {
        {"cpu-cycles", "cycles 0:0"},
        {"cs, faults", "context-switches 1:3, page-faults 1:2"},
        {"branch-instructions,branch-misses", "branches 0:4, branch-misses 0:5"},
        {"dTLB-load-misses", "dTLB-load-misses 3:10003"},
        {"l1d-write,LLC-misses", "L1-dcache-stores 3:100, LLC-load-misses 3:10002"},
        {"branch-loads", "branch-loads 3:5"},
        {"r81D0,r0x11", "r81d0 4:81d0, r11 4:11"},
        {"cycles:uP", "cycles:u 0:0 precise=4"},
        {"cycles:ppk", "cycles:k 0:0 precise=2"},
        {"cycles:hku", "cycles 0:0"},
        {"cycles/period=1000/u", "cycles:u 0:0 period=1000"},
        {"faults/freq=7,call-graph=no/:k", "page-faults:k 1:2 freq=7 flat=1"},
        {"cpu/event=0x1c0,umask=2,inv/", "cpu/event=0x1c0,umask=2,inv/ 4:1008002c0"},
        {"cpu/mem-loads,ldlat=30,period=5/up",
         "cpu/mem-loads,ldlat=30/u 4:1cd:1e precise=1 period=5"},
        {"cpu/config=0x3c,config1=1/", "cpu/config=0x3c,config1=1/ 4:3c:1"},
        {"msr/smi/,smi", "msr/smi/ 9:4, smi 9:4"},
        {"{cycles,cpu/event=1,umask=1/}:u,cs",
         "cycles:u 0:0 + cpu/event=1,umask=1/u 4:101, context-switches 1:3"},
        {"cpu_core/event=1/", "cpu_core/event=1/"},
        {"uprobe:/a/b=c/d:Map<int, char>::at/period=5,call-graph=no/,cs",
         "uprobe:/a/b=c/d:Map<int, char>::at period=5 flat=1, context-switches 1:3"},
        {"uretprobe:./a:net/http.(*Server).Serve,kprobe:vfs_read/period=2/",
         "uretprobe:./a:net/http.(*Server).Serve, kprobe:vfs_read period=2"},
        {"{uprobe:a:main::{{closure}},uprobe:a:operator<}:u",
         "uprobe:a:main::{{closure}} + uprobe:a:operator<"},
    };
    g_autoptr(Scratch) root = plain_machine();

    assert_parses(root, cases, G_N_ELEMENTS(cases));
}

static void hybrid_cpus_get_an_encoding_for_each_kind_of_core(void)
{
    static const char *const cases[][2] = {
        {"instructions", "instructions 0:a00000001@4 0:400000001@0"},
        {"LLC-loads", "LLC-loads 3:a00000002@4 3:400000002@0"},
        {"r3c", "r3c 10:3c@4 4:3c@0"},
        {"retiring", "retiring 10:c2@4 4:80@0"},
        {"cpu_atom/retiring/", "cpu_atom/retiring/ 10:c2@4"},
        {"cpu-clock", "cpu-clock 1:0"},
    };
    g_autoptr(Scratch) root = hybrid_machine();

    assert_parses(root, cases, G_N_ELEMENTS(cases));
}

static void add_pmu(const Scratch *root, const char *pmu, int type, const char *scale,
                    const char *unit)
{
    ShortText number = short_printf("%d", type);
    const char *const files[][2] = {
        {"type", number.text},       {"cpumask", "0,28"},           {"format/event", "config:0-7"},
        {"events/reads", "event=4"}, {"events/reads.scale", scale}, {"events/reads.unit", unit},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(pmu, files[i][0], NULL);
        if (files[i][1] != NULL) {
            scratch_write(root, path, files[i][1]);
        }
    }
}

static Event parse_one(const Scratch *root, const char *text)
{
    g_autoptr(GArray) events = events_new();
    g_autoptr(GError) error = NULL;

    events_parse(events, text, root, &error);
    g_assert_no_error(error);
    return g_array_index(events, Event, 0);
}

static void a_pmu_name_stands_for_all_its_instances(void)
{
    g_autoptr(Scratch) root = plain_machine();

    for (int i = 0; i < 120; i++) {
        add_pmu(root, short_printf("uncore_cha_%d", i).text, 20 + i, NULL, NULL);
    }
    g_assert_cmpuint(parse_one(root, "reads").encoding_count, ==, 120);
    add_pmu(root, "uncore_cha_free_running_0", 200, NULL, NULL);
    g_assert_cmpuint(parse_one(root, "uncore_cha/reads/").encoding_count, ==, 120);
    g_assert_cmpuint(parse_one(root, "cha/event=4/").encoding_count, ==, 120);
    g_assert_cmpuint(parse_one(root, "uncore_cha_1/reads/").encoding_count, ==, 1);

    g_autoptr(GArray) events = events_new();
    g_autoptr(GError) error = NULL;
    add_pmu(root, "uncore_cha_120", 201, "64", "bytes");
    g_assert_false(events_parse(events, "cha/reads/", root, &error));
    g_assert_nonnull(strstr(error->message, "unlike units"));
}

static void a_scaled_count_never_has_the_unit_of_a_raw_one(void)
{
    static const struct {
        const char *scale;
        const char *unit;
        const char *kept_unit;
        double kept_scale;
    } cases[] = {
        {"6.103515625e-5", "MiB", "bytes", 64}, {"2.5e-10", "Joules", "micro-Joules", 2.5e-4},
        {"4", NULL, "scaled-count", 4},         {"0.5", "count", "micro-scaled-count", 5e5},
        {NULL, "packets", "packets", 1},        {"1", NULL, "count", 0},
        {"nonsense", "MiB", "count", 0},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) root = scratch_new();
        add_pmu(root, "meter", 20, cases[i].scale, cases[i].unit);
        Event event = parse_one(root, "meter/reads/");
        g_assert_cmpstr(event_unit(&event), ==, cases[i].kept_unit);
        g_assert_cmpfloat_with_epsilon(event.encodings[0].scale, cases[i].kept_scale, 1e-9);
    }
}

// libpfm4 is told to take this for a Skylake.
static void vendor_names_are_encoded(void)
{
    static const char *const cases[][2] = {
        {"MEM_INST_RETIRED.ALL_LOADS:u", "mem_inst_retired.all_loads:u 4:81d0"},
    };
    g_autoptr(Scratch) root = plain_machine();

#ifdef __x86_64__
    assert_parses(root, cases, G_N_ELEMENTS(cases));
#else
    g_test_skip("libpfm4 knows Intel's events only on x86");
#endif
}

static void errors_point_at_the_wrong_part(void)
{
    static const char *const cases[][2] = {
        {"cycles,cache-mises", "unknown event 'cache-mises'; did you mean 'cache-misses'?"},
        {"CS", "unknown event 'CS'"},
        {"cycles:uxk", "bad modifier at 'xk'"},
        {"cycles:pppp", "bad modifier at 'p'"},
        {"cycles,,cs", "an event's name is missing"},
        {"cs,{cycles,faults", "the group at '{cycles,faults' is not closed"},
        {"cycles},cs", "unexpected '}' at '},cs'"},
        {"cpu/event=1", "the '/' after 'cpu' is not closed"},
        {"cpu/evnet=1/", "the PMU cpu has no term or event 'evnet'; did you mean 'event'?"},
        {"cpu/umask=0x100/", "'umask=0x100' does not fit its field"},
        {"cpu/umask=ff/", "'ff' in 'umask=ff' is not a number"},
        {"mrs/smi/", "unknown PMU 'mrs'; did you mean 'msr'?"},
        {"cycles/perod=1/", "unknown term 'perod=1'"},
        {"cycles/period=0/", "'0' is not a whole number"},
        {"cycles/period=1,freq=1/", "exclude each other"},
        {"uprobe:/bin/sh", "needs a file and a function"},
        {"kprobe:", "names no kernel function"},
        {"uprobe:a:f/perod=1/", "unknown term 'perod=1'"},
        {"cycles/filter=a == \"/\"/", "cycles cannot be filtered"},
        {"cycles/weight=/", "is not a field's name"},
        {"cycles/call-graph=lbr/", "'call-graph=lbr' can only be"},
    };
    g_autoptr(Scratch) root = plain_machine();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) events = events_new();
        g_autoptr(GError) error = NULL;
        g_assert_false(events_parse(events, cases[i][0], root, &error));
        g_assert_true(error_is(error, ERROR_USAGE));
        if (strstr(error->message, cases[i][1]) == NULL) {
            g_test_fail_printf("%s: %s", cases[i][0], error->message);
        }
    }
}

static void stored_events_are_selected_by_any_spelling(void)
{
    g_auto(GStrv) names = events_stored_names("cs:u,{cpu-cycles,ipc},far/a=1,b=2/,L1-*");

    g_assert_cmpstrv(names, ((const char *[]){"context-switches:u", "cycles", "ipc", "far/a=1,b=2/",
                                              "L1-*", NULL}));
}

static void fields_are_read_within_the_payload(void)
{
    static const uint8_t raw[] = {0, 0xfe, 0xff, 0xff, 0xff};
    uint64_t value = 0;

    g_assert_true(field_read((TracepointField){1, 4, true}, raw, sizeof raw, &value));
    g_assert_cmpint((int64_t)value, ==, -2);
    g_assert_true(field_read((TracepointField){1, 2, false}, raw, sizeof raw, &value));
    g_assert_cmpuint(value, ==, 0xfffe);
    g_assert_false(field_read((TracepointField){2, 4, false}, raw, sizeof raw, &value));
    g_assert_false(field_read((TracepointField){0, 1, false}, NULL, 0, &value));
}

int main(int argc, char **argv)
{
    g_setenv("LIBPFM_FORCE_PMU", "skl", true);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/events/encoded-as-perf-does", events_are_encoded_as_perf_does);
    g_test_add_func("/events/hybrid", hybrid_cpus_get_an_encoding_for_each_kind_of_core);
    g_test_add_func("/events/pmu-instances", a_pmu_name_stands_for_all_its_instances);
    g_test_add_func("/events/scales", a_scaled_count_never_has_the_unit_of_a_raw_one);
    g_test_add_func("/events/vendor-names", vendor_names_are_encoded);
    g_test_add_func("/events/errors-point", errors_point_at_the_wrong_part);
    g_test_add_func("/events/stored-names", stored_events_are_selected_by_any_spelling);
    g_test_add_func("/events/fields", fields_are_read_within_the_payload);
    return g_test_run();
}
