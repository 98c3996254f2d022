/* What the files of the HTML back end share. */
#ifndef GPUANALYZE_MARKUP_H
#define GPUANALYZE_MARKUP_H

#include <stdio.h>

#include "analyzer/views/chart.h"

/* The build turns style.css and the .js files into strings. A page allows no script but that with
 * this SHA-256. */
extern const char page_style[], page_script[];
extern const uint8_t page_script_hash[32];

/* The style's class for each ink. */
extern const char *const ink_classes[INK_COUNT];

/* The only way to write to a page. `format` is markup. Every %s is text: it is escaped, for an
 * element or a quoted attribute alike. The other conversions are %d, %.Nf and %%. */
void html(FILE *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* As inline SVG. */
void write_chart(FILE *page, const struct chart *chart);

/* As data for the script. */
void write_explorer(FILE *page, const struct chart *chart);
void write_base64(FILE *page, const uint8_t *bytes, size_t size);

#endif
