/* What the mock CUPTI's two ways of making work share. */
#ifndef MOCK_CUPTI_H
#define MOCK_CUPTI_H

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdbool.h>

bool mock_has_fault(const char *name);
int64_t mock_now(void);
/* The id of a function that the capture has. */
CUpti_CallbackId mock_find(CUpti_CallbackDomain domain, const char *name);
bool mock_is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id);
bool mock_is_on(CUpti_ActivityKind kind);
/* Whether kernels were switched off at some time, and this version then gets graphs wrong. */
bool mock_mislinks_graphs(void);
void mock_call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *call);
/* Hands over a buffer of kernels. */
void mock_deliver(const CUpti_ActivityKernel9 *kernels, size_t count);

void mock_flush_work(bool is_forced);

#endif
