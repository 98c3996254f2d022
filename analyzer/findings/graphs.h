/* What the two faults of launch-bound share: chains of launches that become graphs. */
#ifndef GPUANALYZE_GRAPHS_H
#define GPUANALYZE_GRAPHS_H

#include "analyzer/findings/repair.h"

enum { OPENS_GRAPH = 1, IN_GRAPH };

/* A line with fewer is not worth a graph. */
enum { LEAST_LAUNCHES = 32 };

/* A finding's `calls` are the launches that join a graph, which leaves out each one's first. */
struct graph_facts {
    double graphs, kernel_ns, launch_ns;
    double repeats; /* of the launch before, with a grid that leaves the GPU almost empty */
    int longest;
};

void merge_graphs(void *facts, const void *other_facts);

/* Makes a launch a node, and pays for building the longest graph once. The repair's state is an
 * int. */
void make_node(struct repair *repair, struct step *step);

#endif
