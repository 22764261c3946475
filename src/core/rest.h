/* Lets a source switch its runtime off during a pause. Whatever ends the pause first waits for a
 * flush, in which the source switches it on again. So a window never lacks its first work. */
#ifndef KT_CORE_REST_H
#define KT_CORE_REST_H

#include "base/common.h"

/* For one source, as it starts and then in its flush. */

/* Whether this pause or the last is long enough to pay for waking. Ask before collecting work. */
bool kt_rest_is_due(void);
/* False if there has been a window since kt_rest_is_due, or one is about to open. */
bool kt_rest_begin(void);
/* Once this is false, switch everything on, and then call kt_rest_end. */
bool kt_rest_may_go_on(void);
void kt_rest_end(void);
/* Something is still on. During a pause, the next flush then comes sooner. */
void kt_rest_try_again(void);

/* For any thread, holding no lock: ends the rest, and there will be no other. */
void kt_rest_forbid(void);

/* For core. False while no source has asked whether one is due. */
bool kt_rest_is_possible(void);
/* Around the opening of a window, and after a change. The first returns when its wait
 * began, or 0 if it had none. */
uint64_t kt_rest_hold_off(void);
void kt_rest_release(void);
void kt_rest_note_change(void);
void kt_rest_forked(void);

#endif
