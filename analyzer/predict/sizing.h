/* Decides what the size of a study's runs is, and reads the sizes that the user asks about. */
#ifndef GPUANALYZE_SIZING_H
#define GPUANALYZE_SIZING_H

#include "analyzer/predict/study.h"

/* Sets the study's source, axes and fixed parameters, and each sample's size. Returns NULL, or why
 * that is impossible, which the caller frees. */
char *size_samples(struct study *study);

/* Where the size is the bytes uploaded, those of them that every size has, such as a model's
 * weights; otherwise 0. It needs the study's levels. */
double fixed_size_of(const struct study *study);

/* Reads "n=1e9" or "input=big.fa". False, with a message, unless it names the study's axes. An axis
 * that no one has named takes the user's name for it. */
bool size_of_target(struct study *study, const char *text, struct size *size);

/* False, with a message, if two parameters always grew together, and `size` parts them. */
bool size_is_answerable(const struct study *study, struct size size);

#endif
