/* Each writes one command's result as a page, and is false, with a message, if that fails. */
#ifndef GPUANALYZE_PAGES_H
#define GPUANALYZE_PAGES_H

#include "analyzer/output/html/page.h"
#include "analyzer/predict/size_curve.h"

struct report_result;
struct predict_result;
struct offload;
struct run_diff;

/* A `curve` may be empty. `top` is the most rows in each table. */
bool write_report_page(const char *path, const struct report_result *result,
                       const struct size_curve *curve, size_t top);
bool write_predict_page(const char *path, const struct predict_result *result,
                        const struct size_curve *curve);
bool write_offload_page(const char *path, const struct offload *offload,
                        const struct size_curve *curve);
bool write_diff_page(const char *path, const struct run_diff *diff, size_t top);

#endif
