#include "analyzer/output/diff_words.h"

#include <stdio.h>

#include "analyzer/output/findings_output.h"

struct label change_text(double ns)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%.40s",
             ns > 0   ? "+"
             : ns < 0 ? "-"
                      : "",
             duration_text(fabs(ns)).text);
    return label;
}

struct label share_text(const struct site_state *state)
{
    return state->site ? duration_text((double)site_share_ns(&state->time)) : (struct label){"-"};
}

const char *fate_name(enum fate fate)
{
    static const char *const names[] = {
        [FATE_GONE] = "gone", [FATE_REMAINS] = "remains", [FATE_NEW] = "new"};
    return names[fate];
}

char *diff_verdict(const struct run_diff *diff)
{
    static const char *const words[] = {
        [CHANGE_NONE] = "About the same", [CHANGE_FASTER] = "Faster", [CHANGE_SLOWER] = "Slower"};
    if (diff->change == CHANGE_UNKNOWN)
        return format_string("No verdict: the runs may not have done the same work.");
    return format_string("%s: %s became %s, leaving out %s.", words[diff->change],
                         duration_text(diff->old_ns).text, duration_text(diff->new_ns).text,
                         diff->keeps_recorder
                             ? "start-up and tear-down. The recorder's cost is left in, since a "
                               "replay does not hold"
                             : "start-up, tear-down and the recorder");
}

char *memory_text(const struct run_diff *diff)
{
    struct job_figure old = JOB_FIGURE(diff->old_job, device_bytes, COMBINE_LARGEST);
    struct job_figure new = JOB_FIGURE(diff->new_job, device_bytes, COMBINE_LARGEST);
    bool has_several = job_has_several(diff->old_job) || job_has_several(diff->new_job);
    if (!has_several || !(old.value + new.value > 0))
        return NULL;
    return format_string("The most device memory: %s in %s became %s in %s.",
                         bytes_text(old.value).text, old.process->name, bytes_text(new.value).text,
                         new.process->name);
}

char *promise_text(const struct run_diff *diff)
{
    if (!diff->gone_count)
        return NULL;
    return format_string("Promised by the %s gone: %s. Achieved: %s%s.",
                         diff->gone_count > 1 ? "findings that are" : "finding that is",
                         saving_text(diff->promised_ns).text,
                         diff->achieved_ns < 0 ? "a loss of " : "",
                         duration_text(fabs(diff->achieved_ns)).text);
}
