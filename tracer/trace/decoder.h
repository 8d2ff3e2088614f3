/*
 * The decoder: columns in, events out.
 *
 * It follows the open frames, from which it gives each exit its function, depth and duration. The
 * columns are untrusted; all zeros is a new decoder.
 */
#pragma once

#include "tracer/stacks/event.h"
#include "tracer/trace/changes.h"
#include "tracer/trace/format.h"

#include <stdbool.h>

struct decoded_frame {
    uint64_t time_ns;
    uint32_t function;
};

struct decoded_stack {
    ARRAY(struct decoded_frame) frames;
    /* Those of its latest event. */
    uint32_t thread, image;
    int32_t pid, tid;
    uint8_t flags;
};

struct decoded_thread {
    uint32_t image;
    int32_t pid, tid;
};

struct decoder {
    struct bytes columns[COLUMN_COUNT];
    /* The next event as far as it is known: its context and the time. */
    struct event next;
    bool has_context;
    /* For the next exit. */
    uint64_t stopped_ns;
    /* Added to the flags of the section's enters. */
    uint8_t enter_flags;
    size_t function_count;
    bool is_malformed;
    ARRAY(struct decoded_stack) stacks;
    ARRAY(struct decoded_thread) threads;
    size_t frame_capacity;
    uint64_t latest_ns;
    struct history history;
    /* Those of the latest batch. */
    size_t payloads_used;
    uint8_t payloads[2 * UINT16_MAX + CHANGES_SLACK];
};

/* Forgets the open frames, and leaves a new decoder. */
void decoder_deinit(struct decoder *decoder);

/* `body` is from an unpacker, and must last. It may refer to `function_count` functions. */
void decoder_begin(struct decoder *decoder, struct bytes body, size_t function_count,
                   uint8_t enter_flags);

static inline bool decoder_has_more(const struct decoder *decoder)
{
    return decoder->columns[COLUMN_OPERATIONS].size && !decoder->is_malformed;
}

/* Returns how many events it gave, which last until the next call; 0 once there is no more. */
size_t decoder_take(struct decoder *decoder, struct event *events, size_t room);

/* The same for the exits, as unfinished, of the frames that are still open. */
size_t decoder_take_unfinished(struct decoder *decoder, struct event *events, size_t room);
