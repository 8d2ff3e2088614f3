/* Short names for the compiler's attributes, and the few macros that every folder uses. */
#pragma once

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define SCOPED(release) __attribute__((cleanup(release)))
/* A function of a hot loop, which must be inlined whatever its size. */
#define HOT __attribute__((always_inline)) static inline
/* A function that a hot loop seldom calls, and should spend no registers on. */
#define COLD __attribute__((cold))
/* A function with a hot loop. gcc would hoist so much out of its branches that the rest spills. */
#ifdef __clang__
#define UNHOISTED
#else
#define UNHOISTED __attribute__((optimize("no-tree-pre", "no-code-hoisting", "no-gcse")))
#endif
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for a qsort comparison. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))
/* `unit` is a power of two. */
#define ROUND_DOWN(value, unit) ((value) & ~((__typeof__(value))(unit)-1))
#define ROUND_UP(value, unit) ROUND_DOWN((value) + (unit)-1, unit)
