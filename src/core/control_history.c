/* When recording went on and off. The drain thread takes the threads' records in no common order,
 * and perhaps seconds late, so it cannot learn this from the records. */
#include "core/control_private.h"
#include "store/format.h"

#define NOWHERE UINT64_MAX

enum {
    /* About as many as full buffers hold with a range between each two. Untouched until used. */
    CAPACITY = 1 << 18,
};

static struct change {
    _Atomic uint64_t time;
    _Atomic uint32_t reason;
    _Atomic uint32_t batch; /* the latest that holds its record, or 0 */
} changes[CAPACITY];

/* Changes alternate, so the first says which are on. */
static struct history {
    _Atomic uint64_t count;
    bool begins_on;
    /* The drain thread's. Ranges between these times need no more in this batch. */
    uint64_t covered_from, covered_to, covered_count;
    uint32_t batches;
} history;

static struct kt_tally forgotten = {
    "ranges", "recording went on and off too often to tell whether the totals should hold them"};

static struct change *at(uint64_t place)
{
    return &changes[place % CAPACITY];
}

static bool is_on(uint64_t place)
{
    return history.begins_on != place % 2;
}

void kt_history_add(const struct kt_window_record *window)
{
    uint64_t place = history.count;
    if (!place)
        history.begins_on = window->on;
    at(place)->time = window->time;
    at(place)->reason = window->reason;
    at(place)->batch = 0;
    history.count = place + 1;
}

/* The latest of `count` changes that is not after `time`, if it and the one before are known. */
static uint64_t find(uint64_t time, uint64_t count)
{
    uint64_t oldest = count - KT_MIN(count, (uint64_t)CAPACITY), low = oldest, high = count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (at(middle)->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > oldest && history.count + 2 < low + CAPACITY ? low - 1 : NOWHERE;
}

static uint64_t end_of(uint64_t place, uint64_t count)
{
    return place + 1 < count ? at(place + 1)->time : UINT64_MAX;
}

bool kt_history_pause_at(uint64_t time, struct kt_pause *pause)
{
    uint64_t count = history.count, place = find(time, count);
    if (place == NOWHERE || is_on(place))
        return false;
    *pause = (struct kt_pause){at(place)->time, end_of(place, count)};
    return pause->start < time;
}

static void write_change(uint64_t place, uint64_t count, kt_record_sink *sink)
{
    struct change *change = at(place);
    bool outlasts_its_batch = count - place <= KT_EARLIER_WINDOWS;
    if (change->batch == history.batches + 1 || (change->batch && outlasts_its_batch))
        return;
    change->batch = history.batches + 1;
    struct kt_window_record window = {
        {KT_RECORD_WINDOW, 0, sizeof window, 0}, change->time, is_on(place), change->reason};
    sink(&window.head);
}

void kt_history_cover(uint64_t time, kt_record_sink *sink)
{
    uint64_t count = history.count;
    if (KT_LIKELY(history.covered_from <= time && time < history.covered_to &&
                  (history.covered_to != UINT64_MAX || history.covered_count == count)))
        return;
    uint64_t place = find(time, count);
    if (place == NOWHERE) {
        if (count + 2 >= CAPACITY)
            kt_tally_add(&forgotten, 1);
        return;
    }
    if (place && !is_on(place))
        write_change(place - 1, count, sink);
    write_change(place, count, sink);
    history.covered_from = at(place)->time;
    history.covered_to = end_of(place, count);
    history.covered_count = count;
}

bool kt_history_is_news(const struct kt_window_record *window)
{
    uint64_t place = find(window->time, history.count);
    if (place == NOWHERE || at(place)->time != window->time || is_on(place) != window->on)
        return true;
    uint32_t none = 0;
    return atomic_compare_exchange_strong(&at(place)->batch, &none, history.batches + 1);
}

void kt_history_end_batch(void)
{
    history.batches++;
    history.covered_to = 0;
}

void kt_history_forked(void)
{
    history = (struct history){0};
}
