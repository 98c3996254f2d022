#include "analyzer/findings/graphs.h"

void merge_graphs(void *whole_facts, const void *other_facts)
{
    struct graph_facts *facts = whole_facts;
    const struct graph_facts *other = other_facts;
    facts->graphs += other->graphs;
    facts->repeats += other->repeats;
    facts->kernel_ns += other->kernel_ns;
    facts->launch_ns += other->launch_ns;
    facts->longest = (int)max_i64(facts->longest, other->longest);
}

void make_node(struct repair *repair, struct step *step)
{
    const struct graph_facts *facts = repair->finding->facts;
    int *instantiated = repair->state;
    if (*instantiated < facts->longest) {
        ++*instantiated;
        step->cost_ns += pay_ns(repair, PRICE_INSTANTIATE_NODE, 1);
    }
    step->duration_ns =
        fmax(step->duration_ns - EMPTY_KERNEL_NS, 0) + pay_ns(repair, PRICE_GRAPH_NODE, 1);
    step->hold_ns = fmin(step->hold_ns, step->duration_ns);
}
