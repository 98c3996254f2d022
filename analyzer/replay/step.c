#include "analyzer/replay/step.h"

/* Copying this takes a third of the time of the `rep stos` that a compound literal becomes. It has
 * a file to itself because a compiler that sees its value turns the copy into just that. */
const struct step blank_step = {.origin = NONE,
                                .stream = NONE,
                                .event = NONE,
                                .mark = NONE,
                                .awaited_mark = NONE,
                                .holder = NONE};
