/* The report's part on kernels: their families, and how the large ones fill the GPU. */
#include "analyzer/views/parts.h"

#include "analyzer/summary/families.h"
#include "analyzer/summary/occupancy.h"

/* A kernel is large from this share of the steps' time on, or of the run's without steps. */
#define LARGE_SHARE 0.1

/* Families are named from this share of the kernels' time on. */
#define NAMED_SHARE 0.02

static const char *families_text(struct view *view, const struct report *report)
{
    struct family_times times = family_times_of(report->run, &report->accounting);
    double all_ns = (double)report->accounting.totals.kernel_ns;
    if ((double)times.rows[0].ns < NAMED_SHARE * all_ns || all_ns <= 0 ||
        (times.rows[0].family == FAMILY_OTHER && (double)times.rows[1].ns < NAMED_SHARE * all_ns))
        return NULL;
    char *text = NULL;
    for (size_t i = 0; i < FAMILY_COUNT && (double)times.rows[i].ns >= NAMED_SHARE * all_ns; i++)
        append_text(&text, "%s %s %s", i ? "," : "By family:", family_name(times.rows[i].family),
                    percent_text((double)times.rows[i].ns / all_ns).text);
    return say(view, "%s.", keep(view, text));
}

static bool is_large(const struct report *report, uint32_t site)
{
    const struct accounting *accounting =
        leads_with_steps(report) ? &report->turns.steady : &report->accounting;
    return (double)accounting->sites[site].exposed_ns >= LARGE_SHARE * (double)accounting->wall_ns;
}

void add_launch_shapes(struct view *view, const struct report *report, size_t most)
{
    const struct run *run = report->run;
    struct view *section = add_section(view, "How the large kernels fill the GPU");
    struct view *table =
        ADD_TABLE(section, most, {"large kernels", COLUMN_TEXT, 36}, {"blocks", COLUMN_NUMBER, 10},
                  {"threads", COLUMN_NUMBER, 7}, {"occupancy", COLUMN_NUMBER, 9},
                  {"waves", COLUMN_NUMBER, 5}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (index, report->kernels) {
        const struct shape *shape = usual_shape(run, &report->accounting, *index);
        const struct device *device = shape ? &run->devices.items[shape->device] : NULL;
        if (!shape || !is_large(report, *index) || device->is_cpu ||
            !resident_blocks(device, shape))
            continue;
        double waves = launch_waves(device, shape);
        ADD_ROW(table, site_cell(view, &run->sites.items[*index]), CELL_COUNT(shape->blocks),
                CELL_COUNT(shape->block_threads), CELL_OF(UNIT_SHARE, occupancy_of(device, shape)),
                CELL(say(view,
                         waves < 1     ? "%.2g"
                         : waves < 100 ? "%.1f"
                                       : "%.0f",
                         waves)),
                CELL(run->sites.items[*index].where));
    }
    if (table->table->row_count)
        add_text(section, VIEW_REMARK,
                 "Occupancy: the share of the GPU's threads that it can use. A wave: the blocks "
                 "that fit at once.");
}

void add_families(struct view *view, const struct report *report)
{
    const char *text = families_text(view, report);
    if (text)
        add_part(view, VIEW_REMARK, text);
}
