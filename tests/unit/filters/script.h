/*
 * Streams of events, written as text: `main( parse( lex() ) 10 ! )`.
 *
 * `name(` enters and `)` exits, each taking a nanosecond; a number lets that much time pass; `!` is
 * a signal; `@2` goes on in thread 2; `~3` goes on in coroutine 3; `$` ends the thread. An enter's
 * payload is its name.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "tests/unit/unit.h"
#include "tracer/stacks/catalog.h"
#include "tracer/stacks/event.h"

#include <ctype.h>

struct script_stack ARRAY_OF(struct event);

struct script {
    struct catalog catalog;
    ARRAY(struct event) events;
    ARRAY(struct script_stack) stacks;
    ARRAY(bool) is_running;
    /* The time, thread and stack of the next event. */
    struct event place;
};

static inline void script_deinit(struct script *script)
{
    catalog_deinit(&script->catalog);
    ARRAY_EACH(stack, &script->stacks)
        ARRAY_FREE(stack);
    ARRAY_FREE(&script->stacks);
    ARRAY_FREE(&script->events);
    ARRAY_FREE(&script->is_running);
}

#define SCOPED_SCRIPT SCOPED(script_deinit)

static inline uint32_t script_function(struct script *script, const char *name)
{
    for (uint32_t i = 0; i < script->catalog.functions.count; i++) {
        if (strcmp(catalog_function(&script->catalog, i)->name, name) == 0)
            return i;
    }
    return catalog_add_function(&script->catalog, &(struct traced_function){.name = name});
}

static inline struct event *script_add(struct script *script, enum event_kind kind)
{
    script->place.time_ns++;
    ARRAY_PUSH(&script->events, script->place);
    struct event *event = &ARRAY_LAST(&script->events);
    event->kind = kind;
    event->depth = TABLE_AT(&script->stacks, event->stack)->count;
    return event;
}

static inline void script_switch(struct script *script, uint32_t thread)
{
    script->place.thread = script->place.stack = thread;
    script->place.flags = 0;
    script->place.pid = 1;
    script->place.tid = (int32_t)thread;
    bool *is_running = TABLE_AT(&script->is_running, thread);
    if (!*is_running)
        script_add(script, EVENT_THREAD);
    *is_running = true;
}

static inline void script_enter(struct script *script, const char *name)
{
    struct event *enter = script_add(script, EVENT_ENTER);
    enter->function = script_function(script, name);
    enter->payload = (const uint8_t *)catalog_function(&script->catalog, enter->function)->name;
    enter->payload_size = strlen(name);
    ARRAY_PUSH(&script->stacks.items[enter->stack], *enter);
}

static inline void script_exit(struct script *script)
{
    struct event *exit = script_add(script, EVENT_EXIT);
    struct script_stack *stack = &script->stacks.items[exit->stack];
    const struct event *enter = &stack->items[--stack->count];
    exit->function = enter->function;
    exit->depth = enter->depth;
    exit->duration_ns = exit->time_ns - enter->time_ns;
}

static inline struct script script_parse(const char *source)
{
    enum {
        FIRST_COROUTINE = 16
    };
    struct script script = {0};
    catalog_add_module(&script.catalog, "/bin/program", NULL, NULL);
    script_switch(&script, 1);
    for (char *at = (char *)source; *at;) {
        char first = *at++;
        if (first == '@') {
            script_switch(&script, strtoul(at, &at, 10));
        } else if (first == '~') {
            script.place.stack = FIRST_COROUTINE + strtoul(at, &at, 10);
            script.place.flags = EVENT_ON_COROUTINE;
        } else if (isdigit((uint8_t)first)) {
            script.place.time_ns += strtoull(at - 1, &at, 10);
        } else if (first == '!' || first == '$') {
            script_add(&script, first == '!' ? EVENT_SIGNAL : EVENT_END);
            script.is_running.items[script.place.thread] = first == '!';
        } else if (first == ')') {
            script_exit(&script);
        } else if (first != ' ') {
            int length = (int)strcspn(at, "(") + 1;
            SCOPED_FREE char *name = string_format("%.*s", length, at - 1);
            script_enter(&script, name);
            at += length;
        }
    }
    return script;
}

static inline struct batch script_batch(const struct script *script)
{
    return (struct batch){script->events.items, script->events.count};
}
