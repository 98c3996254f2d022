/* Short names for the kernels that a view shows. A kernel has the same one in every table, and no
 * two kernels have the same. */
#ifndef GPUANALYZE_KERNEL_LABELS_H
#define GPUANALYZE_KERNEL_LABELS_H

#include "analyzer/base/interner.h"
#include "analyzer/views/view.h"

struct kernel_labels {
    struct interner names;
    string_list labels; /* by the number of the name */
};

/* A name that is wider than `width` loses its parameters, template arguments and namespaces. It is
 * cut after that only if `cuts`. */
struct kernel_labels kernel_labels_of(const struct view *view, enum medium medium, int width,
                                      bool cuts);
void kernel_labels_destroy(struct kernel_labels *labels);

/* What to show of any cell of that view. The caller frees it. */
char *labelled_text(const struct kernel_labels *labels, const struct cell *cell);

#endif
