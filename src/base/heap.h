/* Binary heaps in arrays of any type, with the first item on top. Macros, so that the comparison is
 * inlined: `precedes` is called with two items, and then any further arguments. */
#ifndef KT_BASE_HEAP_H
#define KT_BASE_HEAP_H

#include <stddef.h>

/* Adds `item` to a heap of `count`, which has room for it. */
#define KT_HEAP_ADD(heap, count, item, precedes)                                                   \
    do {                                                                                           \
        __auto_type items_ = (heap);                                                               \
        __auto_type rising_ = (item);                                                              \
        size_t at_ = (count);                                                                      \
        for (; at_ && precedes(rising_, items_[(at_ - 1) / 2]); at_ = (at_ - 1) / 2)               \
            items_[at_] = items_[(at_ - 1) / 2];                                                   \
        items_[at_] = rising_;                                                                     \
    } while (0)

/* Moves the item at `at` down to its place. */
#define KT_HEAP_SIFT(heap, count, at, precedes, ...)                                               \
    do {                                                                                           \
        __auto_type items_ = (heap);                                                               \
        size_t at_ = (at), count_ = (count);                                                       \
        __auto_type sinking_ = items_[at_];                                                        \
        for (size_t child_; (child_ = 2 * at_ + 1) < count_; at_ = child_) {                       \
            child_ += child_ + 1 < count_ &&                                                       \
                      precedes(items_[child_ + 1], items_[child_], ##__VA_ARGS__);                 \
            if (!precedes(items_[child_], sinking_, ##__VA_ARGS__))                                \
                break;                                                                             \
            items_[at_] = items_[child_];                                                          \
        }                                                                                          \
        items_[at_] = sinking_;                                                                    \
    } while (0)

#endif
