/* Traces hold these numbers, so none may ever change. A new one goes at the end of its list. */
#include "unit.h"

#include "schema/schema.h"

static void check_order(const unsigned *values, size_t count, const char *names)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] != i)
            fail_msg("number %zu of %s has become %u", i, names, values[i]);
}

#define COUNT_FROM_ZERO(...)                                                                       \
    check_order((const unsigned[]){__VA_ARGS__}, KT_COUNT(((const unsigned[]){__VA_ARGS__})),      \
                #__VA_ARGS__)

/* The committed traces show a word by its number, and would not notice if only its enum moved. */
static void enums_keep_their_numbers(void **state)
{
    COUNT_FROM_ZERO(KT_RUNTIME_CUDA, KT_RUNTIME_OPENCL, KT_RUNTIME_NCCL, KT_RUNTIME_RCCL,
                    KT_RUNTIME_MPI, KT_RUNTIME_HIP, KT_RUNTIME_HSA);
    COUNT_FROM_ZERO(KT_CALL_LAUNCH, KT_CALL_COPY, KT_CALL_ALLOCATE, KT_CALL_BUILD, KT_CALL_WAIT,
                    KT_CALL_OTHER);
    COUNT_FROM_ZERO(KT_KERNEL_COMPUTE, KT_KERNEL_COMMUNICATION);
    COUNT_FROM_ZERO(KT_HOST_TO_DEVICE, KT_DEVICE_TO_HOST, KT_DEVICE_TO_DEVICE, KT_HOST_TO_HOST,
                    KT_FILL);
    COUNT_FROM_ZERO(KT_MEMORY_ALLOCATE, KT_MEMORY_FREE);
    COUNT_FROM_ZERO(KT_MEMORY_DEVICE, KT_MEMORY_PINNED, KT_MEMORY_MANAGED);
    COUNT_FROM_ZERO(KT_OVERHEAD_OTHER, KT_OVERHEAD_JIT, KT_OVERHEAD_MODULE_LOAD,
                    KT_OVERHEAD_FUNCTION_LOAD, KT_OVERHEAD_COMMAND_BUFFER_FULL, KT_OVERHEAD_CUPTI,
                    KT_OVERHEAD_TRACER_STALL, KT_OVERHEAD_TRACER_START);
    COUNT_FROM_ZERO(KT_LIFE_EXITED, KT_LIFE_EXECUTED, KT_LIFE_GOES_ON, KT_LIFE_COPIED);
    COUNT_FROM_ZERO(KT_SOURCE_KERNTRACE, KT_SOURCE_NVTX, KT_SOURCE_ITT, KT_SOURCE_ROCTX,
                    KT_SOURCE_MSTX, KT_SOURCE_TORCH);
    COUNT_FROM_ZERO(KT_VALUE_SIGNED, KT_VALUE_UNSIGNED, KT_VALUE_DOUBLE, KT_VALUE_TEXT);
    COUNT_FROM_ZERO(KT_CODE_ELF, KT_CODE_CUBIN, KT_CODE_SOURCE);
    COUNT_FROM_ZERO(KT_PAGING_MIGRATE, KT_PAGING_FAULT, KT_PAGING_QUEUE_SUSPEND, KT_PAGING_UNMAP);
    COUNT_FROM_ZERO(KT_PAGING_BY_PREFETCH, KT_PAGING_BY_DEVICE_FAULT, KT_PAGING_BY_HOST_FAULT,
                    KT_PAGING_BY_EVICTION, KT_PAGING_BY_SPECULATION, KT_PAGING_BY_ACCESS_COUNTERS);
    COUNT_FROM_ZERO(KT_PAGING_READ, KT_PAGING_WRITE, KT_PAGING_ATOMIC, KT_PAGING_PREFETCH);
}

/* The committed traces guard the other flags. */
static void flags_that_no_table_shows_keep_their_bits(void **state)
{
    assert_int_equal(KT_CLOSES, 1 << 1);
    assert_int_equal(KT_MARKER_PAUSED, 1 << 4);
    assert_int_equal(KT_DEVICE_RANGE_INSTANT, 1 << 2);
    assert_int_equal(KT_TOTAL_UNNAMED, 1 << 2);
    assert_int_equal(KT_REPETITIONS_OVERLAP, 1 << 3);
    assert_int_equal(KT_REPETITION_INHERITED, 1 << 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enums_keep_their_numbers),
        cmocka_unit_test(flags_that_no_table_shows_keep_their_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
