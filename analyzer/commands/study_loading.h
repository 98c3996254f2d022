/* Reads traces into a study, one at a time. */
#ifndef GPUANALYZE_STUDY_LOADING_H
#define GPUANALYZE_STUDY_LOADING_H

#include "analyzer/input/load.h"
#include "analyzer/predict/prediction.h"
#include "analyzer/predict/study_settling.h"

/* False, with a message, if a file or a size cannot be read. The study is not settled yet. */
bool study_load(const trace_list *traces, const struct selection *selection, struct study *study);

/* A study that is ready to predict from. Starts zeroed, and must not be moved. */
struct fitted_study {
    struct study study;
    struct back_test test;
    struct report *report; /* of the typical run of the largest size */
    struct predictor predictor;
};

/* `arguments` name traces and folders. False, with a message, if they cannot be studied together;
 * it must be destroyed either way. It goes by `process` of each job, or with NONE by the slowest.
 */
bool fitted_study_load(char *const *arguments, size_t count, const struct selection *selection,
                       struct scaling assumed, uint32_t process, struct fitted_study *fitted);
void fitted_study_destroy(struct fitted_study *fitted);

/* The size that --at names, or with `at` NULL, that of --scale. False, with a message, if it is
 * wrong or absurdly far. */
bool size_asked(const struct predictor *predictor, const char *at, double scale, struct size *size);

#endif
