/* The columns that UTF-8 text takes on a terminal. */
#ifndef GPUANALYZE_TEXT_WIDTH_H
#define GPUANALYZE_TEXT_WIDTH_H

#include <stddef.h>

int text_width(const char *text);
int bytes_width(const char *text, size_t size);

/* `text` if it fits in `width` columns; otherwise its start and "...". The caller frees it. */
char *cut_text(const char *text, int width);

#endif
