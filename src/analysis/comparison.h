/* Compares the runs of two versions of a program. */
#ifndef KT_ANALYSIS_COMPARISON_H
#define KT_ANALYSIS_COMPARISON_H

#include "analysis/estimate.h"
#include "analysis/prose.h"
#include "analysis/sheet.h"
#include "base/intern.h"
#include "query/trace.h"

enum kt_side {
    KT_BASE,
    KT_NEW
};

struct kt_comparison_request {
    const char *const *paths[2]; /* by side */
    size_t runs[2];
    const struct kt_cut *cut;
    const char *step; /* --step, or NULL */
    double limit_percent;
};

/* Times and calls are means over the runs, for one step or for the whole run. */
struct kt_difference {
    const char *kind, *name, *verdict;
    bool per_step, is_changed;
    double ns[2], calls[2]; /* calls are NaN where there are none to count */
    struct kt_change total, each;
};

/* An interval that reaches beyond both the limit and a doubling rules nothing out. */
static inline bool kt_change_is_vague(struct kt_change change, double limit_percent)
{
    return change.high > 100 && change.high > limit_percent;
}

enum kt_outcome {
    KT_NO_REGRESSION,
    KT_REGRESSION,
    KT_UNCLEAR,      /* beyond the limit, but that may be noise; or within it, but vague */
    KT_INCOMPARABLE, /* no change is given */
};

struct kt_comparison {
    /* The first is what is judged. The others come by the size of their change. */
    struct kt_difference *items;
    size_t count, capacity;
    enum kt_outcome outcome;
    struct kt_prose obstacle; /* why it is KT_INCOMPARABLE */
    const char *partial;      /* the path of a trace with only a part of its run, or NULL */
    struct kt_intern names, step_name;
};

/* Free `out` even after a failure. */
kt_status kt_compare_runs(const struct kt_comparison_request *request, struct kt_comparison *out);
void kt_comparison_free(struct kt_comparison *comparison);

kt_status kt_comparison_print(const struct kt_comparison *comparison,
                              const struct kt_comparison_request *request,
                              enum kt_sheet_format format, FILE *out);

#endif
