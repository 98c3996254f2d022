/* A sweep's folder, and which of the runs in it need not be made again. A run is STEM.csv, or
 * STEM.pb, or a job's STEM.rank0.pb and so on; and beside it, STEM.csv.inputs or STEM.pb.inputs. */
#ifndef GPUANALYZE_SWEEP_FOLDER_H
#define GPUANALYZE_SWEEP_FOLDER_H

#include <stdbool.h>
#include <stddef.h>

/* Creates the folder. Runs already there count as done, so they must be of this command. False,
 * with a message, if they are not or it cannot be written to. */
bool sweep_folder_claim(const char *folder, char *const *command);

enum review {
    REVIEW_STRICTLY, /* a run stays only if all that it used is known to be unchanged */
    REVIEW_WHOLENESS,
};

/* Moves the runs that cannot be kept to earlier/, and says why. It takes every size, since
 * `predict` will. `param` is the name that their files begin with. False if one cannot be moved. */
bool sweep_folder_review(const char *folder, const char *param, enum review review);

/* False, with a message, if something has changed that one of the runs used. */
bool sweep_folder_is_current(const char *folder, const char *param);

/* `kind` is "pb" or "csv". */
bool sweep_has_run(const char *stem, const char *kind);

/* Into earlier/ next to it. False after a message. */
bool sweep_move_to_earlier(const char *path);

#endif
