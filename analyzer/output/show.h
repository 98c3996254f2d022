/* Draws any view: as text on stdout, or as a self-contained HTML page. */
#ifndef GPUANALYZE_SHOW_H
#define GPUANALYZE_SHOW_H

#include "analyzer/views/view.h"

/* The width of stdout; 0 if it is no terminal. */
int terminal_columns(void);

/* With 0 columns it wraps prose at 100, and cuts nothing. */
void print_view(const struct view *view, int columns);

/* The file appears whole, or not at all and with a message. Its policy lets it load nothing, and
 * run only its own script. Its size has a bound, whatever the trace: each text is cut, and each
 * list ends at MOST_PAGE_ROWS. */
bool write_page(const struct view *view, const char *path);

/* Whether a page may go there: it replaces only an empty file or another page, and so never an
 * input. False, with a message, if not. */
bool page_path_is_free(const char *path);

/* Writes the page that the view's options ask for, prints it if `prints`, and destroys it. False,
 * with a message and nothing printed, if the page could not be written. */
static inline bool show_view(struct view *view, bool prints)
{
    bool ok = !view->options.page_path || write_page(view, view->options.page_path);
    if (ok && prints)
        print_view(view, terminal_columns());
    view_destroy(view);
    return ok;
}

#endif
