#include "analyzer/summary/spans.h"

span_list spans_of(const struct run *run, unsigned kinds)
{
    span_list spans = {0};
    if (kinds & SPANS_START_UP)
        spans_add(&spans, run->start_ns, run->loaded_ns);
    FOR_EACH (phase, run->phases) {
        if (kinds >> phase->kind & 1)
            spans_add(&spans, phase->start_ns, phase_end_ns(phase));
    }
    return spans;
}
