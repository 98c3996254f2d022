/* The kernels of main.c, beside those that all fault programs share. In
 * those that work on a square, `count` is its side. */
#ifndef REFERENCE_APPS_FAULTS_KERNEL_PAIRS_KERNELS_H
#define REFERENCE_APPS_FAULTS_KERNEL_PAIRS_KERNELS_H

#include "reference-apps/faults/kernels.h"

enum { SMALL_TILE = 4, LARGE_TILE = 16 };

/* A thread for each element of a square. */
KERNEL blur(struct operands on);
KERNEL multiply(struct operands on);
KERNEL multiply_in_small_tiles(struct operands on);
KERNEL multiply_in_large_tiles(struct operands on);
KERNEL escape(struct operands on);
KERNEL live(struct operands on);
KERNEL dilate(struct operands on);

/* Any grid: its threads share the work. */
KERNEL total(struct operands on);    /* adds all of in[] to out[0] */
KERNEL sum_rows(struct operands on); /* blockDim.x threads share a row of table_words words */
KERNEL attract(struct operands on);  /* gridDim.y blocks share each body's partners */
KERNEL crack(struct operands on);    /* counts the keys whose hash is small */
KERNEL peak(struct operands on);     /* gridDim.y blocks share each column of table_words rows */
KERNEL assign(struct operands on);   /* the nearest of table_words centres, for each word */

/* A thread for each word. */
KERNEL count_bins(struct operands on);
KERNEL bisect(struct operands on);
KERNEL expose(struct operands on);  /* what main.c's `exposing` does in three kernels */
KERNEL descend(struct operands on); /* and `descending` in four; `table` is written too */
KERNEL scale(struct operands on);
KERNEL add(struct operands on);
KERNEL clip(struct operands on);
KERNEL square(struct operands on);
KERNEL grade(struct operands on); /* scale, clip, square and scale */
KERNEL drift(struct operands on); /* what main.c's `drifting` does in five kernels */

#endif
