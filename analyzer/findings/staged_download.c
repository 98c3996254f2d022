/* Arrays that JAX downloads to a pinned buffer of its own, and then copies into a NumPy array that
 * it has just made. The fix moves the array to pinned memory, of which NumPy gets a view. The calls
 * of both forms look alike, so it takes host samples to tell that copy from the script's own work.
 */
#include "analyzer/findings/repair.h"
#include "analyzer/run/host_samples.h"
#include "analyzer/run/names.h"

enum { STAGED = 1 };
enum { SMALLEST_BYTES = 256 << 10, LEAST_DOWNLOADS = 8, LEAST_LOOKS = 3 };

/* What jax.device_put() adds to a download. */
enum { PUT_NS = 100000 };

struct state {
    struct finding *latest;
};

struct facts {
    double filling_ns;   /* of all its arrays: first what the calls allow, then what was seen */
    double idle_ns;      /* between kernels and downloads */
    double elsewhere_ns; /* the part of that which the script spent on other lines */
    int64_t start_ns, end_ns;
    uint32_t thread; /* the script's */
};

struct line_looks {
    const struct host *host;
    const struct position *line;
    double elsewhere_ns, filling_ns, filling_looks;
};

static void count_look(void *context, const struct host_look *look)
{
    static const char *const conversions[] = {"*__array__ (jax)", NULL};
    struct line_looks *looks = context;
    const struct host *host = looks->host;
    const struct host_place *place = host_place_of(host, look->frame);
    if (place->line != looks->line->line ||
        host->functions.items[place->function].file != looks->line->file) {
        looks->elsewhere_ns += look->ns;
    } else if (look->own->activity == THREAD_RUNNING && place->callee != NONE &&
               matches_any(host->callees.items[place->callee].name, conversions)) {
        looks->filling_ns += look->ns;
        looks->filling_looks += look->count;
    }
}

static struct line_looks looks_at(const struct finding *finding, int64_t from_ns, int64_t to_ns)
{
    const struct run *run = finding->search->run;
    struct line_looks looks = {.host = &run->sampled, .line = &finding_site(finding)->position};
    struct host_reader reader = {run, count_look, &looks, .is_strict = true};
    host_read(&reader, ((const struct facts *)finding->facts)->thread, from_ns, to_ns);
    return looks;
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    const struct scripts *scripts = search->scripts;
    if (state->latest && scripts->collecting_ns > 0) {
        struct facts *facts = state->latest->facts;
        facts->filling_ns += scripts->collecting_ns;
        facts->end_ns = step->call->start_ns;
    }
    if (step->engine != ENGINE_DOWNLOADS || step->bytes < SMALLEST_BYTES ||
        !is_of_xla(search, step->origin) || scripts->script_thread == NONE ||
        !is_plain_transfer(search->run, step))
        return;
    struct finding *finding = state->latest = finding_at(search, step->origin, NULL);
    struct facts *facts = finding->facts;
    facts->start_ns = finding->calls ? facts->start_ns : step->call->start_ns;
    facts->thread = scripts->script_thread;
    finding->pinned_bytes = fmax(finding->pinned_bytes, 2 * step->bytes); /* and the one before */
    int64_t start_ns = step->call->start_ns;
    uint32_t idle_ns = (uint32_t)clamp(
        fmin((double)(start_ns - scripts->kernels_end_ns), scripts->span_ns), 0, UINT32_MAX);
    mark_call_with(search, finding, step->call->number, STAGED, idle_ns);
    charge_call(search, finding, step, 2 * SLOWEST_ARRAY_NS * step->bytes);
    facts->idle_ns += idle_ns;
    facts->elsewhere_ns += looks_at(finding, start_ns - idle_ns, start_ns).elsewhere_ns;
}

/* Arrays that the script keeps would each need new pinned memory, which costs what the fix saves.
 * An earlier peak may hide the start of their growth, so the loop's second half counts. */
static bool lets_go_of_arrays(const struct run *run, const struct finding *finding)
{
    const struct facts *facts = finding->facts;
    size_t first = COUNT_UP_TO(run->cpu_samples, time_ns, (facts->start_ns + facts->end_ns) / 2),
           last = COUNT_UP_TO(run->cpu_samples, time_ns, facts->end_ns);
    if (!first || last == run->cpu_samples.count)
        return false;
    int64_t before_bytes = run->cpu_samples.items[first - 1].peak_host_bytes,
            after_bytes = run->cpu_samples.items[last].peak_host_bytes;
    return before_bytes != ABSENT && after_bytes != ABSENT &&
           (double)(after_bytes - before_bytes) < finding->bytes / 8;
}

static void conclude(struct search *search)
{
    FOR_EACH (each, search->findings) {
        struct finding *finding = *each;
        struct facts *facts = finding->facts;
        struct line_looks looks = looks_at(finding, facts->start_ns, facts->end_ns);
        facts->filling_ns = fmin(facts->filling_ns, looks.filling_ns);
        finding->bound_ns = finding->calls < LEAST_DOWNLOADS || looks.filling_looks < LEAST_LOOKS ||
                                    !lets_go_of_arrays(search->run, finding)
                                ? 0
                                : 2 * facts->filling_ns;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *whole = whole_facts;
    const struct facts *other = other_facts;
    whole->filling_ns += other->filling_ns;
    whole->idle_ns += other->idle_ns;
    whole->elsewhere_ns += other->elsewhere_ns;
}

/* Making the array takes no longer than filling it. More is the script's own work. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    const struct finding *finding = repair->finding;
    if (step->engine == ENGINE_DOWNLOADS) {
        const struct facts *facts = finding->facts;
        double filling_ns = facts->filling_ns * step->bytes / finding->bytes;
        double own_share = 1 - ratio_or(facts->elsewhere_ns, facts->idle_ns, 0);
        double making_ns = clamp(own_share * operand_of(finding->search, step), 0, filling_ns);
        repair->spared_host_ns +=
            filling_ns + (optimism_of(repair) == PESSIMISTIC ? 0.5 : 1) * making_ns;
        step->cost_ns += PUT_NS;
    }
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    double each_ns = ((const struct facts *)finding->facts)->filling_ns / finding->calls;
    finding->evidence = format_string(
        "JAX takes %s to copy each download of %s from pinned memory into a new NumPy array",
        duration_text(each_ns).text, bytes_text(finding->bytes / finding->calls).text);
    finding->fix = format_string("Put the array in pinned host memory, of which NumPy gets a view");
    finding->precondition = "the script lets go of each array, which stays pinned until then; if "
                            "it uses only a part, download only that";
    notes_add(&finding->arithmetic,
              "%s times, that copy goes. So does making the array, which is the time between the "
              "kernels' end and the download, up to as much again. The download itself stays.",
              count_text(finding->calls).text);
    return "view-pinned";
}

const struct fault staged_download_fault = {.id = "pageable-transfer",
                                            .tier = TIER_BASIC,
                                            .is_of_scripts = true,
                                            .variation = COPY_VARIATION,
                                            .search_bytes = sizeof(struct state),
                                            .facts_bytes = sizeof(struct facts),
                                            .observe = observe,
                                            .conclude = conclude,
                                            .merge = merge,
                                            .repair = repair,
                                            .describe = describe};
