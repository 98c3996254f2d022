/* Maps an input's ids and contents to their places in a run's catalogue. Only one thread may add;
 * while none does, any may look up. */
#ifndef GPUANALYZE_IDS_H
#define GPUANALYZE_IDS_H

#include "analyzer/run/run.h"

/* Each but the last three numbers the run's array of the same name. */
enum id_kind {
    ID_STRING,
    ID_MODULE,
    ID_FRAME,
    ID_STREAM,
    ID_DEVICE,
    ID_SHAPE,
    ID_ORIGIN,
    ID_THREAD,
    ID_EVENT,
    ID_SAMPLED_THREAD,
    ID_KINDS
};

struct string {
    int64_t id;
    const char *text, *demangled;
};

/* Starts zeroed, but for the run. */
struct ids {
    struct run *run;
    struct interner known[ID_KINDS];
    ARRAY(struct string) strings;
    size_t most_definitions; /* in proportion to the file; 0 for no such limit */
    const char *_Atomic passed_limit;
};

/* The number of a key. A new one gets the next number if `may_add`, and otherwise NONE. */
uint32_t ids_number(struct ids *ids, enum id_kind kind, const void *key, size_t size, bool may_add);

/* The same for an id. A new thread, event, stream or device is entered in the run. */
uint32_t ids_place(struct ids *ids, enum id_kind kind, int64_t id, bool may_add);

/* NULL if it was never defined. */
struct string *ids_string(struct ids *ids, int64_t id);
const char *ids_text(struct ids *ids, int64_t id);

void ids_destroy(struct ids *ids);

extern const char unpacks_too_far[];

/* Whether it can be a time, so that sums and differences of such cannot overflow. */
static inline bool is_plausible_time(int64_t ns)
{
    return ns >= 0 && ns < INT64_C(1) << 62;
}

/* Months, and petabytes: larger values are damage. */
static inline int64_t amount_or_absent(int64_t value)
{
    return value >= 0 && value < INT64_C(1) << 53 ? value : ABSENT;
}

static inline int64_t amount_or_zero(int64_t value)
{
    return max_i64(amount_or_absent(value), 0);
}

static inline bool is_plausible_span(int64_t start_ns, int64_t duration_ns)
{
    return is_plausible_time(start_ns) && amount_or_absent(duration_ns) != ABSENT;
}

static inline int64_t enum_or_absent(int64_t value, int64_t count)
{
    return value >= 0 && value < count ? value : ABSENT;
}

#endif
