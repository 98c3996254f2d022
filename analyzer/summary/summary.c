#include "analyzer/summary/summary.h"

#include <string.h>

#include "analyzer/run/names.h"

enum { ACTION_WIDTH = 100 };

static int text_order(const char *left, const char *right)
{
    return left == right ? 0 : strcmp(left, right);
}

static int site_summary_order(const void *left_site, const void *right_site)
{
    const struct site_summary *left = left_site, *right = right_site;
    int order = text_order(left->where, right->where);
    return order ? order : text_order(left->action, right->action);
}

/* Sites must come in order. */
static void add_site(struct summary *summary, const struct site_summary *site)
{
    size_t count = summary->sites.count;
    struct site_summary *last = count ? &summary->sites.items[count - 1] : NULL;
    if (last && last->where == site->where && last->action == site->action) {
        last->cost_ns += site->cost_ns;
        last->host_before_ns += site->host_before_ns;
    } else {
        APPEND(summary->sites) = *site;
    }
}

struct summary summary_of(const struct run *run, const struct accounting *accounting,
                          struct interner *texts)
{
    struct summary summary = {.wall_ns = accounting->wall_ns, .totals = accounting->totals};
    memcpy(summary.classes, accounting->classes, sizeof summary.classes);
    memcpy(summary.parts, accounting->parts, sizeof summary.parts);
    AUTO_FREE ARRAY(struct site_summary) sites = {0};
    FOR_EACH (site, run->sites) {
        const struct site_time *time = &accounting->sites[site - run->sites.items];
        APPEND(sites) =
            (struct site_summary){intern_string(texts, site->where),
                                  intern_string(texts, site_action(site, ACTION_WIDTH).text),
                                  site_cost_ns(time), time->host_before_ns};
    }
    SORT(sites, site_summary_order);
    FOR_EACH (site, sites)
        add_site(&summary, site);
    return summary;
}

struct finding_summary *summary_finding(const struct summary *summary, uint32_t identity)
{
    FOR_EACH (finding, summary->findings) {
        if (finding->identity == identity)
            return finding;
    }
    return NULL;
}

static bool covers_place_of(const struct finding_summary *finding,
                            const struct finding_summary *other)
{
    AUTO_FREE char *line = format_string("|%s|", other->where);
    return strstr(finding->lines, line) != NULL;
}

/* A fault that is spread over several lines is named after the largest, which may be another in
 * each part. One line can also have a fault twice, as with an upload and a download. */
static uint32_t known_identity(const struct summary *summary, const struct finding_summary *finding,
                               const finding_summaries *known, bool by_any_line)
{
    FOR_EACH (other, *known) {
        if (other->id == finding->id &&
            (by_any_line ? covers_place_of(other, finding) || covers_place_of(finding, other)
                         : other->where == finding->where) &&
            !summary_finding(summary, other->identity))
            return other->identity;
    }
    return NONE;
}

void summary_identify_findings(struct summary *summary, uint32_t part, finding_summaries *known)
{
    FOR_EACH (finding, summary->findings)
        finding->identity = NONE;
    FOR_EACH (finding, summary->findings)
        finding->identity = known_identity(summary, finding, known, false);
    FOR_EACH (finding, summary->findings) {
        finding->part = part;
        finding->part_count = 1;
        finding->total_saving_ns = round_i64(finding->saving_ns.value);
        if (finding->identity == NONE)
            finding->identity = known_identity(summary, finding, known, true);
        if (finding->identity == NONE) {
            finding->identity = (uint32_t)known->count;
            APPEND(*known) = *finding;
        }
    }
}

static void merge_findings(struct summary *sum, const struct summary *more)
{
    FOR_EACH (finding, more->findings) {
        struct finding_summary *same = summary_finding(sum, finding->identity);
        if (!same) {
            APPEND(sum->findings) = *finding;
            continue;
        }
        struct finding_summary merged =
            finding->saving_ns.value > same->saving_ns.value ? *finding : *same;
        merged.part_count = same->part_count + finding->part_count;
        merged.total_saving_ns = same->total_saving_ns + finding->total_saving_ns;
        *same = merged;
    }
}

static void merge_sites(struct summary *sum, const struct summary *more)
{
    struct summary merged = {0};
    size_t next = 0;
    FOR_EACH (site, more->sites) {
        while (next < sum->sites.count && site_summary_order(&sum->sites.items[next], site) <= 0)
            add_site(&merged, &sum->sites.items[next++]);
        add_site(&merged, site);
    }
    while (next < sum->sites.count)
        add_site(&merged, &sum->sites.items[next++]);
    free(sum->sites.items);
    sum->sites = merged.sites;
}

static void merge_totals(struct totals *sum, const struct totals *more)
{
    sum->calls += more->calls;
    sum->kernels += more->kernels;
    sum->kernel_ns += more->kernel_ns;
    sum->copies += more->copies;
    sum->copy_bytes += more->copy_bytes;
    sum->copy_ns += more->copy_ns;
    sum->memsets += more->memsets;
    sum->memset_bytes += more->memset_bytes;
    sum->memset_ns += more->memset_ns;
    sum->upload_bytes += more->upload_bytes;
    sum->download_bytes += more->download_bytes;
}

void summary_merge(struct summary *sum, const struct summary *more)
{
    sum->wall_ns += more->wall_ns;
    for (size_t i = 0; i < CLASS_COUNT; i++)
        sum->classes[i] += more->classes[i];
    for (size_t i = 0; i < PART_COUNT; i++)
        sum->parts[i] += more->parts[i];
    merge_totals(&sum->totals, &more->totals);
    sum->peak_device_bytes = max_i64(sum->peak_device_bytes, more->peak_device_bytes);
    sum->peak_pinned_bytes = max_i64(sum->peak_pinned_bytes, more->peak_pinned_bytes);
    merge_sites(sum, more);
    merge_findings(sum, more);
}

void summary_destroy(struct summary *summary)
{
    free(summary->sites.items);
    free(summary->findings.items);
}
