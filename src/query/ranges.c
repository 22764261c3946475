#include "query/ranges.h"

#include <string.h>

struct kt_range_thread {
    struct kt_range_node *newest; /* of its open ranges: the owner of what it does */
    int64_t since_ns;             /* when that last changed */
    bool listed;                  /* a THREAD record has come */
};

/* The nested ranges of one thread, source and domain. */
struct stack {
    struct kt_range_thread *thread;
    struct kt_range_node *top;
};

struct links {
    struct kt_range_node *older, *newer;
};

struct kt_range_node {
    struct kt_open_range open;
    uint64_t user[KT_RANGE_USER_WORDS];
    struct links in_process, in_thread;
    struct kt_range_thread *thread; /* NULL once another thread has taken its tid */
    struct stack *stack;            /* NULL for a span */
    struct kt_range_node *below;    /* the one that the same kind of end would close next */
    size_t holds;                   /* 1 while it is open, and 1 for each child in memory */
    bool selected;                  /* by the cut by range, if there is one */
    bool ended, recorded;
    char *text; /* room for names that are not the trace's; it stays with a spare node */
    size_t text_capacity;
};

static struct kt_range_node *node_of(const struct kt_open_range *open)
{
    return (struct kt_range_node *)open;
}

/* Memory */

static void *find_or_make(struct kt_ranges *ranges, struct kt_map *map, uint64_t key, size_t size)
{
    void *item = (void *)(uintptr_t)kt_map_get(map, key);
    if (item)
        return item;
    item = kt_arena_alloc(&ranges->arena, size);
    if (item && kt_map_put(map, key, (uintptr_t)item))
        return item;
    ranges->failed = true;
    return NULL;
}

static struct kt_range_thread *find_thread(struct kt_ranges *ranges, uint32_t tid)
{
    return find_or_make(ranges, &ranges->threads, tid, sizeof(struct kt_range_thread));
}

static uint64_t marker_key(const struct kt_template *template, uint64_t id)
{
    uint64_t source = template->flags >> KT_MARKER_SOURCE_SHIFT;
    return kt_hash((uint64_t[]){id, source << 32 | template->domain}, 2 * sizeof id);
}

static struct stack *find_stack(struct kt_ranges *ranges, struct kt_template *template)
{
    if (template->place)
        return template->place;
    struct stack *stack =
        find_or_make(ranges, &ranges->stacks, marker_key(template, template->tid), sizeof *stack);
    if (stack && !stack->thread)
        stack->thread = find_thread(ranges, template->tid);
    return template->place = stack && stack->thread ? stack : NULL;
}

/* Not recursive, since ranges may be nested very deep. */
static void release(struct kt_ranges *ranges, struct kt_range_node *node)
{
    while (node && !--node->holds) {
        node->below = ranges->spare;
        ranges->spare = node;
        node = node_of(node->open.parent);
    }
}

static void skip_parent(struct kt_ranges *ranges, struct kt_range_node *node)
{
    struct kt_range_node *parent = node_of(node->open.parent);
    node->open.parent = parent->open.parent;
    if (node->open.parent)
        node_of(node->open.parent)->holds++;
    release(ranges, parent);
}

/* A range that lay wholly in a pause was never there, so it is no one's parent. */
static void skip_unrecorded_parents(struct kt_ranges *ranges, struct kt_range_node *node)
{
    struct kt_range_row *range = &node->open.range;
    for (struct kt_range_node *parent;
         (parent = node_of(node->open.parent)) && parent->ended && !parent->recorded;) {
        range->parent_id = parent->open.range.parent_id;
        range->inferred =
            range->parent_id != KT_NULL && (range->inferred || parent->open.range.inferred);
        skip_parent(ranges, node);
    }
}

static void release_ended(struct kt_ranges *ranges)
{
    struct kt_range_node *node = ranges->ended;
    ranges->ended = NULL;
    /* Ranges that each outlast the one before would otherwise all stay, as one chain. One that was
     * not recorded keeps its parent, for its children to take over. */
    if (node && node->holds > 1) {
        skip_unrecorded_parents(ranges, node);
        while (node->recorded && node->open.parent && node_of(node->open.parent)->ended)
            skip_parent(ranges, node);
    }
    release(ranges, node);
}

static bool copy_names(struct kt_range_node *node)
{
    struct kt_range_row *range = &node->open.range;
    size_t raw_size = strlen(range->raw_name) + 1;
    size_t size = range->name == range->raw_name ? 0 : strlen(range->name) + 1;
    if (raw_size + size > node->text_capacity &&
        !kt_vector_grow(&node->text, &node->text_capacity, raw_size + size, 1))
        return false;
    range->raw_name = memcpy(node->text, range->raw_name, raw_size);
    range->name = size ? memcpy(node->text + raw_size, range->name, size) : range->raw_name;
    return true;
}

static struct kt_range_node *make_node(struct kt_ranges *ranges, const struct kt_template *template)
{
    if (!ranges->spare)
        ranges->spare = kt_arena_alloc(&ranges->arena, sizeof *ranges->spare);
    struct kt_range_node *node = ranges->spare;
    if (node)
        memcpy(&node->open.range, &template->row, sizeof node->open.range);
    if (!node || (template->text_is_ours && !copy_names(node))) {
        ranges->failed = true;
        return NULL;
    }
    ranges->spare = node->below;
    memset(node->user, 0, sizeof node->user);
    node->open.user = node->user;
    node->open.range.row.owner = &node->open;
    node->open.total_ns = node->open.self_ns = 0;
    node->open.begins = node->ended = false;
    node->holds = 1;
    return node;
}

/* Beginnings and ends */

static struct kt_range_node *owner_on(const struct kt_ranges *ranges,
                                      const struct kt_range_thread *thread)
{
    return thread && thread->newest ? thread->newest : ranges->main->newest;
}

static void charge_self_time(const struct kt_ranges *ranges, struct kt_range_thread *thread)
{
    /* The ranges that were inside it may have been dropped. */
    int64_t now_ns = KT_MAX(ranges->now_ns, ranges->process->kept_from_ns);
    if (thread->newest)
        thread->newest->open.self_ns += now_ns - thread->since_ns;
    thread->since_ns = now_ns;
}

static void adopt(struct kt_ranges *ranges, struct kt_range_node *node, bool matches)
{
    struct kt_range_node *parent = owner_on(ranges, node->thread);
    node->selected = !ranges->trace->info.cut.ranges || matches || (parent && parent->selected);
    node->open.parent = NULL;
    if (!parent)
        return;
    node->open.range.parent_id = parent->open.range.row.range_id;
    node->open.range.inferred = parent->thread != node->thread;
    if (parent->selected) {
        node->open.parent = &parent->open;
        parent->holds++;
    }
}

static struct kt_range_node *begin(struct kt_ranges *ranges, const struct kt_template *template,
                                   struct kt_range_thread *thread, struct stack *stack)
{
    struct kt_range_node *node = thread ? make_node(ranges, template) : NULL;
    if (!node)
        return NULL;
    struct kt_row *row = &node->open.range.row;
    row->range_id = ranges->last_id;
    row->start_ns = row->submit_ns = ranges->now_ns;
    node->thread = thread;
    node->stack = stack;
    node->open.is_span = !stack;
    adopt(ranges, node, template->matches);

    charge_self_time(ranges, thread);
    node->in_thread = (struct links){thread->newest};
    if (thread->newest)
        thread->newest->in_thread.newer = node;
    node->in_process = (struct links){ranges->newest};
    if (ranges->newest)
        ranges->newest->in_process.newer = node;
    thread->newest = ranges->newest = node;
    if (!ranges->unannounced)
        ranges->unannounced = node;
    return node;
}

static void unlink_node(struct kt_ranges *ranges, struct kt_range_node *node)
{
    struct links links = node->in_process;
    if (ranges->unannounced == node)
        ranges->unannounced = links.newer;
    *(links.newer ? &links.newer->in_process.older : &ranges->newest) = links.older;
    if (links.older)
        links.older->in_process.newer = links.newer;
    if (!node->thread)
        return;
    charge_self_time(ranges, node->thread);
    links = node->in_thread;
    *(links.newer ? &links.newer->in_thread.older : &node->thread->newest) = links.older;
    if (links.older)
        links.older->in_thread.newer = links.newer;
}

/* Takes the range out of the open ones, and returns its row unless that is left out. */
static const struct kt_row *finish(struct kt_ranges *ranges, struct kt_range_node *node, bool ends)
{
    struct kt_row *row = &node->open.range.row;
    int64_t now_ns = ranges->now_ns;
    unlink_node(ranges, node);
    ranges->ended = node;
    node->ended = true;
    node->open.begins = false;
    node->open.total_ns = now_ns - row->start_ns;
    if (ends) {
        row->end_ns = now_ns;
        row->duration_ns = node->open.total_ns;
    }
    node->recorded = kt_process_was_recording(ranges->process, row->start_ns, now_ns);
    if (!node->recorded && node->thread && node->in_thread.older)
        node->in_thread.older->open.self_ns += node->open.self_ns;
    if (!node->recorded || !node->selected ||
        !kt_overlaps(ranges->trace->period, row->start_ns, now_ns))
        return NULL;
    skip_unrecorded_parents(ranges, node);
    return row;
}

static const struct kt_row *take_edge(struct kt_ranges *ranges, struct kt_template *template)
{
    struct stack *stack = find_stack(ranges, template);
    if (!stack)
        return NULL;
    struct kt_range_node *top = stack->top;
    if (template->flags & KT_MARKER_ENDS) {
        stack->top = top ? top->below : NULL;
        return top ? finish(ranges, top, true) : NULL;
    }
    struct kt_range_node *node = begin(ranges, template, stack->thread, stack);
    if (node) {
        node->below = top;
        stack->top = node;
    }
    return NULL;
}

static const struct kt_row *take_span(struct kt_ranges *ranges, struct kt_template *template,
                                      uint64_t id)
{
    uint64_t key = marker_key(template, id);
    struct kt_range_node *top = (void *)(uintptr_t)kt_map_remove(&ranges->spans, key), *next;
    bool ends = template->flags & KT_MARKER_ENDS;
    if (ends) {
        next = top ? top->below : NULL;
    } else {
        next = begin(ranges, template, find_thread(ranges, template->tid), NULL);
        if (next)
            next->below = top;
    }
    if (next && !kt_map_put(&ranges->spans, key, (uintptr_t)next))
        ranges->failed = true;
    return ends && top ? finish(ranges, top, true) : NULL;
}

/* What the last thread with this tid left open stays open, but owns nothing more. */
static void take_thread(struct kt_ranges *ranges, const struct kt_record *record)
{
    struct kt_range_thread *thread = find_thread(ranges, record->tid);
    if (!thread || record->flags & (KT_THREAD_NAMED | KT_THREAD_SEEN))
        return;
    if (thread->listed && thread != ranges->main) {
        charge_self_time(ranges, thread);
        for (struct kt_range_node *node = thread->newest; node; node = node->in_thread.older) {
            node->thread = NULL;
            if (node->stack)
                node->stack->top = NULL;
        }
        thread->newest = NULL;
    }
    thread->listed = true;
}

const struct kt_row *kt_ranges_take(struct kt_ranges *ranges, struct kt_page *page, size_t index)
{
    const struct kt_block *block = &page->block;
    release_ended(ranges);
    int64_t ns = kt_page_ticks_ns(page, block->series[0][index]);
    ranges->now_ns = KT_MAX(ranges->now_ns, ns);
    if (block->kind == KT_RECORD_THREAD) {
        take_thread(ranges, block->shapes.items[block->shape_of[index]]);
        return NULL;
    }
    struct kt_template *template = kt_page_template(page, index);
    /* Hidden ranges use up their ids too, so that a cut changes none. */
    ranges->last_id += !(template->flags & KT_MARKER_ENDS);
    if (template->hidden)
        return NULL;
    return block->kind == KT_RECORD_EDGE ? take_edge(ranges, template)
                                         : take_span(ranges, template, block->series[1][index]);
}

const struct kt_row *kt_ranges_announce(struct kt_ranges *ranges, int64_t until_ns)
{
    /* Whenever a range is certain to be kept, so are all that began before it. */
    for (struct kt_range_node *node; (node = ranges->unannounced);) {
        int64_t start_ns = node->open.range.row.start_ns, end_ns = KT_MAX(until_ns, ranges->now_ns);
        if (!kt_overlaps(ranges->trace->period, start_ns, end_ns) ||
            !kt_process_was_recording(ranges->process, start_ns, end_ns))
            break;
        ranges->unannounced = node->in_process.newer;
        if (node->selected) {
            skip_unrecorded_parents(ranges, node);
            node->open.begins = true;
            return &node->open.range.row;
        }
    }
    return NULL;
}

const struct kt_row *kt_ranges_next_unfinished(struct kt_ranges *ranges)
{
    const struct kt_row *row = NULL;
    while (!row && ranges->newest) {
        release_ended(ranges);
        ranges->now_ns = KT_MAX(ranges->now_ns, ranges->process->last_ns);
        row = finish(ranges, ranges->newest, false);
    }
    return row;
}

/* Owners */

static struct kt_range_node *find_owner(struct kt_ranges *ranges, struct kt_template *template)
{
    /* Neither a time that is NULL nor one whose ranges were dropped has an owner. */
    if (!template->tid || template->row.submit_ns < ranges->process->kept_from_ns)
        return NULL;
    if (!template->place)
        template->place = find_thread(ranges, template->tid);
    return owner_on(ranges, template->place);
}

bool kt_ranges_own(struct kt_ranges *ranges, struct kt_template *template)
{
    struct kt_range_node *owner = find_owner(ranges, template);
    template->row.owner = owner ? &owner->open : NULL;
    template->row.range_id = owner ? owner->open.range.row.range_id : KT_NULL;
    if (!owner)
        return !ranges->trace->info.cut.ranges;
    owner->open.begins = false;
    return owner->selected;
}

bool kt_ranges_own_device_range(struct kt_ranges *ranges, struct kt_template *template)
{
    enum {
        MOST_AT_ONE_INSTANT = 16
    };
    struct kt_range_row *range = (void *)&template->row;
    struct kt_range_node *host = find_owner(ranges, template), *node = host;
    /* On a coarse clock, a range inside the host range may have begun at the same instant. */
    for (int i = 0; i < MOST_AT_ONE_INSTANT && node; i++, node = node->in_thread.older) {
        const struct kt_range_row *other = &node->open.range;
        if (other->row.start_ns != range->row.submit_ns)
            break;
        if (other->raw_name && range->raw_name && !strcmp(other->raw_name, range->raw_name)) {
            host = node;
            break;
        }
    }
    range->row.range_id = ++ranges->last_id;
    range->row.owner = host ? &host->open : NULL;
    range->parent_id = host ? host->open.range.row.range_id : KT_NULL;
    range->inferred = host && host->thread != template->place;
    if (host)
        host->open.begins = false;
    return !ranges->trace->info.cut.ranges || template->matches || (host && host->selected);
}

/* Lifetime */

void kt_ranges_free(struct kt_ranges *ranges)
{
    release_ended(ranges);
    for (struct kt_range_node *node = ranges->newest; node; node = node->in_process.older)
        release(ranges, node);
    for (struct kt_range_node *node = ranges->spare; node; node = node->below)
        free(node->text);
    kt_map_free(&ranges->threads);
    kt_map_free(&ranges->stacks);
    kt_map_free(&ranges->spans);
    kt_arena_free(&ranges->arena);
    *ranges = (struct kt_ranges){ranges->trace};
}

kt_status kt_ranges_start(struct kt_ranges *ranges, const struct kt_process *process)
{
    kt_ranges_free(ranges);
    ranges->process = process;
    ranges->main = find_thread(ranges, process->stream.header.pid);
    return ranges->main ? KT_OK : kt_fail_memory();
}
