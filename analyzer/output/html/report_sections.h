/* The longer sections of the report's page. Each writes nothing if it has nothing to say. */
#ifndef GPUANALYZE_REPORT_SECTIONS_H
#define GPUANALYZE_REPORT_SECTIONS_H

#include "analyzer/findings/diagnosis.h"
#include "analyzer/output/html/page.h"
#include "analyzer/summary/job.h"

void write_failures(struct page *page, const struct run *run, size_t top);

void write_findings(struct page *page, const struct diagnosis *diagnosis);

/* Unfinished work, kernels, copies and ranges. */
void write_site_tables(struct page *page, const struct report *report, size_t top);

/* Which run and process the page is on, and what the other processes add to its findings. */
void write_selection(struct page *page, const struct job *job);
void write_job(struct page *page, const struct job *job, size_t top);

#endif
