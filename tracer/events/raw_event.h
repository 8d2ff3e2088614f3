/*
 * Raw events: what a probe records, as it lies in a ring or comes from `probe_run`.
 *
 * Records are packed one after the other: 8 bytes of ticks, 4 of event, 6 of stack pointer, 2 of
 * payload size, and the payload. The tracee can rewrite a ring at any moment, so each field is read
 * once and means nothing until it is checked: the event may be unknown, the time may run backwards,
 * and a payload is to be copied before it is parsed. Only the payload's bounds are sure.
 */
#pragma once

#include "base/array.h"
#include "disasm/stubs/layout.h"

#include <stdbool.h>

struct raw_event {
    /* See `event_clock_ns`. */
    uint64_t ticks;
    /* As the probe saw it: at the return address on entry and at a `ret`, above it after a call. */
    uint64_t stack_pointer;
    uint32_t event;
    struct bytes payload;
};

/* `record` has a whole header. Its payload is yet to be checked against the end. */
static inline struct raw_event raw_event_at(const uint8_t *record)
{
    const volatile struct record_header *header = (const void *)record;
    uint64_t stack_and_size = header->stack_and_size;
    return (struct raw_event){
        .ticks = header->ticks,
        .stack_pointer = stack_and_size & RECORD_STACK_MASK,
        .event = header->event,
        .payload = {record + RECORD_PAYLOAD, stack_and_size >> RECORD_STACK_BITS},
    };
}

/* Whether the record has no payload, as those of a program without debug information mostly do. */
static inline bool record_is_bare(const uint8_t *record)
{
    typedef uint16_t __attribute__((aligned(1), may_alias)) size_field;
    return !*(const volatile size_field *)(record + RECORD_SIZE);
}

/* For a bare record. If the tracee has given it a size since, that spoils only `stack_pointer`. */
static inline struct raw_event raw_event_at_bare(const uint8_t *record)
{
    const volatile struct record_header *header = (const void *)record;
    return (struct raw_event){
        header->ticks, header->stack_and_size, header->event, {record + RECORD_PAYLOAD, 0}};
}

/*
 * Hot path: takes the first record off `records`. False if there is no whole one; any bytes that
 * are left then are garbage.
 */
static inline bool raw_event_take(struct bytes *records, struct raw_event *event)
{
    if (UNLIKELY(records->size < RECORD_PAYLOAD))
        return false;

    struct raw_event first = raw_event_at(records->data);
    size_t size = first.payload.size;
    if (UNLIKELY(size > records->size - RECORD_PAYLOAD))
        return false;

    *event = first;
    records->data += RECORD_PAYLOAD + size;
    records->size -= RECORD_PAYLOAD + size;
    return true;
}

/* Appends a record, as a stub would. The payload has at most RECIPE_MAX_PAYLOAD bytes. */
static inline void raw_event_append(struct buffer *records, const struct raw_event *event)
{
    struct record_header header = {
        .ticks = event->ticks,
        .event = event->event,
        .stack_and_size = (event->stack_pointer & RECORD_STACK_MASK) | (uint64_t)event->payload.size
                                                                           << RECORD_STACK_BITS,
    };
    ARRAY_APPEND(records, (const uint8_t *)&header, sizeof(header));
    ARRAY_APPEND(records, event->payload.data, event->payload.size);
}
