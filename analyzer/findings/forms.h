/* The forms that a GPU program could take. Each is the recorded run, stretched to a forecast, with
 * some of its steps changed. */
#ifndef GPUANALYZE_FORMS_H
#define GPUANALYZE_FORMS_H

#include "analyzer/findings/diagnosis.h"
#include "analyzer/findings/traffic.h"

enum form {
    FORM_RECORDED,
    FORM_PAGEABLE,
    FORM_PINNED,
    FORM_MAPPED,
    FORM_RESIDENT,  /* data stays on the device between kernels */
    FORM_HOST_ONLY, /* the GPU and all calls take no time: the ceiling of hot-spot offload */
    FORM_COUNT
};

static inline bool is_kind_of_memory(enum form form)
{
    return form == FORM_PAGEABLE || form == FORM_PINNED || form == FORM_MAPPED;
}

struct forms {
    const struct predictor *predictor;
    const struct diagnosis *diagnosis; /* of the run that the predictor stretches */
    struct traffic traffic;
    finding_set resident_fixes;
    bool keeps_originals; /* of uploads that may repeat, and sends only what changes */
};

/* The predictor and the diagnosis must outlive the result. */
struct forms forms_create(const struct predictor *predictor, const struct diagnosis *diagnosis);
void forms_destroy(struct forms *forms);

/* Without the fixes that the device has no room for at that size. The result borrows from `forms`.
 */
struct forms forms_that_fit(const struct forms *forms, const struct forecast *forecast,
                            struct size size);

/* Whether the form changes anything in this program. Kinds of memory differ in how they cross the
 * link, so on a device that is a CPU they do not. */
bool form_differs(const struct forms *forms, enum form form);

/* The form's wall time, given `recorded_ns`, that of the same forecast unchanged. `port_factor` is
 * what the time of host code is multiplied by when it becomes a kernel. */
struct estimate form_ns(const struct forms *forms, enum form form, const struct forecast *forecast,
                        struct estimate recorded_ns, double port_factor);

/* Whether the fix pins or touches the buffers of copies, which costs more the larger they are. */
bool prepares_buffers(const struct finding *finding);

/* The wall time with such a fix alone. Its repair prices buffers and copies at the recorded size,
 * and stretching would grow those prices as the recorded call grows, which hardly does. So the run
 * is stretched first and priced afterwards, as for the forms. */
double wall_with_prepared_buffers_ns(const struct predictor *predictor,
                                     const struct finding *finding,
                                     const struct forecast *forecast);

const char *form_key(enum form form); /* "pinned" */

#endif
