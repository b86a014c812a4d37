#include "tests/bench/load/code.h"

#include <inttypes.h>

#include "base/string_table.h"

enum {
    WORDS = 2048,
    SITES_MIN = 17,
    SITES_MAX = 256,
    INSTRUCTION_SIZE = 4, // on average
    SITES_PER_LINE = 3,
};

// Writes the functions of one binary. Its names are fitted to those of LLVM, clang and Node.js:
// about 60 bytes long, and 14 to 16 once 2,000 of them are compressed together.
typedef struct {
    Arena *arena;
    Dice dice;
    const char *space; // the C++ namespace; NULL for C
    StringTable *names;
    GString *name;
    uint32_t address;
} Author;

// One of a vocabulary of made-up words, of which some are far commoner than others.
static void append_word(GString *text, Dice *dice, bool is_capital)
{
    static const char *const onsets[] = {"b", "c", "d", "f", "g", "h",  "l",  "m",  "n",  "p",
                                         "r", "s", "t", "v", "w", "ch", "st", "tr", "pr", "cl"};
    static const char *const rhymes[] = {"a",  "e",  "i",  "o",  "u",  "er", "an", "et",
                                         "in", "or", "al", "ex", "ea", "ou", "ic", "ent"};
    Dice word = {dice_skewed(dice, WORDS, 4)};
    size_t start = text->len;

    for (uint32_t left = 1 + dice_below(&word, 3); left > 0; left--) {
        g_string_append(text, onsets[dice_below(&word, G_N_ELEMENTS(onsets))]);
        g_string_append(text, rhymes[dice_below(&word, G_N_ELEMENTS(rhymes))]);
    }
    if (is_capital) {
        text->str[start] = g_ascii_toupper(text->str[start]);
    }
}

// `separator` is NULL for CamelCase.
static void append_words(GString *text, Dice *dice, uint32_t count, const char *separator)
{
    for (uint32_t i = 0; i < count; i++) {
        g_string_append(text, i > 0 && separator != NULL ? separator : "");
        append_word(text, dice, separator == NULL);
    }
}

static void append_class(GString *text, const char *space, Dice dice)
{
    Dice module = {dice_below(&dice, 32)};

    g_string_append(g_string_append(text, space), "::");
    append_word(text, &module, false);
    g_string_append(text, "::");
    append_words(text, &dice, 2, NULL);
}

static void append_template_arguments(Author *author)
{
    static const char *const wrappers[] = {"<std::vector<", "<std::unique_ptr<",
                                           "<std::pair<unsigned long, ", "<std::shared_ptr<"};

    g_string_append(author->name, wrappers[dice_below(&author->dice, G_N_ELEMENTS(wrappers))]);
    append_class(author->name, author->space, (Dice){dice_skewed(&author->dice, 500, 2)});
    g_string_append(author->name, "> >");
}

static void sketch_name(Author *author, Dice file)
{
    GString *name = g_string_truncate(author->name, 0);

    if (author->space == NULL) {
        append_word(name, &file, false);
        g_string_append_c(name, '_');
        append_words(name, &author->dice, 1 + dice_below(&author->dice, 3), "_");
        return;
    }
    append_class(name, author->space, file);
    if (dice_below(&author->dice, 4) == 0) {
        append_template_arguments(author);
    }
    g_string_append(name, "::");
    append_words(name, &author->dice, 2 + dice_below(&author->dice, 2), NULL);
}

static void name_function(Author *author, Dice file, Function *function)
{
    uint32_t taken = string_table_count(author->names);

    do {
        sketch_name(author, file);
    } while (string_table_intern(author->names, author->name->str) < taken);
    function->name = arena_strdup(author->arena, author->name->str);
    function->name_length = author->name->len;
}

static void write_file(Author *author, uint8_t binary, Function *functions)
{
    Dice file = {dice_roll(&author->dice)};
    uint32_t line = 20;

    append_words(g_string_truncate(author->name, 0), &author->dice, 2, "_");
    const char *file_name =
        arena_printf(author->arena, "%s.%s", author->name->str, author->space != NULL ? "cc" : "c");
    for (Function *function = functions; function < functions + FUNCTIONS_PER_FILE; function++) {
        *function = (Function){.file = file_name, .address = author->address, .line = line};
        function->binary = binary;
        function->site_count = SITES_MIN + dice_below(&author->dice, SITES_MAX - SITES_MIN + 1);
        name_function(author, file, function);
        line += function->site_count / SITES_PER_LINE + 10;
        author->address += (function->site_count * INSTRUCTION_SIZE + 15) / 16 * 16;
        author->address += 16 * dice_below(&author->dice, 256); // code that is never sampled
    }
}

typedef struct {
    const char *name;
    const char *space;
    uint32_t function_count;
} BinaryPlan;

// Returns the function after the binary's last.
static Function *write_binary(Arena *arena, Dice dice, Code *code, uint8_t binary, BinaryPlan plan,
                              Function *functions)
{
    g_autoptr(StringTable) names = string_table_new();
    g_autoptr(GString) name = g_string_new(NULL);
    Author author = {arena, dice_for(dice, binary), plan.space, names, name, 0x28000};

    while (name->len < 40) {
        g_string_append_printf(name, "%08" PRIx32, (uint32_t)dice_roll(&author.dice));
    }
    code->binaries[binary] = (Binary){plan.name, arena_strdup(arena, name->str)};
    for (uint32_t i = 0; i < plan.function_count; i += FUNCTIONS_PER_FILE) {
        write_file(&author, binary, functions + i);
    }
    return functions + plan.function_count;
}

static void rename_function(Function *function, const char *name)
{
    function->name = name;
    function->name_length = strlen(name);
}

Code *code_new_shared(Arena *arena, Dice dice)
{
    static const BinaryPlan plans[BINARIES - PROGRAMS] = {
        {"libc.so.6", NULL, 600},
        {"libstdc++.so.6", "std", 900},
        {"libprotobuf.so.32", "google::protobuf", 1500},
        {"libgrpc.so.29", "grpc_core", 2000},
        {"libevent-2.1.so.7", NULL, 500},
        {"[kernel.kallsyms]", NULL, KERNEL_FUNCTIONS},
    };
    Code *code = memset(arena_alloc(arena, sizeof(Code)), 0, sizeof(Code));
    Function *next = code->functions;

    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++) {
        next = write_binary(arena, dice, code, PROGRAMS + i, plans[i], next);
    }
    g_assert(next == code->functions + SHARED_FUNCTIONS);
    rename_function(&code->functions[FUNCTION_START_THREAD], "start_thread");
    rename_function(&code->functions[FUNCTION_DISPATCH], FUNCTION_DISPATCH_NAME);
    return code;
}

Code *code_new_service(Arena *arena, Dice dice, const Code *shared, const char *service)
{
    static const char *const roles[PROGRAMS] = {"api", "worker", "cache", "proxy"};
    Code *code = memcpy(arena_alloc(arena, sizeof(Code)), shared, sizeof(Code));
    Function *next = code->functions + SHARED_FUNCTIONS;

    for (uint32_t i = 0; i < PROGRAMS; i++) {
        BinaryPlan plan = {arena_printf(arena, "%s-%s", service, roles[i]),
                           arena_printf(arena, "%s_%s", service, roles[i]), PROGRAM_FUNCTIONS};
        next = write_binary(arena, dice, code, i, plan, next);
    }
    return code;
}

Site function_draw_site(const Function *function, Dice *dice)
{
    enum {
        PRIME = 257 // above any count of sites, so its multiples visit them all
    };
    uint32_t heat = dice_skewed(dice, function->site_count, 3);
    uint32_t index = (heat * PRIME + function->line) % function->site_count;
    uint32_t address = function->address + index * INSTRUCTION_SIZE;
    Dice instruction = {address};

    address += dice_below(&instruction, INSTRUCTION_SIZE);
    return (Site){address, function->line + index / SITES_PER_LINE + dice_below(&instruction, 4)};
}
