/* Writing to stdout in columns: what text.c and text_table.c draw with. */
#ifndef GPUANALYZE_SCREEN_H
#define GPUANALYZE_SCREEN_H

#include "analyzer/output/kernel_labels.h"
#include "analyzer/output/text_width.h"

enum { INDENT = 2 };

struct screen {
    int width, column;
    bool has_edge; /* a terminal. Elsewhere prose is wrapped at `width`, and nothing is cut */
    bool has_lines, wants_blank_line;
    int name_width; /* that a kernel's label should keep to */
    struct kernel_labels labels;
};

bool is_utf8(void);

/* Each writes from `start` on, or from where the line has got to if that is further. Outside a
 * UTF-8 locale, each character beyond ASCII shows as one question mark. */
void put(struct screen *screen, int start, const char *text);
void put_bytes(struct screen *screen, int start, const char *text, size_t size);

/* Breaks lines between words, but not between a figure and its unit. A word that is too wide starts
 * further left, and stays whole, so that a file and line can be copied. */
void put_wrapped(struct screen *screen, int start, const char *text);

/* The columns that put_wrapped needs for it at least. */
int widest_word(const char *text);

void end_line(struct screen *screen);

/* text_table.c */
void print_table(struct screen *screen, const struct table *table);

#endif
