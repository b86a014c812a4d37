#include "cli/text/annotation.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/text/header.h"
#include "cli/text/table.h"
#include "formats/json/json.h"
#include "query/reply/figures.h"

// Percentages of the function.
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

static double share(const Annotation *annotation, SampleSum total)
{
    return percent_of(total.weight, annotation->total.weight);
}

static void print_summary(Printer *printer, const Annotation *annotation)
{
    g_autoptr(Table) table = table_new(printer, TABLE_RULED);

    table_add_column(table, (Column){NULL, "Percent", COLUMN_HEAT});
    table_add_column(table, (Column){NULL, "Samples", COLUMN_NUMBER});
    table_add_column(table, (Column){NULL, "Source:Line", COLUMN_WORD});
    table_add_column(table, (Column){NULL, "Source", COLUMN_NAME});
    for (size_t i = 0; i < annotation->lines->len; i++) {
        const SourceLine *line = annotation->lines->pdata[i];
        if (i == 0 || share(annotation, line->total) >= WARM_PERCENT) {
            table_add_percent(table, share(annotation, line->total));
            table_add_count(table, line->total.samples);
            table_add_word(table, line->srcline);
            table_add_word(table, line->text ?: "");
        }
    }
    if (!table_is_empty(table)) {
        table_print(table);
        fputc('\n', printer->file);
    }
}

G_GNUC_PRINTF(3, 4)
static void print_line(const Printer *printer, TextStyle text_style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *printable = text_printable(g_strchomp(text));
    printer_write(printer, text_style, printable);
    fputc('\n', printer->file);
}

static void print_source(const Printer *printer, const Annotation *annotation,
                         const SourceLine *line)
{
    bool is_hot = share(annotation, line->total) >= HOT_PERCENT;

    print_line(printer, is_hot ? TEXT_BOLD : TEXT_FAINT, "%-8s : %s  %s", is_hot ? ">>" : "",
               line->srcline, line->text ?: "");
}

static void print_instruction(const Printer *printer, const Annotation *annotation,
                              const Instruction *instruction)
{
    double percent = share(annotation, instruction->total);
    TextStyle warm_style = percent >= WARM_PERCENT ? TEXT_GREEN : TEXT_PLAIN;

    print_line(printer, percent >= HOT_PERCENT ? TEXT_RED : warm_style, "%8s :   %8" PRIx64 ":  %s",
               instruction->total.samples > 0 ? decimal_format(percent, 2).text : "",
               instruction->address, instruction->text);
}

static void print_listing(const Printer *printer, const Annotation *annotation)
{
    const SourceLine *shown = NULL;

    for (size_t i = 0; i < annotation->instructions->len; i++) {
        const Instruction *instruction = &g_array_index(annotation->instructions, Instruction, i);
        if (instruction->starts_range) {
            print_line(printer, TEXT_PLAIN, "---------+%s",
                       "---------------------------------------");
            shown = NULL;
        }
        if (instruction->line != NULL && instruction->line != shown) {
            print_source(printer, annotation, instruction->line);
        }
        shown = instruction->line;
        print_instruction(printer, annotation, instruction);
    }
}

static json_t *json_total(const Annotation *annotation, SampleSum total)
{
    json_t *object = json_object();

    json_put(object, "percent", json_percent(share(annotation, total)));
    json_put(object, "samples", json_sum(total.samples));
    json_put(object, "period", json_sum(total.weight));
    return object;
}

static json_t *json_lines(const Annotation *annotation)
{
    json_t *array = json_array();

    for (size_t i = 0; i < annotation->lines->len; i++) {
        const SourceLine *line = annotation->lines->pdata[i];
        json_t *object = json_total(annotation, line->total);
        json_put(object, "srcline", json_name(line->srcline));
        json_put(object, "path", json_name(line->path ?: ""));
        json_put(object, "text", json_name(line->text ?: ""));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *json_instructions(const Annotation *annotation)
{
    json_t *array = json_array();

    for (size_t i = 0; i < annotation->instructions->len; i++) {
        const Instruction *instruction = &g_array_index(annotation->instructions, Instruction, i);
        json_t *object = json_total(annotation, instruction->total);
        json_put(object, "address",
                 json_name(short_printf("0x%" PRIx64, instruction->address).text));
        json_put(object, "text", json_name(instruction->text));
        json_put(object, "srcline",
                 json_name(instruction->line != NULL ? instruction->line->srcline : ""));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *json_annotation(const FunctionSamples *function, const LocalBinary *binary,
                               const Annotation *annotation)
{
    json_t *object = json_object();

    json_put(object, "event", json_name(function->profile->event));
    json_put(object, "unit", json_name(function->profile->unit));
    json_put(object, "dso", json_name(function->dso));
    json_put(object, "sym", json_name(function->sym));
    json_put(object, "build_id", json_name(binary->file->build_id));
    json_put(object, "binary", json_name(binary->path));
    json_put(object, "samples", json_sum(annotation->total.samples));
    json_put(object, "period", json_sum(annotation->total.weight));
    json_put(object, "other_samples",
             json_sum(function->total.samples - annotation->total.samples));
    json_put(object, "lines", json_lines(annotation));
    json_put(object, "instructions", json_instructions(annotation));
    return object;
}

void render_annotation(Printer *printer, const FunctionSamples *function, const LocalBinary *binary,
                       const Annotation *annotation)
{
    if (printer->format == FORMAT_JSON) {
        json_print_result(printer->file, &function->result, "annotation",
                          json_annotation(function, binary, annotation));
        return;
    }
    header_print_source(printer, &function->result);
    header_print_hosts(printer, &function->result, NULL);
    printer_comment(printer, "Samples: %s of event '%s' in %s",
                    sum_format_grouped(annotation->total.samples).text, function->profile->event,
                    function->sym);
    printer_comment(printer, "Binary: %s, build %s", binary->path, binary->file->build_id);
    printer_blank_comment(printer);
    print_summary(printer, annotation);
    print_line(printer, TEXT_PLAIN, " Percent | Source code & Disassembly of %s", function->dso);
    print_listing(printer, annotation);
}
