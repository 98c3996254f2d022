#include "analyzer/output/report_output.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/base/units.h"
#include "analyzer/output/screen.h"
#include "analyzer/run/names.h"
#include "analyzer/run/narrow.h"
#include "analyzer/run/stack.h"

enum { DETAIL_COLUMNS = 42, KERNEL_COLUMNS = 38, WHERE_COLUMNS = 32 };
enum { API_COLUMNS = 22, ERROR_COLUMNS = 34 };

/* Sites below this share of the wall time are summed up in one row, unless more rows are asked for.
 */
#define NOTABLE_SHARE 0.002

static char *short_command(const struct run *run)
{
    if (run->is_foreign && !run->command.count)
        return printable(file_name_of(run->path), strlen(file_name_of(run->path)));
    char *text = format_string("%s", run->command.count ? "" : "(command unknown)");
    for (size_t i = 0; i < run->command.count && strlen(text) < SCREEN_COLUMNS; i++) {
        const char *word = run->command.items[i];
        bool is_path = strchr(word, '/') && !strpbrk(word, " =") && *file_name_of(word);
        char *longer =
            format_string("%s%s%s", text, i ? " " : "", is_path ? file_name_of(word) : word);
        free(text);
        text = longer;
    }
    return text;
}

void print_title(const struct run *run, const char *status)
{
    const struct device *device = run_main_device(run);
    char link[64] = "";
    if (device->link_generation_max && device->link_width_max)
        snprintf(link, sizeof link, ", PCIe %" PRId64 " x%" PRId64, device->link_generation_max,
                 device->link_width_max);
    char *tail = format_string("%s%.40s%s%s%s", separator(),
                               device->name     ? device->name
                               : device->is_cpu ? "unknown"
                                                : "unknown GPU",
                               device->is_cpu ? " (a CPU)" : link, separator(), status);
    char *command = short_command(run);
    int room = (int)max_i64(SCREEN_COLUMNS - text_width(tail), 8);
    print_cell(command, (int)min_i64(room, text_width(command)));
    print_last_cell(tail, text_width(tail));
    char *narrowed = narrowing_text(&run->narrowing);
    if (narrowed)
        print_paragraph("", "%s", narrowed);
    free(narrowed);
    free(command);
    free(tail);
}

static void print_failures(const struct run *run, size_t top)
{
    char *text = failures_text(run);
    if (!text)
        return;
    print_paragraph("", "%s", text);
    free(text);
    size_t count = failures_to_list(run), rows = (size_t)min_i64((int64_t)count, (int64_t)top + 2);
    if (rows)
        printf("\n  %-*s %-*s %7s  where\n", API_COLUMNS, "failed calls", ERROR_COLUMNS, "error",
               "count");
    for (size_t i = 0; i < rows; i++) {
        const struct failure *failure = &run->failures.rows.items[i];
        printf("  ");
        print_cell(failure->site.api, API_COLUMNS);
        putchar(' ');
        print_cell(failure->error ? failure->error : "not recorded", ERROR_COLUMNS);
        printf(" %7s  ", count_text((double)failure->count).text);
        print_last_cell(failure->site.where, WHERE_COLUMNS - 3);
    }
    if (rows < count)
        printf("  and %s more\n", count_text((double)(count - rows)).text);
    putchar('\n');
}

static void print_verdict(const struct diagnosis *diagnosis)
{
    char *text = verdict_text(diagnosis);
    print_paragraph("", "%s", text);
    free(text);
}

/* The largest parts of a class that fit, as "uploads 4.90 s, downloads 800 ms". */
static void describe_parts(const struct accounting *accounting, enum cost_class class, char *text,
                           size_t size)
{
    bool shown[PART_COUNT] = {0};
    for (size_t length = 0;;) {
        enum part largest = PART_COUNT;
        for (enum part part = 0; part < PART_COUNT; part++) {
            if (part_class(part) == class && !shown[part] &&
                (largest == PART_COUNT || accounting->parts[part] > accounting->parts[largest]))
                largest = part;
        }
        if (largest == PART_COUNT || accounting->parts[largest] <= accounting->classes[class] / 50)
            return;
        shown[largest] = true;
        size_t added = (size_t)snprintf(text + length, size - length, "%s%s %s", length ? ", " : "",
                                        part_name(largest),
                                        duration_text((double)accounting->parts[largest]).text);
        if (length + added > DETAIL_COLUMNS) {
            text[length] = '\0';
            return;
        }
        length += added;
    }
}

static void describe_host(const struct report *report, char *text, size_t size)
{
    const struct accounting *accounting = &report->accounting;
    uint32_t site = report->busiest_host_site;
    int64_t ns =
        site == NONE ? accounting->host_after_last_ns : accounting->sites[site].host_before_ns;
    if (ns)
        snprintf(text, size, "%s %s %s",
                 ns > accounting->classes[CLASS_HOST] / 2 ? "mostly"
                                                          : duration_text((double)ns).text,
                 site == NONE ? "after" : "before", busiest_host_place(report));
}

static void print_host_split(const struct accounting *accounting)
{
    char *text = host_states_text(accounting);
    if (text)
        printf("    %s\n", text);
    free(text);
}

static void print_classes(const struct report *report)
{
    const enum cost_class *order = class_display_order;
    const struct accounting *accounting = &report->accounting;
    putchar('\n');
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        char detail[256] = "";
        if (order[i] == CLASS_HOST) {
            describe_host(report, detail, sizeof detail);
        } else if (order[i] == CLASS_COMPUTATION && report->top_kernel &&
                   !accounting->parts[PART_COMMUNICATION]) {
            enum { NAME_COLUMNS = 32 };
            struct short_name name = site_action(report->top_kernel, NAME_COLUMNS);
            bool is_long = strlen(name.text) > NAME_COLUMNS;
            snprintf(detail, sizeof detail, "%.*s%s %s", NAME_COLUMNS - 3 * is_long, name.text,
                     is_long ? "..." : "", duration_text((double)report->top_kernel_ns).text);
        } else {
            describe_parts(accounting, order[i], detail, sizeof detail);
        }
        int padding = print_class_bar(order[i], (double)accounting->classes[order[i]],
                                      (double)accounting->wall_ns);
        printf("%*s", *detail ? padding + 2 : 0, "");
        print_last_cell(detail, DETAIL_COLUMNS);
    }
    print_host_split(accounting);
}

/* Returns how many rows to print: at least one, and the rest while they matter. */
static size_t notable_rows(const struct report *report, const site_ranking *ranking, size_t top)
{
    size_t rows = 1;
    for (; rows < ranking->count && rows < top; rows++) {
        const struct site_time *time = &report->accounting.sites[ranking->items[rows]];
        if (top == DEFAULT_TOP_SITES && rows > 1 &&
            (double)site_cost_ns(time) < NOTABLE_SHARE * (double)report->accounting.wall_ns)
            break;
    }
    return rows;
}

static void print_remainder(const struct report *report, const site_ranking *ranking, size_t shown)
{
    int64_t ns = 0;
    for (size_t i = shown; i < ranking->count; i++)
        ns += report->accounting.sites[ranking->items[i]].device_ns;
    double sites = (double)(ranking->count - shown);
    if (sites > 0)
        printf("  and %s more site%s, %s in all\n", count_text(sites).text, plural(sites),
               duration_text((double)ns).text);
}

static void print_kernels(const struct report *report, size_t top)
{
    if (!report->kernels.count)
        return;
    printf("\n  %-*s %10s %8s %8s  where\n", KERNEL_COLUMNS - 2, "kernels", "launches", "total",
           "exposed");
    size_t rows = notable_rows(report, &report->kernels, top);
    for (size_t i = 0; i < rows; i++) {
        const struct site *site = &report->run->sites.items[report->kernels.items[i]];
        const struct site_time *time = &report->accounting.sites[report->kernels.items[i]];
        printf("  ");
        print_cell(site_action(site, KERNEL_COLUMNS - 2).text, KERNEL_COLUMNS - 2);
        printf(" %10s %8s %8s  ", count_text((double)time->operations).text,
               duration_text((double)time->device_ns).text,
               duration_text((double)time->exposed_ns).text);
        print_last_cell(site->where, WHERE_COLUMNS - 1);
    }
    print_remainder(report, &report->kernels, rows);
}

static void print_copies(const struct report *report, size_t top)
{
    if (!report->copies.count)
        return;
    printf("\n  %-17s %8s %10s %9s %8s %8s  where\n", "copies", "bytes", "rate", "count", "total",
           "holds up");
    size_t rows = notable_rows(report, &report->copies, top);
    for (size_t i = 0; i < rows; i++) {
        const struct site *site = &report->run->sites.items[report->copies.items[i]];
        const struct site_time *time = &report->accounting.sites[report->copies.items[i]];
        printf("  %-17s %8s %10s %9s %8s %8s  ", site_action(site, 17).text,
               bytes_text((double)time->bytes).text, copy_rate_text(time).text,
               count_text((double)time->operations).text,
               duration_text((double)time->device_ns).text,
               duration_text((double)(time->exposed_ns + time->call_exposed_ns)).text);
        print_last_cell(site->where, WHERE_COLUMNS - 1);
    }
    print_remainder(report, &report->copies, rows);
}

static void print_ranges(const struct report *report, size_t top)
{
    const struct run *run = report->run;
    if (!run->ranges.count || !run_is_whole(run))
        return;
    printf("\n  %-*s %10s %8s %8s %8s\n", KERNEL_COLUMNS - 2, "ranges (for --range)", "instances",
           "open", "kernels", "copies");
    size_t rows = (size_t)min_i64((int64_t)run->ranges.count, (int64_t)top + 1);
    for (const struct named_range *range = run->ranges.items; range < run->ranges.items + rows;
         range++) {
        printf("  ");
        print_cell(range->name, KERNEL_COLUMNS - 2);
        printf(" %10s %8s", count_text((double)range->instances).text,
               duration_text((double)range->open_ns).text);
        if (range->kernel_ns != ABSENT)
            printf(" %8s %8s", duration_text((double)range->kernel_ns).text,
                   duration_text((double)range->copy_ns).text);
        putchar('\n');
    }
    if (rows < run->ranges.count)
        printf("  and %s more\n", count_text((double)(run->ranges.count - rows)).text);
}

static void print_unfinished(const struct report *report, size_t top)
{
    const struct run *run = report->run;
    const struct unfinished *unfinished = &report->accounting.unfinished;
    if (!unfinished->calls)
        return;
    printf("\n  %-*s %10s %17s  where\n", KERNEL_COLUMNS - 2, "unfinished (no device time came)",
           "calls", "first, before end");
    size_t rows = (size_t)min_i64((int64_t)unfinished->sites.count, (int64_t)top + 2);
    for (size_t i = 0; i < rows; i++) {
        const struct unfinished_site *row = &unfinished->sites.items[i];
        const struct site *site = &run->sites.items[row->site];
        printf("  ");
        print_cell(site_action(site, KERNEL_COLUMNS - 2).text, KERNEL_COLUMNS - 2);
        printf(" %10s %17s  ", count_text((double)row->calls).text,
               duration_text((double)(run->end_ns - row->first_start_ns)).text);
        print_last_cell(site->where, WHERE_COLUMNS);
    }
    double more = (double)(unfinished->sites.count - rows);
    if (more > 0)
        printf("  and %s more site%s; %s calls in all\n", count_text(more).text, plural(more),
               count_text((double)unfinished->calls).text);
}

static void print_first_guess(const struct report_result *result)
{
    putchar('\n');
    print_paragraph("",
                    "With %dx the data: about %s, if GPU threads and host code grow in proportion. "
                    "To measure that:",
                    FIRST_GUESS_SCALE, first_guess_text(result).text);
    const struct run *run = result->diagnosis->report->run;
    char *program =
        shell_quoted(run->command.count ? file_name_of(run->command.items[0]) : "COMMAND");
    struct script script = run_script(run);
    char *text = script.text && script.option != 'c' ? shell_quoted(script.text) : NULL;
    print_paragraph("  ", "gpuanalyze sweep n=A,B,C -- %s%s%s ... {n}", program,
                    !text           ? ""
                    : script.option ? " -m "
                                    : " ",
                    text ? text : "");
    free(text);
    free(program);
}

void print_report(const struct report_result *result, size_t top)
{
    const struct job *job = &result->job;
    const struct report *report = result->diagnosis->report;
    print_job(job, top);
    print_title(report->run, run_status_text(report->run));
    putchar('\n');
    print_failures(report->run, top);
    print_verdict(result->diagnosis);
    if (report->verdict == VERDICT_FAILED) {
        print_notes(&report->notes);
        return;
    }
    print_classes(report);
    print_unfinished(report, top);
    size_t top_ranges = top;
    /* Findings take the room of the lesser sites. */
    if (print_findings(result->diagnosis) > 6 && top == DEFAULT_TOP_SITES)
        top = 1;
    print_kernels(report, top);
    print_copies(report, top);
    print_ranges(report, top_ranges);
    if (result->growth)
        print_growth(result->growth, report);
    else if (result->first_guess_ns > 0)
        print_first_guess(result);
    print_notes(&report->notes);
}
