/* What all the address spaces of one session have in common. The session owns every part. */
#pragma once

#include "tracer/events/arena.h"
#include "tracer/planning/planner.h"
#include "tracer/process/inject.h"
#include "tracer/stacks/recorder.h"

struct tracing {
    struct planner *planner;
    struct catalog *catalog;
    struct recorder *recorder;
    struct lifeline *lifeline;
    struct event_clock clock;
    struct sandbox sandbox;
    enum engine engine;
    enum on_full on_full;
    bool is_attached;

    /* The return site of every signal handler. */
    uint32_t handler_return_event;
    /* Records of the probe that the tracer is running. */
    struct buffer records;
};

/* Tells the user once, however often it comes up, and keeps it in the trace. */
PRINTF_LIKE(2) void tracing_warn(struct tracing *tracing, const char *format, ...);

/* The same for each of these, which are then freed. */
void tracing_warn_all(struct tracing *tracing, struct sentences *sentences);
