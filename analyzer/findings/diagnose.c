#include "analyzer/findings/diagnose.h"

#include <string.h>

#include "analyzer/findings/advice.h"
#include "analyzer/findings/fault.h"
#include "analyzer/findings/merging.h"
#include "analyzer/findings/sketches.h"

/* A copy's calls look like a problem from this share of the wall time on, and are none if this
 * share of their time has another cause. */
#define ALARMING_SHARE 0.1
#define OTHER_CAUSE_SHARE 0.8

#define TOLERATED_REPLAY_ERROR 0.02

static void find_false_alarms(struct diagnosis *diagnosis)
{
    const double *start_up_ns = diagnosis->start_up_ns;
    const struct report *report = diagnosis->report;
    FOR_EACH (site, report->copies) {
        const struct site_time *time = &report->accounting.sites[*site];
        double kernels_ns = (double)time->blocked_by_kernels_ns;
        struct false_alarm alarm = {*site, (double)time->call_ns,
                                    fmax(kernels_ns, start_up_ns[*site]),
                                    start_up_ns[*site] > kernels_ns};
        if (alarm.call_ns > ALARMING_SHARE * (double)report->accounting.wall_ns &&
            alarm.cause_ns >= OTHER_CAUSE_SHARE * alarm.call_ns)
            APPEND(diagnosis->false_alarms) = alarm;
    }
    SORT_BY(diagnosis->false_alarms, call_ns, FALLING);
}

/* The searches that get a step. */
struct audience {
    ARRAY(struct search *) of_native_launches, of_launches, of_others;
};

static void observe(const struct audience *audience, const struct step *step, enum caller caller)
{
    FOR_EACH (search, *(step->engine != ENGINE_KERNELS ? &audience->of_others
                        : caller == CALLER_NATIVE      ? &audience->of_native_launches
                                                       : &audience->of_launches))
        (*search)->fault->observe(*search, step);
}

/* The searches share one pass over all of the run's steps. */
static void survey(void *context, const struct report *report, struct schedule_walk *walk)
{
    struct diagnosis *diagnosis = context;
    diagnosis->report = report;
    const struct run *run = report->run;
    struct search *searches = diagnosis->searches = allocate(fault_count, sizeof *searches);
    struct reliance *reliance = diagnosis->reliance = reliance_create(report);
    diagnosis->scripts = scripts_create(run);
    struct device_writes writes = {0};
    struct audience audience = {0};
    for (size_t i = 0; i < fault_count; i++) {
        searches[i] = search_create(faults[i], report, diagnosis->costs, reliance);
        searches[i].scripts = diagnosis->scripts;
        searches[i].writes = &writes;
        searches[i].gaps = &diagnosis->gaps;
        if (!faults[i]->observe || (faults[i]->needs_link && run_main_device(run)->is_cpu))
            continue;
        APPEND(audience.of_others) = &searches[i];
        if (!faults[i]->skips_launches)
            APPEND(audience.of_launches) = &searches[i];
        if (!faults[i]->skips_launches && !faults[i]->is_of_scripts)
            APPEND(audience.of_native_launches) = &searches[i];
    }
    double *start_up_ns = diagnosis->start_up_ns = allocate(run->sites.count, sizeof *start_up_ns);

    for (struct step step; schedule_next(walk, &step);) {
        /* Without the device's records, a wait would pass for the cost of its call. */
        if (step.call && step.call->start_ns >= report->accounting.unfinished.blind_from_ns)
            continue;
        if (step.seam && step.seam->hides) {
            reliance_interrupt(reliance, step.seam);
            writes_interrupt(&writes, step.seam);
            FOR_EACH (search, audience.of_others) {
                if ((*search)->fault->interrupt)
                    (*search)->fault->interrupt(*search, step.seam);
            }
        } else if (step.call && !step.continues_call &&
                   !(step.call->flags & (CALL_FAILED | CALL_CAPTURED))) {
            reliance_follow(reliance, &step);
            scripts_follow(diagnosis->scripts, &step);
            observe(&audience, &step, caller_of(diagnosis->scripts, step.origin));
            writes_follow(&writes, run, &step);
            start_up_ns[run_site_of(run, step.origin)] += step.load_ns;
        }
    }
    for (size_t i = 0; i < fault_count; i++)
        searches[i].writes = NULL;
    free(writes.reaches);
    free(audience.of_native_launches.items);
    free(audience.of_launches.items);
    free(audience.of_others.items);
}

static void add_trace_caveats(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    const struct gaps *gaps = &report->run->gaps;
    note_list *caveats = &diagnosis->caveats;
    if (gaps->damaged_places || gaps->lost_calls || gaps->lost_work || gaps->unwritten_rows ||
        gaps->untimed_work)
        notes_add(caveats, "Records are missing, so a fault can be missed or seem larger than it "
                           "is. Ranges are widened; record again before relying on them.");
    else if (!run_is_complete(report->run))
        notes_add(caveats,
                  "Findings and savings cover only the part of the run that was recorded.");
    if (diagnosis->advised_count && replay_error(report) > TOLERATED_REPLAY_ERROR)
        notes_add(caveats,
                  "Replaying the run unchanged misses its time by %s: it has dependencies that "
                  "the trace lacks, and savings may be off by more.",
                  percent_text(replay_error(report)).text);
    if (diagnosis->advised_count && diagnosis->is_paced)
        notes_add(caveats, "The loop sleeps. If it does so to keep a pace, a fix in it only "
                           "leaves more time to sleep.");
    if (diagnosis->advised_count && report->run->narrowing.applied)
        notes_add(caveats, "Savings cover only this part of the run. Check that code outside it "
                           "does not need what a fix removes.");
    if (diagnosis->advised_count && run_main_device(report->run)->is_opencl)
        notes_add(caveats, "Savings have been checked against real fixes for CUDA only.");
    if (report->footprint.uses_managed)
        notes_add(caveats, "Findings leave out managed memory, whose migrations may cost more "
                           "than any copy here.");
    if (report->run->hashing == GPUPROF__HASHING__HASHING_OFF &&
        diagnosis->free_transfers_ns > ALARMING_SHARE * report->unrecorded_ns)
        notes_add(caveats, "Without content hashes, repeated uploads and round trips go unseen.");
}

void note_profile_of_other_gpu(const struct diagnosis *diagnosis, note_list *notes)
{
    const struct machine_profile *profile = diagnosis->costs->profile;
    const char *profiled = profile && profile->names_card ? profile->hardware.card.name : NULL;
    const char *used = run_main_device(diagnosis->report->run)->name;
    if (profiled && used && strcmp(profiled, used) != 0)
        notes_add(
            notes,
            "The machine profile is of another GPU (%.60s), so its figures may not hold here.",
            profiled);
}

static void add_profile_caveat(struct diagnosis *diagnosis)
{
    if (diagnosis->costs->profile && !diagnosis->costs->profile->has_prices)
        notes_add(&diagnosis->caveats,
                  "The machine profile prices no fix: like a data sheet, it has no timings of "
                  "copies, calls or pinning. gpuprof-calibrate measures those.");
    else
        note_profile_of_other_gpu(diagnosis, &diagnosis->caveats);
}

static void describe(struct finding *finding)
{
    const struct search *search = finding->search;
    name_places(finding);
    const char *sketch = search->fault->describe(search, finding);
    if (!finding->host_site.where && finding_site(finding)->direction == DIRECTION_DOWNLOAD)
        finding->cases |= DOWNLOADS;
    const struct origin *origin = finding->host_site.where
                                      ? &(struct origin){.frame = finding->host_frame}
                                      : &search->run->origins.items[finding->origin];
    sketch_fix(finding, sketch,
               is_of_xla(search, finding->origin) ? IN_JAX : language_of(search->run, origin));
}

static char *reason_to_withhold(const struct report *report)
{
    if (report->run->lost_context)
        return format_string("No advice: a fault stopped the GPU's work, so the run does not show "
                             "what the program costs.");
    if (!replay_holds(report))
        return format_string("No advice: savings come from replaying the run, and replaying it "
                             "unchanged misses its time by %s. It has dependencies that the trace "
                             "does not show.",
                             percent_text(replay_error(report)).text);
    return NULL;
}

static struct diagnosis *concluded(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    diagnosis->withheld = reason_to_withhold(report);
    diagnosis->is_paced = loop_is_paced(report);
    reliance_conclude(diagnosis->reliance);
    diagnosis->gaps = host_gaps_of(report, diagnosis->reliance);
    for (size_t i = 0; i < fault_count; i++)
        search_conclude(&diagnosis->searches[i]);
    if (diagnosis->withheld)
        return diagnosis;
    for (size_t i = 0; i < fault_count; i++) {
        FOR_EACH (caveat, diagnosis->searches[i].caveats)
            notes_add(&diagnosis->caveats, "%s", *caveat);
    }
    find_false_alarms(diagnosis);
    diagnosis->ceilings = ceilings_of(report, &diagnosis->gaps);
    diagnosis->free_transfers_ns = fmax(diagnosis->ceilings.free_transfers.wall_ns, 0);
    choose_advice(diagnosis);
    FOR_EACH (finding, diagnosis->findings)
        describe(*finding);
    add_trace_caveats(diagnosis);
    add_profile_caveat(diagnosis);
    return diagnosis;
}

struct diagnosis *diagnose(const struct report *report, const struct machine_profile *machine)
{
    struct diagnosis *diagnosis = allocate(1, sizeof *diagnosis);
    diagnosis->costs = costs_create(report->run, machine);
    survey(diagnosis, report, schedule_survey(report->schedule, cursor_open(report->run)));
    return concluded(diagnosis);
}

struct diagnosis *diagnose_run(struct run *run, const struct machine_profile *machine,
                               struct report **report)
{
    struct diagnosis *diagnosis = allocate(1, sizeof *diagnosis);
    diagnosis->costs = costs_create(run, machine);
    *report = report_create_with(run, survey, diagnosis);
    return concluded(diagnosis);
}

void diagnosis_destroy(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    for (size_t i = 0; diagnosis->searches && i < fault_count; i++)
        search_destroy(&diagnosis->searches[i]);
    reliance_destroy(diagnosis->reliance);
    scripts_destroy(diagnosis->scripts);
    host_gaps_destroy(&diagnosis->gaps);
    free(diagnosis->start_up_ns);
    free(diagnosis->withheld);
    free(diagnosis->searches);
    free(diagnosis->candidates.items);
    free(diagnosis->findings.items);
    free(diagnosis->false_alarms.items);
    notes_destroy(&diagnosis->caveats);
    free(diagnosis->costs);
    free(diagnosis);
}
