/* Fills a Run from rows in the trace format's terms, which every input translates into. Rows may
 * come in any order, and may refer to definitions that were lost; a definition that does come must
 * come before the rows that use it. Values are checked here, so the models can trust a Run. */
#ifndef GPUANALYZE_BUILDER_H
#define GPUANALYZE_BUILDER_H

#include "analyzer/run/feeder.h"

struct builder;

/* `most_definitions` limits the distinct things that the rows may name; 0 leaves the usual limit.
 */
struct builder *builder_create(struct run *run, size_t most_definitions);

void builder_add_string(struct builder *builder, int64_t id, const void *bytes, size_t size);
void builder_add_module(struct builder *builder, const Gpuprof__Module *module);
void builder_add_frame(struct builder *builder, const struct frame_row *row);
void builder_add_symbol(struct builder *builder, const struct symbol_row *row);
void builder_add_phase(struct builder *builder, const struct phase_row *row);
void builder_add_sample(struct builder *builder, const struct sample_row *row);
void builder_add_host_sample(struct builder *builder, const struct host_sample_row *row);

/* Rows of calls and work are either added one by one, and then all held, or left in their file. */
void builder_add_call(struct builder *builder, const struct call_row *row);
void builder_add_work(struct builder *builder, const struct work_row *row);
struct source *builder_source(struct builder *builder);

/* Valid until the next call to the builder. */
struct device *builder_device(struct builder *builder, int64_t id);

/* The limit that the rows so far have passed, in words, or NULL. */
const char *builder_passed_limit(const struct builder *builder);

/* Reads the events once (scan.h), and frees the builder. Sites come later, from sites.h. Returns
 * the limit that was passed, or NULL. After one, the run is good only for run_destroy. */
const char *builder_finish(struct builder *builder);

/* Instead of that, for a refused input. */
void builder_destroy(struct builder *builder);

/* For tests: runs that are built from now on have segments of this size, however short they are. */
extern size_t forced_segment_rows;

#endif
