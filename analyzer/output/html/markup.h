/* What the files of the HTML back end share. */
#ifndef GPUANALYZE_MARKUP_H
#define GPUANALYZE_MARKUP_H

#include <stdio.h>

#include "analyzer/views/chart.h"

/* style.css, which the build turns into a string, and its class for each ink. */
extern const char page_style[];
extern const char *const ink_classes[INK_COUNT];

/* The only way to write to a page. `format` is markup. Every %s is text: it is escaped, for an
 * element or a quoted attribute alike. The other conversions are %d, %.Nf and %%. */
void html(FILE *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* As inline SVG. */
void write_chart(FILE *page, const struct chart *chart);

#endif
