/* Lays printable text out on stdout, within the screen's width. */
#ifndef GPUANALYZE_SCREEN_H
#define GPUANALYZE_SCREEN_H

#include <stdbool.h>
#include <stddef.h>

#include "analyzer/summary/classes.h"

enum { SCREEN_COLUMNS = 100 };

/* Columns that the text takes on a terminal. */
int text_width(const char *text);

/* Prints text padded or cut to `width` columns. The last cell of a line is not padded. */
void print_cell(const char *text, int width);
void print_last_cell(const char *text, int width);

/* Prints a wrapped paragraph. Its first line starts with `lead`; the others are indented as far. */
void print_paragraph(const char *lead, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A blank line and then each note, if there are any. */
void print_notes(const note_list *notes);

extern const enum cost_class class_display_order[CLASS_COUNT];

/* The start of a line: the class, its time and its share of `wall_ns`, and a bar. Returns the
 * columns that pad the bar to its full length. */
int print_class_bar(enum cost_class class, double ns, double wall_ns);

/* " · ", or " | " outside a UTF-8 locale. */
const char *separator(void);

#endif
