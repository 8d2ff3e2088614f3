#include "tracer/events/probe_cost.h"

#include "disasm/stubs/layout.h"
#include "disasm/stubs/probe_code.h"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CALLS_PER_ROUND = 256,
    /* The first rounds warm the caches, and any may be interrupted, so the fastest counts. */
    ROUNDS = 16,
    RING_SIZE = 2 * CALLS_PER_ROUND * RECORD_PAYLOAD + 2 * RECORD_OVERRUN,
};

/* As much of an arena as one thread needs. */
struct workspace {
    _Alignas(64) uint64_t control[CONTROL_SIZE / sizeof(uint64_t)];
    uint8_t ring[RING_SIZE];
    uint32_t liveness;
};

/* A bare `ret` at offset 0, and one that is probed as a real function is. Returns its offset. */
static uint32_t assemble_functions(struct assembler *assembler)
{
    static const struct probe entry = {.kind = PROBE_ENTRY}, exit = {.kind = PROBE_RETURN};
    struct probe_code *code = probe_code_create();
    ASSEMBLE(assembler, 0xc3);
    assemble_alignment(assembler, 64);

    uint32_t probed = assembler_offset(assembler);
    uint32_t to_entry_stub = assemble_branch(assembler, BRANCH_ALWAYS);
    uint32_t body = assembler_offset(assembler);
    uint32_t to_exit_stub = assemble_branch(assembler, BRANCH_ALWAYS);
    assemble_alignment(assembler, 64);

    assembler_aim(assembler, to_entry_stub, assembler_offset(assembler));
    probe_code_add(code, assembler, &entry, RED_ZONE_DEAD);
    assembler_aim(assembler, assemble_branch(assembler, BRANCH_ALWAYS), body);
    assembler_aim(assembler, to_exit_stub, assembler_offset(assembler));
    probe_code_add(code, assembler, &exit, RED_ZONE_DEAD);
    ASSEMBLE(assembler, 0xc3);
    probe_code_finish(code, assembler);
    probe_code_destroy(code);
    return probed;
}

static void set_control(struct workspace *workspace, size_t field, uint64_t value)
{
    workspace->control[field / sizeof(uint64_t)] = value;
}

static void empty_ring(struct workspace *workspace, enum clock_source source)
{
    uint64_t start = (uintptr_t)workspace->ring;
    set_control(workspace, CONTROL_CURSOR, start);
    if (source == CLOCK_SOURCE_TSC)
        set_control(workspace, CONTROL_MINUS_LIMIT, -(start + RING_SIZE));
    set_control(workspace, CONTROL_TAIL, start);
    set_control(workspace, CONTROL_RING_START, start);
    set_control(workspace, CONTROL_RING_END, start + RING_SIZE);
    set_control(workspace, CONTROL_LIVENESS, (uintptr_t)&workspace->liveness);
    set_control(workspace, CONTROL_MODE, source == CLOCK_SOURCE_SYSTEM ? MODE_SYSTEM_CLOCK : 0);
}

static double ns_per_call(const struct event_clock *clock, struct workspace *workspace,
                          const void *code)
{
    void (*function)(void) = (void (*)(void))code;
    uint64_t fastest = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        empty_ring(workspace, clock->source);
        uint64_t start = event_clock_ticks(clock);
        for (int call = 0; call < CALLS_PER_ROUND; call++)
            function();
        uint64_t ticks = event_clock_ticks(clock) - start;
        fastest = LESSER(fastest, ticks);
    }
    return (double)event_clock_span_ns(clock, fastest) / CALLS_PER_ROUND;
}

static double measure(const struct event_clock *clock, const uint8_t *bare, const uint8_t *probed)
{
    struct workspace workspace = {0};
    uint64_t own_base;
    if (syscall(SYS_arch_prctl, ARCH_GET_GS, &own_base) != 0 ||
        syscall(SYS_arch_prctl, ARCH_SET_GS, workspace.control) != 0)
        return 0;

    double cost = ns_per_call(clock, &workspace, probed) - ns_per_call(clock, &workspace, bare);
    syscall(SYS_arch_prctl, ARCH_SET_GS, own_base);
    return GREATER(cost, 0);
}

double probe_cost_measure(const struct event_clock *clock)
{
    struct assembler assembler = {0};
    uint32_t probed = assemble_functions(&assembler);
    size_t size = assembler.code.count;
    double cost = 0;
    uint8_t *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code != MAP_FAILED) {
        if (assembler_place(&assembler, 0, code) &&
            mprotect(code, size, PROT_READ | PROT_EXEC) == 0)
            cost = measure(clock, code, code + probed);
        munmap(code, size);
    }
    assembler_deinit(&assembler);
    return cost;
}
