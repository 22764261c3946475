#include "sources/mpi/operations.h"

#include "base/map.h"
#include "sources/mpi/sizes.h"

/* Under kt_mpi_lock. Messages that a probe has matched, to their communicator's id and, in the
 * upper half, its peer offset. The receive is not told the communicator. */
static struct kt_map messages;

/* Apart from NCCL's, which are correlation ids. A locked increment would cost a tenth of a call. */
KT_INLINE uint64_t next_key(void)
{
    static _Atomic uint64_t issued = UINT64_C(1) << 62;
    if (kt_mpi_threaded)
        return issued++;
    uint64_t key = atomic_load_explicit(&issued, memory_order_relaxed);
    atomic_store_explicit(&issued, key + 1, memory_order_relaxed);
    return key;
}

void kt_mpi_operation_open(struct kt_mpi_operation *operation, uint64_t now)
{
    struct kt_collective_record *record = &operation->record;
    record->head.tid = kt_tid();
    record->key = next_key();
    record->submit = record->start = now;
    kt_collective_emit(record, KT_OPEN);
}

static void read_status(struct kt_mpi_operation *operation, const void *status)
{
    struct kt_collective_record *record = &operation->record;
    int64_t bytes = -1;
    record->count = record->bytes = KT_UNKNOWN64;
    if (!status)
        return;
    int source = ((const int *)status)[kt_mpi.abi.status_source];
    if (source >= 0)
        record->peer = operation->peer_offset + source;
    if (kt_mpi.ask.Get_elements_x(status, kt_mpi.abi.byte, &bytes) != 0 || bytes < 0)
        return;
    record->bytes = bytes;
    if (!bytes)
        record->count = 0;
    else if (operation->datatype_size && bytes % operation->datatype_size == 0)
        record->count = bytes / operation->datatype_size;
}

void kt_mpi_operation_close(struct kt_mpi_operation *operation, uint64_t now, const void *status)
{
    operation->record.end = now;
    if (operation->receives)
        read_status(operation, status);
    kt_collective_emit(&operation->record, KT_CLOSES);
}

void kt_mpi_operation_withdraw(struct kt_mpi_operation *operation)
{
    kt_collective_emit(&operation->record, KT_OPEN | KT_CLOSES);
}

KT_INLINE void blank(struct kt_mpi_operation *operation, const struct kt_mpi_call *call,
                     uint32_t communicator, int peer_offset)
{
    operation->record = kt_collective_blank(communicator, kt_mpi_name(call->function));
    operation->receives = false;
    operation->peer_offset = peer_offset;
    if (call->function->at.request)
        operation->record.head.flags = KT_COLLECTIVE_NONBLOCKING;
}

/* `second` picks the receiving half of an exchange. False when the peer is MPI_PROC_NULL. */
static bool describe_message(const struct kt_mpi_call *call, bool second,
                             struct kt_mpi_operation *operation)
{
    const struct kt_mpi_positions *at = &call->function->at;
    struct kt_collective_record *record = &operation->record;
    int peer = at->peer ? (int)call->words[second ? at->peer2 : at->peer] : kt_mpi.abi.any_source;
    if (peer == kt_mpi.abi.null_process)
        return false;
    if (peer >= 0)
        record->peer = operation->peer_offset + peer;
    operation->receives = second || call->function->traits & RECEIVES;
    bool own_buffer = second && at->count2;
    operation->datatype_size =
        kt_mpi_measure_message(call, call->words[own_buffer ? at->count2 : at->count],
                               call->words[own_buffer ? at->datatype2 : at->datatype], record);
    if (at->number && record->count != KT_UNKNOWN64) {
        record->count *= (int)call->words[at->number];
        record->bytes *= (int)call->words[at->number];
    }
    return true;
}

/* A failure shows in api_calls, with its code. */
KT_COLD static void fail(const struct kt_mpi_call *call, int result,
                         struct kt_mpi_operation *operations, size_t count)
{
    struct kt_call_record record =
        kt_interposed_call(KT_RUNTIME_MPI, KT_CALL_OTHER, kt_mpi_name(call->function));
    for (size_t i = 0; i < count; i++) {
        operations[i].record.head.flags &= ~KT_COLLECTIVE_SYNCHRONIZES;
        if (kt_mpi_refused(result))
            kt_mpi_operation_withdraw(&operations[i]);
        else
            kt_mpi_operation_close(&operations[i], record.start, NULL);
    }
    record.start = operations->record.start;
    if (kt_wants(KT_RECORD_CALL))
        kt_interposed_return(&record, result);
}

KT_INLINE int perform(struct kt_mpi_call *call, struct kt_mpi_operation *operations, size_t count)
{
    const struct kt_mpi_positions *at = &call->function->at;
    struct kt_mpi_status own_status;
    if (at->status && call->words[at->status] == kt_mpi.abi.ignore_status)
        call->words[at->status] = (kt_word_t)&own_status;
    uint64_t now = kt_ticks();
    for (size_t i = 0; i < count; i++)
        kt_mpi_operation_open(&operations[i], now);

    int result = kt_mpi_forward(call);
    if (KT_UNLIKELY(result != 0)) {
        fail(call, result, operations, count);
    } else if (at->request) {
        kt_mpi_request_follow(kt_mpi_handle_at(call->words[at->request], 0), operations, count);
    } else {
        now = kt_ticks();
        for (size_t i = 0; i < count; i++)
            kt_mpi_operation_close(&operations[i], now, (void *)call->words[at->status]);
    }
    return result;
}

static void describe_collective(const struct kt_mpi_call *call,
                                struct kt_mpi_communicator *communicator,
                                struct kt_mpi_operation *operation)
{
    blank(operation, call, communicator->id, 0);
    kt_mpi_measure_collective(call, communicator, &operation->record);
}

/* Whether its count, datatype and root are all that its description depends on. */
KT_INLINE bool is_plain(const struct kt_mpi_function *function)
{
    return !function->at.request && !function->at.count2 && !(function->traits & COUNTS);
}

KT_INLINE const struct kt_collective_record *recall(const struct kt_mpi_call *call,
                                                    struct kt_mpi_communicator *communicator)
{
    struct kt_mpi_repeat *last = &communicator->repeat;
    kt_word_t count = KT_MPI_ARGUMENT(call, count), datatype = KT_MPI_ARGUMENT(call, datatype),
              root = KT_MPI_ARGUMENT(call, root);
    uint64_t freed = kt_mpi_datatypes_freed;
    if (KT_UNLIKELY(last->function != call->function || last->count != count ||
                    last->datatype != datatype || last->root != root ||
                    last->datatypes_freed != freed)) {
        struct kt_mpi_operation operation;
        describe_collective(call, communicator, &operation);
        *last =
            (struct kt_mpi_repeat){call->function, count, datatype, root, freed, operation.record};
    }
    return &last->record;
}

/* What differs between two calls of one plain collective. */
struct occasion {
    uint64_t start, end, sequence, key;
};

KT_INLINE void fill(struct kt_collective_record *record, const struct kt_collective_record *pattern,
                    struct occasion occasion, uint32_t tid)
{
    *record = *pattern;
    record->head.tid = tid;
    record->submit = record->start = occasion.start;
    record->end = occasion.end;
    record->sequence = occasion.sequence;
    record->key = occasion.key;
}

KT_INLINE void emit_plain(const struct kt_collective_record *pattern, struct occasion occasion,
                          unsigned flags)
{
    struct kt_collective_record *record = kt_reserve(sizeof *record);
    if (!record)
        return;
    fill(record, pattern, occasion, kt_thread_producer->tid);
    record->head.flags = pattern->head.flags | flags;
    kt_commit(sizeof *record);
    /* MPI's first atomic operation would otherwise wait for the next record's cache misses. */
    kt_claim_line(record + 4);
    kt_claim_line((char *)(record + 4) + 64);
}

/* The hot path: as `perform`, but each record is written once, straight into the chunk. */
KT_INLINE int perform_plain(struct kt_mpi_call *call, const struct kt_collective_record *pattern,
                            uint64_t sequence)
{
    struct occasion occasion = {kt_ticks(), 0, sequence, next_key()};
    emit_plain(pattern, occasion, KT_OPEN);
    int result = kt_mpi_forward(call);
    occasion.end = kt_ticks();
    if (KT_LIKELY(result == 0)) {
        emit_plain(pattern, occasion, KT_CLOSES);
    } else {
        struct kt_mpi_operation operation = {0};
        fill(&operation.record, pattern, occasion, kt_tid());
        fail(call, result, &operation, 1);
    }
    return result;
}

static int operate_collective(struct kt_mpi_call *call, struct kt_mpi_communicator *communicator)
{
    /* It counts while paused too, since ranks pause at different moments. */
    uint64_t sequence = communicator->sequence++;
    if (!communicator->is_matched)
        sequence = KT_UNKNOWN64;
    int result;
    if (!kt_wants(KT_RECORD_COLLECTIVE)) {
        result = kt_mpi_forward(call);
    } else if (is_plain(call->function)) {
        result = perform_plain(call, recall(call, communicator), sequence);
    } else {
        struct kt_mpi_operation operation;
        describe_collective(call, communicator, &operation);
        operation.record.sequence = sequence;
        result = perform(call, &operation, 1);
    }
    if (KT_UNLIKELY(result != 0) && kt_mpi_refused(result))
        communicator->sequence--;
    return result;
}

static int operate_message(struct kt_mpi_call *call, uint32_t communicator, int peer_offset)
{
    if (!communicator || !kt_wants(KT_RECORD_COLLECTIVE))
        return kt_mpi_forward(call);
    struct kt_mpi_operation operation;
    blank(&operation, call, communicator, peer_offset);
    return describe_message(call, false, &operation) ? perform(call, &operation, 1)
                                                     : kt_mpi_forward(call);
}

int kt_mpi_operate(struct kt_mpi_call *call)
{
    kt_word_t message = KT_MPI_ARGUMENT(call, message);
    if (message) {
        kt_mpi_lock();
        uint64_t matched = kt_map_remove(&messages, kt_mpi_handle_at(message, 0));
        kt_mpi_unlock();
        return operate_message(call, (uint32_t)matched, (int)(matched >> 32));
    }
    struct kt_mpi_communicator *communicator =
        kt_mpi_communicator(KT_MPI_ARGUMENT(call, communicator));
    if (!communicator)
        return kt_mpi_call_only(call);
    return call->function->at.peer
               ? operate_message(call, communicator->id, communicator->shape.peer_offset)
               : operate_collective(call, communicator);
}

int kt_mpi_exchange(struct kt_mpi_call *call)
{
    static const char *const halves[] = {"send", "receive"};
    static _Atomic uint32_t names[2];
    struct kt_mpi_communicator *communicator =
        kt_mpi_communicator(KT_MPI_ARGUMENT(call, communicator));
    if (!communicator || !kt_wants(KT_RECORD_COLLECTIVE))
        return kt_mpi_forward(call);
    struct kt_mpi_operation operations[2];
    size_t count = 0;
    for (size_t half = 0; half < 2; half++) {
        blank(&operations[count], call, communicator->id, communicator->shape.peer_offset);
        operations[count].record.algorithm = kt_name_once(&names[half], halves[half]);
        count += describe_message(call, half, &operations[count]);
    }
    return count ? perform(call, operations, count) : kt_mpi_forward(call);
}

/* Ranks may start persistent collectives in different orders, so each is numbered apart. */
int kt_mpi_prepare(struct kt_mpi_call *call)
{
    int result = kt_mpi_call_only(call);
    struct kt_mpi_communicator *communicator =
        result == 0 ? kt_mpi_communicator(KT_MPI_ARGUMENT(call, communicator)) : NULL;
    if (!communicator)
        return result;
    struct kt_mpi_operation operation;
    blank(&operation, call, communicator->id, communicator->shape.peer_offset);
    if (!call->function->at.peer) {
        operation.record.communicator = kt_mpi_communicator_branch(communicator);
        if (communicator->is_matched)
            operation.record.sequence = 0;
        kt_mpi_measure_collective(call, communicator, &operation.record);
    } else if (!describe_message(call, false, &operation)) {
        return result;
    }
    kt_mpi_request_keep(kt_mpi_handle_at(KT_MPI_ARGUMENT(call, request), 0), &operation);
    return result;
}

int kt_mpi_match(struct kt_mpi_call *call)
{
    const int *found = (const int *)KT_MPI_ARGUMENT(call, flag);
    int result = found ? kt_mpi_probe(call) : kt_mpi_call_only(call);
    if (result != 0 || (found && !*found) ||
        (int)KT_MPI_ARGUMENT(call, peer) == kt_mpi.abi.null_process)
        return result;
    const struct kt_mpi_communicator *communicator =
        kt_mpi_communicator(KT_MPI_ARGUMENT(call, communicator));
    if (communicator) {
        kt_mpi_lock();
        kt_map_put(&messages, kt_mpi_handle_at(KT_MPI_ARGUMENT(call, message), 0),
                   (uint64_t)communicator->shape.peer_offset << 32 | communicator->id);
        kt_mpi_unlock();
    }
    return result;
}
