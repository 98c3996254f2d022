/* Pieces that every command's JSON shares. Each returns a new reference. */
#ifndef GPUANALYZE_JSON_H
#define GPUANALYZE_JSON_H

#include <jansson.h>

#include "analyzer/base/params.h"
#include "analyzer/summary/classes.h"

/* Raised only if a key changes its meaning. Added keys do not count. */
enum { JSON_SCHEMA = 1 };

json_t *json_rounded(double value);
json_t *json_unless_absent(int64_t value); /* null for ABSENT */
json_t *json_unless_unknown(double value); /* rounded, or null for NAN */
json_t *json_estimate(struct estimate estimate);
json_t *json_classes(const int64_t classes[CLASS_COUNT]);
json_t *json_notes(const note_list *notes);
json_t *json_params(const struct params *params);

/* Prints the document on stdout, and releases it. */
void json_print(json_t *document);

#endif
