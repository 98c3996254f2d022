#include "analyzer/output/kernel_labels.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/output/text_width.h"
#include "analyzer/run/kernel_kinds.h"

struct kernel {
    const char *name;
    char *label;
    uint32_t number;
};

static void gather_names(const struct view *view, enum medium medium, struct interner *names)
{
    if (!(view->media & medium))
        return;
    FOR_EACH (part, view->parts)
        gather_names(*part, medium, names);
    const struct table *table = view->table;
    size_t shown = !table ? 0 : medium == ON_PAGE ? table->page_rows : table->screen_rows;
    for (size_t row = 0; row < shown && row < table->rows.count; row++) {
        for (size_t i = 0; i < table->column_count; i++) {
            const struct cell *cell = &table->rows.items[row].cells[i];
            if (cell->is_symbol)
                intern_string(names, cell->text);
        }
    }
}

static int by_label_then_name(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    int order = strcmp(a->label, b->label);
    return order ? order : strcmp(a->name, b->name);
}

/* How far two names agree, if their labels are the same; otherwise -1. */
static int64_t agreement(const struct kernel *a, const struct kernel *b)
{
    if (strcmp(a->label, b->label) != 0)
        return -1;
    int64_t same = 0;
    while (a->name[same] && a->name[same] == b->name[same])
        same++;
    return same;
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

/* The start of a label, and the word of the name that lies at `offset`, or else the next or the
 * last one. The caller frees it. */
static char *telling_label(const struct kernel *kernel, size_t offset, int head_width)
{
    enum { LONGEST_LEAD = 8, LONGEST_TAIL = 24 };
    const char *name = kernel->name;
    while (name[offset] && !is_in_word(name[offset]))
        offset++;
    while (offset && !is_in_word(name[offset]))
        offset--;
    size_t start = offset, end = offset;
    while (start && ((offset - start < LONGEST_LEAD && is_in_word(name[start - 1]) &&
                      name[start - 1] != '_') ||
                     (name[start] & 0xc0) == 0x80))
        start--;
    while ((name[end] & 0xc0) == 0x80 || (end - offset < LONGEST_TAIL && is_in_word(name[end])))
        end++;
    int length = (int)min_i64((int64_t)strcspn(kernel->label, "<."), head_width);
    while (length && (kernel->label[length] & 0xc0) == 0x80)
        length--;
    return format_string("%.*s...%.*s", length, kernel->label, (int)(end - start), name + start);
}

/* Numbers those that are still alike, such as two whose names differ in the same word from a third.
 * Takes `label`. */
static char *unique_label(struct interner *taken, char *label)
{
    AUTO_FREE char *plain = label;
    label = format_string("%s", plain);
    for (size_t count = taken->entries.count, number = count + 1;
         intern(taken, label, strlen(label)) < count; number++) {
        free(label);
        label = format_string("%s #%zu", plain, number);
    }
    return label;
}

struct kernel_labels kernel_labels_of(const struct view *view, enum medium medium, int width,
                                      bool cuts)
{
    struct kernel_labels result = {0};
    gather_names(view, medium, &result.names);
    int most_width = cuts ? width : INT32_MAX / 2;
    AUTO_FREE ARRAY(struct kernel) kernels = {0};
    for (uint32_t i = 0; i < result.names.entries.count; i++) {
        const char *name = interner_key(&result.names, i);
        struct short_name label = kernel_label(name, (size_t)width);
        if (text_width(label.text) > most_width)
            label.text[strcspn(label.text, "<")] = '\0';
        APPEND(kernels) = (struct kernel){name, cut_text(label.text, most_width), i};
    }
    SORT(kernels, by_label_then_name);
    EXTEND(result.labels, kernels.count);
    AUTO(interner_destroy) struct interner taken = {0};
    FOR_EACH (kernel, kernels) {
        int64_t offset = max_i64(kernel > kernels.items ? agreement(kernel, kernel - 1) : -1,
                                 kernel < &LAST(kernels) ? agreement(kernel, kernel + 1) : -1);
        AUTO_FREE char *telling =
            offset < 0 ? NULL : telling_label(kernel, (size_t)offset, most_width / 5 * 2);
        result.labels.items[kernel->number] =
            unique_label(&taken, cut_text(telling ? telling : kernel->label, most_width));
    }
    FOR_EACH (kernel, kernels)
        free(kernel->label);
    return result;
}

void kernel_labels_destroy(struct kernel_labels *labels)
{
    interner_destroy(&labels->names);
    strings_destroy(&labels->labels);
}

char *labelled_text(const struct kernel_labels *labels, const struct cell *cell)
{
    if (!cell->is_symbol)
        return format_string("%s", cell->text);
    uint32_t number = interner_find(&labels->names, cell->text, strlen(cell->text));
    return format_string("%s%s%s", labels->labels.items[number], cell->after ? " " : "",
                         cell->after ? cell->after : "");
}
