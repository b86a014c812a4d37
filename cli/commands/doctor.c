#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/client/source_options.h"
#include "cli/commands/commands.h"
#include "cli/local/doctor_checks.h"
#include "cli/terminal/output.h"
#include "formats/json/json.h"
#include "transport/address.h"

typedef struct {
    SourceOptions source;
    OutputFormat format;
} Doctor;

enum {
    OPTION_KEY = OPTION_LONG_ONLY,
    OPTION_SERVER,
    OPTION_JSON,
};

static const Usage usage = {
    .name = "pfleet doctor",
    .about = "Show what this machine allows, and how to fix what it does not.\v"
             "It exits 1 if pfleet cannot profile at all, or cannot reach the aggregator.\n"
             "\n"
             "Examples:\n"
             "  pfleet doctor\n"
             "  sudo pfleet doctor --key /etc/pfleet/agent.key",
};

static const struct argp_option flags[] = {
    {"key", OPTION_KEY, "FILE", 0,
     "Also try this key (default: $PFLEET_KEY, ~/.config/pfleet/key)"},
    {"server", OPTION_SERVER, "HOST:PORT,...", 0, "Use these addresses instead of the key file's"},
    {"json", OPTION_JSON, NULL, 0, "Print JSON"},
    {0},
};

static const char *const status_names[] = {"ok", "limited", "failed"};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Doctor *doctor = target;

    switch (key) {
    case OPTION_JSON:
        doctor->format = FORMAT_JSON;
        return true;
    case OPTION_KEY:
        doctor->source.key = value;
        return true;
    default:
        return address_flag_add(&doctor->source.server, value, error);
    }
}

static void print_check(const Printer *printer, const DoctorCheck *check)
{
    static const TextStyle inks[] = {TEXT_GREEN, TEXT_BOLD, TEXT_RED};
    g_autofree char *finding = text_printable(check->finding);

    printer_write(printer, inks[check->status],
                  short_printf("%-8s", status_names[check->status]).text);
    fprintf(printer->file, " %-14s %s\n", check->name, finding);
    if (check->remedy != NULL) {
        fprintf(printer->file, "%23s hint: %s\n", "", check->remedy);
    }
}

static void print_json(const Printer *printer, const GArray *checks)
{
    json_t *object = json_local_members("this machine", clock_wall_ns());
    json_t *list = json_array();

    for (guint i = 0; i < checks->len; i++) {
        const DoctorCheck *check = &g_array_index(checks, DoctorCheck, i);
        json_array_append_new(list, json_pack("{ss ss so ss?}", "check", check->name, "status",
                                              status_names[check->status], "finding",
                                              json_name(check->finding), "remedy", check->remedy));
    }
    json_put(object, "checks", list);
    json_print(printer->file, object);
}

bool command_doctor(int argc, char **argv, int *status, GError **error)
{
    Doctor doctor = {0};
    OptionGroup groups[] = {{"Checking:", flags, set_option, &doctor}, {0}};

    if (!options_parse(&usage, groups, argc, argv, NULL, error)) {
        return false;
    }
    g_autofree char *key_path = source_key_path(&doctor.source);
    g_autoptr(GArray) checks = doctor_checks_run(key_path, doctor.source.server);
    Printer printer = output_open(doctor.format);

    for (guint i = 0; i < checks->len; i++) {
        const DoctorCheck *check = &g_array_index(checks, DoctorCheck, i);
        *status |= check->status == CHECK_FAILED;
        if (doctor.format == FORMAT_TEXT) {
            print_check(&printer, check);
        }
    }
    if (doctor.format == FORMAT_JSON) {
        print_json(&printer, checks);
    }
    return output_close(&printer, error);
}
