/* Getting into runtimes without `kerntrace run`, and saying where that came too late. */
#ifndef KT_CORE_ARM_H
#define KT_CORE_ARM_H

#include "core/catalog.h"

/* Why a runtime or a marker dialect will be missing, for each that will. */
struct kt_gaps {
    size_t count;
    struct {
        const char *kind; /* of the loss */
        char reason[512];
    } items[10];
};

/* Hooks the runtimes behind these public kinds, where they are already initialised. */
void kt_runtimes_reach(uint64_t kinds, struct kt_gaps *gaps);
/* Lists them as losses. KT_PARTIAL when there are any. */
kt_status kt_gaps_report(const struct kt_gaps *gaps);

void kt_arm_forked(void);

#endif
