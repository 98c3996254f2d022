/* The text back end. */
#include "analyzer/output/show.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzer/output/screen.h"

/* In columns. A row with a kernel's name has about BESIDE_NAME of figures and a place. */
enum { PIPE_WIDTH = 100, PIPE_NAME_WIDTH = 48, LEAST_NAME_WIDTH = 24, BESIDE_NAME = 50 };

static void print_paragraph(struct screen *screen, const char *label, const char *text,
                            const char *ending)
{
    AUTO_FREE char *whole = format_string("%s%s", text, ending);
    put(screen, 0, label);
    put_wrapped(screen, screen->column, whole);
    end_line(screen);
}

static void print_card(struct screen *screen, const struct view *view)
{
    const struct card_text *card = &view->card;
    AUTO_FREE char *label = format_string("Fix %zu: ", card->number);
    AUTO_FREE char *head = format_string("saves %s at %s", card->saving, card->place);
    AUTO_FREE char *why = format_string("%s [%s]", card->why, card->id);
    print_paragraph(screen, label, head, "");
    print_paragraph(screen, "  Why: ", why, "");
    print_paragraph(screen, "  How: ", view->text, "");
}

/* Code is never wrapped. */
static void print_listing(struct screen *screen, const char *heading, const char *code)
{
    put(screen, 0, heading);
    for (end_line(screen); *code; end_line(screen)) {
        size_t length = strcspn(code, "\n");
        put_bytes(screen, INDENT, code, length);
        code += length + (code[length] != '\0');
    }
}

/* The facts follow the command, or get a line of their own. */
static void print_title(struct screen *screen, const struct view *title)
{
    const char *separator = is_utf8() ? " · " : " | ";
    AUTO_FREE char *facts = format_string("%s", "");
    FOR_EACH (fact, title->parts) {
        if (view_shows(*fact, ON_SCREEN))
            append_text(&facts, "%s%s", separator, (*fact)->text);
    }
    put_wrapped(screen, 0, title->text);
    bool fits = !*facts || screen->column + text_width(facts) <= screen->width;
    if (!fits)
        end_line(screen);
    put_wrapped(screen, 0, facts + (fits ? 0 : strlen(separator)));
    end_line(screen);
}

static void print_part(struct screen *screen, const struct view *view)
{
    if (!view_shows(view, ON_SCREEN))
        return;
    switch (view->kind) {
    case VIEW_SECTION:
    case VIEW_CARDS:
        screen->wants_blank_line |= view->kind == VIEW_SECTION;
        FOR_EACH (part, view->parts)
            print_part(screen, *part);
        screen->wants_blank_line |= view->kind == VIEW_SECTION;
        break;
    case VIEW_LIST:
        FOR_EACH (item, view->parts)
            print_paragraph(screen, view->label, (*item)->text, "");
        break;
    case VIEW_CARD:
        print_card(screen, view);
        break;
    case VIEW_TITLE:
        print_title(screen, view);
        break;
    case VIEW_TABLE:
        print_table(screen, view->table);
        break;
    case VIEW_CODE:
        print_listing(screen, "Before:", view->text);
        print_listing(screen, "After:", view->after);
        break;
    default:
        print_paragraph(screen, view->kind == VIEW_REMARK ? "  " : view->label, view->text,
                        view->kind == VIEW_HEADING ? ":" : "");
    }
}

int terminal_columns(void)
{
    struct winsize size = {0};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void print_view(const struct view *view, int columns)
{
    struct screen screen = {.width = columns ? columns : PIPE_WIDTH,
                            .has_edge = columns > 0,
                            .name_width =
                                columns ? (int)max_i64(columns - BESIDE_NAME, LEAST_NAME_WIDTH)
                                        : PIPE_NAME_WIDTH};
    screen.labels = kernel_labels_of(view, ON_SCREEN, screen.name_width, screen.has_edge);
    print_part(&screen, view);
    kernel_labels_destroy(&screen.labels);
}
