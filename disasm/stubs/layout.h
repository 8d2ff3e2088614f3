/*
 * The memory that stubs and the tracer share: control blocks, records and the watch table.
 *
 * The helpers' assembly includes this too, hence the macros. The tracee can write to all of it, so
 * the tracer keeps its own copy of whatever it relies on.
 */
#pragma once

/* A thread's control block, at its GS base. First, the cache line of the fast path. */
#define CONTROL_CURSOR 0        /* where the next record goes; storing it commits one */
#define CONTROL_MINUS_LIMIT 8   /* negated: how far the cursor may go before the stub looks again */
#define CONTROL_MARKER 16       /* inverted: the rsp at the `ret` that the last event was; or 0 */
#define CONTROL_LIVENESS 24     /* the address of the liveness word */
#define CONTROL_WATCH_TABLE 32  /* its address, plus the shift that makes a hash an index */
#define CONTROL_ERRNO_OFFSET 40 /* from the FS base; 0 if it is not known */
#define CONTROL_DROPPED 48      /* how many events were ever dropped */
#define CONTROL_MODE 56         /* the bits below */
#define CONTROL_REMEMBERED 64   /* the words of STEP_REMEMBER */
/* A line that the stub writes now and then, and the reader polls. */
#define CONTROL_DOORBELL 128       /* changes whenever the stub looks for room */
#define CONTROL_WRAPPED_AT 136     /* where the cursor last left for the ring's start */
#define CONTROL_DROPPED_BEFORE 144 /* CONTROL_DROPPED when the stub last took up writing again */
#define CONTROL_FULL_SINCE 152     /* the TSC when the thread last had to wait */
#define CONTROL_SLEPT 160          /* the ticks that it has ever slept */
#define CONTROL_IS_ASLEEP 168      /* a futex, which the reader clears to wake it */
#define CONTROL_WANTED 176         /* the room that it sleeps for */
#define CONTROL_CORE 184           /* where the stub last found room, in CORE_MASK */
/* A line that the reader writes. */
#define CONTROL_TAIL 192 /* the first byte that is not yet read */
#define CONTROL_RING_START 200
#define CONTROL_RING_END 208
#define CONTROL_SELF 216 /* the block's own address */
/* The stub's working memory. */
#define CONTROL_SCRATCH 256
#define CONTROL_SIZE 512

#define MODE_DROP 1         /* a full ring drops events, and does not stop the thread */
#define MODE_SYSTEM_CLOCK 2 /* ticks are nanoseconds of CLOCK_MONOTONIC_RAW */
#define MODE_SLEEP 4        /* a full ring has the thread sleep on a futex, and does not stop it */

/* What the kernel leaves in a robust futex whose owner has died: FUTEX_OWNER_DIED. */
#define LIVENESS_DEAD 0x40000000

/* Linux keeps the number of each core in the limit of this segment, for the vDSO's `getcpu`. */
#define CORE_SEGMENT 0x7b
#define CORE_MASK 0xfff

#define RECORD_TICKS 0
#define RECORD_EVENT 8
#define RECORD_STACK 12
#define RECORD_SIZE 18
#define RECORD_PAYLOAD 20
#define RECORD_STACK_BITS 48
#define RECORD_STACK_MASK 0xffffffffffff

/* A stub stores whole words and vectors, and so up to this many bytes past a record's end. */
#define RECORD_OVERRUN 64
/* A stub rings the doorbell after about this many bytes. */
#define RING_STRIDE 16384

/*
 * The watch table is a power of two of words, probed linearly. A word is 0, or an address shifted
 * left by two with its kind below; its place comes from the top bits of the word, less the lowest
 * bit, times the multiplier.
 */
#define WATCH_KIND_BITS 2
#define WATCH_MULTIPLIER 0x9e3779b97f4a7c15
#define WATCH_SHIFT_MASK 63

#ifndef __ASSEMBLER__
#include <stdint.h>

enum watch_kind {
    WATCH_NONE,
    /* The first instruction of a probed function. */
    WATCH_ENTRY,
    /* A return address that has a PROBE_RETURN_SITE. */
    WATCH_RETURN_SITE,
    /* A return address that cannot have one, as in a JIT's code. */
    WATCH_UNWATCHABLE,
};

struct __attribute__((packed, may_alias)) record_header {
    uint64_t ticks;
    uint32_t event;
    uint64_t stack_and_size;
};
#endif
