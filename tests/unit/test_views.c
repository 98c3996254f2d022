/* The two back ends, on views that no command makes. */
#include "tests/unit/unit.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/output/kernel_labels.h"
#include "analyzer/output/show.h"
#include "analyzer/output/text_width.h"
#include "analyzer/views/chart.h"

static struct view *blank_view(size_t top)
{
    return view_create("Test", (struct view_options){.top = top});
}

static void assert_screen(const struct view *view, int columns, const char *expected)
{
    char *text = NULL;
    size_t size = 0;
    FILE *real = stdout;
    stdout = open_memstream(&text, &size);
    print_view(view, columns);
    fclose(stdout);
    stdout = real;
    assert_owned_string(text, expected);
}

/* What follows the style sheet. It lasts until the next call. */
static const char *page_of(const struct view *view)
{
    static char page[1 << 16];
    char path[] = "/tmp/gpuprof-view-XXXXXX";
    close(mkstemp(path));
    assert_true(write_page(view, path));
    FILE *file = fopen(path, "re");
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    fclose(file);
    unlink(path);
    return strstr(page, "<body>");
}

static struct view *ranking_of(size_t top, int rows)
{
    struct view *view = blank_view(top);
    struct view *table =
        ADD_TABLE(view, 2, {"name", COLUMN_TEXT, 4}, {"time", COLUMN_NUMBER | COLUMN_SUMMED, 7});
    for (int i = 0; i < rows; i++)
        ADD_ROW(table, CELL(say(view, "k%d", i)), CELL_NS(1e6));
    return view;
}

TEST(each_medium_adds_up_the_rows_that_it_leaves_out)
{
    struct view *view = ranking_of(0, 100);
    assert_screen(view, 100,
                  "  name     time\n  k0    1.00 ms\n  k1    1.00 ms\n"
                  "  and 98 more, 98.0 ms in all\n");
    assert_non_null(strstr(page_of(view), "and 90 more, 90.0 ms in all"));
    assert_int_equal(view->parts.items[0]->table->rows.count, USUAL_PAGE_ROWS);
    view_destroy(view);

    view = ranking_of(1, 2);
    assert_screen(view, 100, "  name     time\n  k0    1.00 ms\n  and 1 more, 1.00 ms in all\n");
    view_destroy(view);
    view = ranking_of(1000, 100);
    assert_non_null(strstr(page_of(view), "and 50 more, 50.0 ms in all"));
    view_destroy(view);
}

TEST(a_narrow_screen_drops_a_column_and_cuts_only_the_functions_name)
{
    struct view *view = blank_view(0);
    struct view *table = ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_WORD, 1},
                                   {NULL, COLUMN_IF_ROOM, 8}, {NULL, COLUMN_PLACE, 0});
    ADD_ROW(table, CELL("a"), CELL("optional"), CELL("a.c:7 a_long_function"));
    ADD_ROW(table, CELL("b"), CELL(""), CELL("漢漢漢.c:8 漢漢漢漢漢"));
    ADD_ROW(table, CELL("c"), CELL(""), CELL("a_rather_long_name.c:9 main"));
    ADD_ROW(table, CELL("d"), CELL(""), CELL("a.c:7 and 2 more lines"));
    const char *whole =
        "  a  optional  a.c:7 a_long_function\n  b            漢漢漢.c:8 漢漢漢漢漢\n"
        "  c            a_rather_long_name.c:9 main\n"
        "  d            a.c:7 and 2 more lines\n";
    assert_screen(view, 0, whole);
    assert_screen(view, 42, whole);
    assert_screen(view, 24,
                  "  a  a.c:7 a_long_fun...\n  b  漢漢漢.c:8 漢漢...\n"
                  "  c\n    a_rather_long_name.c:9\n  d\n    a.c:7 and 2 more lines\n");
    view_destroy(view);
}

TEST(a_paragraph_wraps_under_its_label_and_splits_no_word_and_no_figure_from_its_unit)
{
    struct view *view = blank_view(0);
    add_labelled(view, "Why: ", "one two 30 ms, 2 more at a_long_name.c:12");
    assert_screen(view, 15, "Why: one two\n     30 ms, 2\n     more at\na_long_name.c:12\n");
    view_destroy(view);
}

/* Names of up to ten pieces, drawn from so few that many agree for most of their length. */
static struct view *alike_kernels(unsigned *seed)
{
    static const char *const pieces[] = {"a_long_kernel_", "<",   ">",  "(int)", "漢",
                                         "ns::",           " #2", "..."};
    struct view *view = blank_view(0);
    struct view *table = ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_TEXT, 0});
    for (int row = 0; row < 40; row++) {
        const char *name = "";
        for (int count = rand_r(seed) % 11; count > 0; count--)
            name = say(view, "%s%s", name,
                       pieces[rand_r(seed) % 2 ? 0 : (size_t)rand_r(seed) % COUNT_OF(pieces)]);
        ADD_ROW(table, {name, .is_symbol = true});
    }
    return view;
}

TEST(no_two_kernels_get_one_label_at_any_width)
{
    unsigned seed = 17;
    for (int width = 24; width < 124; width++) {
        struct view *view = alike_kernels(&seed);
        bool cuts = width % 2;
        AUTO(kernel_labels_destroy)
        struct kernel_labels labels = kernel_labels_of(view, ON_SCREEN, width, cuts);
        AUTO(interner_destroy) struct interner distinct = {0};
        FOR_EACH (label, labels.labels) {
            intern_string(&distinct, *label);
            assert_true(mbstowcs(NULL, *label, 0) != (size_t)-1);
            assert_true(!cuts || text_width(*label) <= width + (int)strlen(" #10"));
        }
        assert_true(labels.names.entries.count > 20);
        assert_int_equal(distinct.entries.count, labels.names.entries.count);
        view_destroy(view);
    }
}

TEST(what_is_empty_or_for_the_other_medium_leaves_no_mark)
{
    struct view *view = blank_view(0);
    add_part(add_section(view, NULL), VIEW_PARAGRAPH, "first");
    ADD_TABLE(add_section(view, "No rows"), ALL_ROWS, {"name", COLUMN_TEXT, 0});
    add_chart(
        add_section(view, "A chart"), NULL,
        (struct chart){
            .x.title = "x", .y.title = "y", .height = 100, .x.unit = UNIT_NS, .y.unit = UNIT_NS});
    only(ON_SCREEN, add_part(add_section(view, "Hidden"), VIEW_PARAGRAPH, "last"));
    assert_screen(view, 100, "first\n\nlast\n");
    const char *page = page_of(view);
    assert_true(strstr(page, "first") && strstr(page, "<h2>A chart</h2>"));
    assert_false(strstr(page, "No rows") || strstr(page, "Hidden") || strstr(page, "last"));
    view_destroy(view);
}

TEST(text_steers_neither_a_terminal_nor_a_browser)
{
    const char *hostile = "\033[2J<b>\"%s";
    struct view *view = blank_view(0);
    add_part(view, VIEW_PARAGRAPH, hostile);
    add_text(view, VIEW_HEADING, "%s", hostile);
    ADD_ROW(ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_PLACE, 0}), CELL(hostile));
    assert_screen(view, 100, "\\x1b[2J<b>\"%s\n\\x1b[2J<b>\"%s:\n  \\x1b[2J<b>\"%s\n");
    const char *page = page_of(view);
    assert_non_null(strstr(page, "<code>\\x1b[2J&#60;b&#62;&#34;%s</code>"));
    assert_false(strstr(page, "<b>") || strchr(page, '\033'));
    view_destroy(view);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_medium_adds_up_the_rows_that_it_leaves_out),
        cmocka_unit_test(a_narrow_screen_drops_a_column_and_cuts_only_the_functions_name),
        cmocka_unit_test(
            a_paragraph_wraps_under_its_label_and_splits_no_word_and_no_figure_from_its_unit),
        cmocka_unit_test(no_two_kernels_get_one_label_at_any_width),
        cmocka_unit_test(what_is_empty_or_for_the_other_medium_leaves_no_mark),
        cmocka_unit_test(text_steers_neither_a_terminal_nor_a_browser)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
