/*
 * The numbers of the trace format, which docs/trace-format.md describes.
 *
 * They are frozen. A new kind of section, field or operation needs no new version, since readers
 * skip what they do not know; a change of meaning does.
 */
#pragma once

#include <stdint.h>

#define TRACE_MAGIC "\177calltap"

enum {
    TRACE_VERSION = 1,
    /* The most that a section's body may hold, packed or not. */
    SECTION_MAX_SIZE = 128 << 20,
};

struct file_header {
    char magic[8];
    uint32_t version, reserved;
};

enum section_kind {
    SECTION_RUN = 1,
    SECTION_DEFINITIONS,
    SECTION_SNAPSHOT,
    SECTION_EVENTS,
    SECTION_PROGRESS,
    SECTION_INDEX,
    SECTION_END,
};

enum section_packing {
    PACKING_NONE,
    PACKING_ZSTD,
};

struct section_header {
    uint32_t kind, packing;
    uint32_t stored_size, size;
    uint64_t checksum;
};

/* The last bytes of a finished file. */
struct end_section {
    struct section_header header;
    uint64_t index_offset;
};

/* The fields of SECTION_EVENTS and SECTION_SNAPSHOT, less one. */
enum column {
    COLUMN_OPERATIONS,
    COLUMN_TIMES,
    /* These two hold the payloads: see changes.h. */
    COLUMN_LENGTHS,
    COLUMN_CHANGES,
    COLUMN_COUNT,
};

/* The low two bits of an operation's first number; the rest is a function, a size or a code. */
enum operation_form {
    FORM_ENTER,
    FORM_ENTER_WITH_PAYLOAD,
    FORM_RETURN,
    FORM_LONG,
    FORM_BITS = 2,
};

/* A long operation goes on with two operands and a payload size. */
enum operation_code {
    CODE_CONTEXT,  /* thread; stack * 2 + is a coroutine */
    CODE_IDENTITY, /* pid; tid */
    CODE_IMAGE,    /* image */
    CODE_REWIND,   /* nanoseconds */
    CODE_STOPPED,  /* nanoseconds, for the next exit */
    /* Plus an `enum event_kind`: a function, a `how` or a number; flags. */
    CODE_EVENT = 8,
};
