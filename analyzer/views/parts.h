/* The pieces that views are made of, by the file that has them. Each add_ function adds nothing if
 * it has nothing to say. Texts last as long as the view that is passed in. */
#ifndef GPUANALYZE_PARTS_H
#define GPUANALYZE_PARTS_H

#include "analyzer/run/names.h"
#include "analyzer/views/chart.h"
#include "analyzer/views/results.h"

/* parts.c */
extern const enum cost_class class_display_order[CLASS_COUNT];

const char *command_text(struct view *view, const struct run *run);
const char *device_text(struct view *view, const struct run *run);

/* The command and the device, with `status` after them, and how the run was narrowed. */
void add_title(struct view *view, const struct run *run, const char *status);

/* On the page, what the reader must know of a trace before believing its figures. */
void add_trace_warnings(struct view *view, const struct run *run);

void add_notes(struct view *view, const char *page_heading, const note_list *notes);

/* A class's name with its meaning: "data-linear (moving bytes)". */
const char *class_words(enum cost_class class);

/* A table, and one of its rows. */
struct view *add_bars(struct view *view);
void add_bar(struct view *bars, enum cost_class class, double ns, double wall_ns,
             struct cell detail);

/* What happens there: its kernel, "pageable upload", or the API's name. */
struct cell site_cell(struct view *view, const struct site *site);

/* The same outside a table. A framework's generic kernel is named after its operation here too. */
struct short_name site_label(const struct site *site, size_t width);

struct label saving_text(struct estimate ns);                     /* "172 ms (150-190 ms)" */
const char *estimate_text(struct view *view, struct estimate ns); /* "2 ms (1 ms to 3 ms)" */

/* verdict.c */
void add_verdict(struct view *view, const struct diagnosis *diagnosis);
void add_classes(struct view *view, const struct report *report);
void add_turn_classes(struct view *view, const struct report *report);

/* Whether the report is about the loop's steps first, and about the whole run second. */
bool leads_with_steps(const struct report *report);

/* The largest parts of a class, or of all with CLASS_COUNT: "uploads 4.90 s, downloads 800 ms". */
struct cell parts_cell(struct view *view, const int64_t parts[PART_COUNT], enum cost_class class);
const char *part_words(enum part part);

/* steps.c */
const char *step_time_text(struct view *view, const struct report *report);
double steady_steps_ns(const struct report *report); /* less what lies between rounds */
void add_steps(struct view *view, const struct report *report);

/* host.c. With 0 rows, or if the time is slight, the table is for the page alone. */
void add_host_functions(struct view *view, const struct report *report, enum idle_scope scope,
                        size_t screen_rows);
const char *host_place_text(struct view *view, const struct run *run, uint32_t function,
                            int64_t line);

/* "mostly app.c:40 parse", and "imports 4.10 s, compilation 12.0 s". NULL if nothing stands out. */
const char *host_leader_text(struct view *view, const struct run *run,
                             const struct idle_ranking *ranking, double turns);
const char *once_text(struct view *view, const struct report *report, double once_ns);

/* operators.c */
void add_operators(struct view *view, const struct report *report, size_t rows);

/* findings.c. Returns whether they take much of the screen. */
bool add_findings(struct view *view, const struct diagnosis *diagnosis);

/* explain.c: its lines, stack, arithmetic and code. */
void add_finding_details(struct view *view, const struct diagnosis *diagnosis,
                         const struct finding *finding);

/* ", after fixes 1 and 2" if the saving is on top of others; otherwise "". */
const char *after_text(struct view *view, const struct diagnosis *diagnosis,
                       const struct finding *finding);

/* " Saves 2 ms a step (20%).", or "" if a step gains less than this share. */
#define VISIBLE_TURN_SHARE 0.005
const char *turn_saving_text(struct view *view, const struct finding *finding);

/* kernels.c */
void add_families(struct view *view, const struct report *report);
/* A sentence to follow another, where kernels take the time and counters would say why; or "". */
const char *counters_hint(const struct report *report);
void add_kernel_limits(struct view *view, const struct report *report);
void add_launch_shapes(struct view *view, const struct report *report, size_t most);

/* job.c: what goes above the report on one of several runs or processes. */
void add_job(struct view *view, const struct job *job);
const char *holders_text(struct view *view, const struct job_finding *finding); /* "rank 3" */

/* run_timeline.c: a section, of one run or of an old and a new one, to one scale. */
void add_timelines(struct view *view, const struct diagnosis *const *runs, size_t count);
void name_lanes(struct view *view, const struct run *run, struct timeline *timeline);
enum ink call_ink(int64_t operation);

/* fix_timeline.c: an advised finding's replays, and its source lines. */
void add_before_after(struct view *view, const struct diagnosis *diagnosis, size_t index);
void add_source_lines(struct view *view, const struct finding *finding);

/* flame.c */
void add_flame_graph(struct view *view, const struct report *report);

/* run_charts.c. The rates are of one run, or of an old and a new one. */
void add_step_times(struct view *view, const struct report *report);
void add_copy_rates(struct view *view, const struct diagnosis *const *runs, size_t count);

/* diff.c. The steps must be alike. */
void add_pace_changes(struct view *view, const struct pace_diff *paces);

/* size_charts.c */
struct chart *add_size_chart(struct view *view, const struct size_curve *curve,
                             const char *wall_key, const char *measured_key);
void add_contest_charts(struct view *view, const struct offload *offload);

/* offload.c */
extern const char *const form_names[FORM_COUNT];
bool form_is_shown(const struct offload *offload, enum form form);
struct label offload_size_text(const struct offload *offload, double size);

#endif
