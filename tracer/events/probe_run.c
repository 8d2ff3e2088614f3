/* disasm/stubs/routine.c generates the same logic, and changes with it. */
#include "tracer/events/probe_run.h"

#include "tracer/events/raw_event.h"

static void record(const struct probe *probe, const struct probe_thread *thread,
                   uint64_t stack_pointer, struct buffer *records)
{
    SCOPED_ARRAY struct buffer payload = {0};
    /* Values that fail against their contract are better left out than cut short. */
    if (!recipe_run(probe->values, thread->machine, &payload, NULL) ||
        payload.count > RECIPE_MAX_PAYLOAD)
        payload.count = 0;

    raw_event_append(records, &(struct raw_event){
                                  .ticks = thread->ticks,
                                  .stack_pointer = stack_pointer,
                                  .event = probe->event,
                                  .payload = {payload.items, payload.count},
                              });
}

static bool condition_holds(const struct probe *probe, const struct machine *machine)
{
    uint64_t word = 1;
    return !recipe_run(probe->condition, machine, NULL, &word) || word != 0;
}

static bool target_is_probed(const struct probe *probe, const struct probe_thread *thread)
{
    uint64_t target = 0;
    if (!probe->target.count || !recipe_run(probe->target, thread->machine, NULL, &target))
        return false;

    uint64_t file_address = target - thread->machine->bias;
    for (size_t index = 0; index < probe->own_range_count; index++)
        if (file_address >= probe->own_ranges[index].start &&
            file_address < probe->own_ranges[index].end)
            return true;
    return watch_table_has_entry(thread->watch_table, target);
}

static enum probe_outcome run_escape(const struct probe *probe, const struct probe_thread *thread,
                                     uint64_t stack_pointer, struct buffer *records)
{
    const struct machine *machine = thread->machine;
    if (target_is_probed(probe, thread))
        return PROBE_OUTCOME_DONE;

    *thread->marker = 0;
    uint64_t return_address;
    enum watch_kind kind = WATCH_UNWATCHABLE;
    if (machine->read_memory(machine, stack_pointer, &return_address, sizeof(return_address)) ==
        sizeof(return_address))
        kind = watch_table_find_return(thread->watch_table, return_address);
    if (kind == WATCH_UNWATCHABLE)
        record(probe, thread, stack_pointer, records);
    return kind == WATCH_NONE ? PROBE_OUTCOME_UNWATCHED : PROBE_OUTCOME_DONE;
}

enum probe_outcome probe_run(const struct probe *probe, const struct probe_thread *thread,
                             struct buffer *records)
{
    const struct machine *machine = thread->machine;
    uint64_t stack_pointer;
    if (!machine->read_register(machine, REGISTER_RSP, &stack_pointer, sizeof(stack_pointer)) ||
        !condition_holds(probe, machine))
        return PROBE_OUTCOME_DONE;

    uint64_t marker_after_return = ~(stack_pointer - sizeof(uint64_t));
    switch (probe->kind) {
    case PROBE_ENTRY:
        *thread->marker = 0;
        break;
    case PROBE_RETURN:
        *thread->marker = ~stack_pointer;
        break;
    case PROBE_RETURN_SITE:
        if (*thread->marker == marker_after_return)
            return PROBE_OUTCOME_DONE;
        *thread->marker = marker_after_return;
        break;
    case PROBE_MARK:
        break;
    case PROBE_ESCAPE:
        return run_escape(probe, thread, stack_pointer, records);
    case PROBE_LOOP:
        return PROBE_OUTCOME_DONE;
    case PROBE_STOP:
        return PROBE_OUTCOME_STOP;
    }
    record(probe, thread, stack_pointer, records);
    return PROBE_OUTCOME_DONE;
}
