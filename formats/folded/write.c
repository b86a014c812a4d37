#include "formats/folded/write.h"

#include "base/text.h"
#include "query/reply/path_buffer.h"
#include "query/reply/tree_walk.h"
#include "query/reply/wording.h"

// What the frame adds to a line: ";name", or nothing for a key whose value is unknown.
static char *fold_frame(const Pfleet__Frame *frame, const FoldedStyle *style)
{
    g_autofree char *name = frame_name(frame);
    g_autofree char *safe = g_strdelimit(text_printable(name), ";", ':');
    const char *letter = style->mark_frames ? kind_letter(frame->kind) : NULL;

    if (safe[0] == '\0') {
        return g_strdup("");
    }
    // An imported name may have its mark already.
    return letter != NULL && !g_str_has_suffix(safe, short_printf("_[%s]", letter).text)
               ? g_strdup_printf(";%s_[%s]", safe, letter)
               : g_strconcat(";", safe, NULL);
}

static void write_line(FILE *file, const GString *stack, Sum weight)
{
    fputs_unlocked(stack->len > 0 ? stack->str + 1 : UNKNOWN_NAME, file);
    putc_unlocked(' ', file);
    fputs_unlocked(sum_format(weight).text, file);
    putc_unlocked('\n', file);
}

void render_folded(FILE *file, const Pfleet__Tree *tree, const FoldedStyle *style)
{
    g_auto(GStrv) frames = g_new0(char *, tree->n_frames + 1);
    g_autoptr(TreeWalk) walk = tree_walk_new(tree, 0, 0);
    g_auto(PathBuffer) stack = path_buffer_start();

    for (size_t i = 0; i < tree->n_frames; i++) {
        frames[i] = fold_frame(tree->frames[i], style);
    }
    for (Branch branch; !ferror(file) && tree_walk_next(walk, &branch);) {
        Sum weight = style->samples ? branch.self_samples : branch.self_weight;

        path_buffer_enter(&stack, branch.depth);
        g_string_append(stack.text, frames[branch.frame_index]);
        if (weight > 0) {
            write_line(file, stack.text, weight);
        }
    }
}
