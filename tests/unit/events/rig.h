/* A rig runs real stubs in the test's own process, which plays both the tracee and the tracer. */
#pragma once

#include "disasm/stubs/probe_code.h"
#include "tests/unit/unit.h"
#include "tracer/events/probe_run.h"
#include "tracer/events/raw_event.h"
#include "tracer/events/ring.h"

#include <asm/prctl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define STEP(name, ...) ((struct step){.kind = STEP_##name, __VA_ARGS__})
#define RECIPE(...)                                                                                \
    ((struct recipe){(const struct step[]){__VA_ARGS__},                                           \
                     sizeof((const struct step[]){__VA_ARGS__}) / sizeof(struct step)})

enum {
    RIG_CODE_SIZE = 1 << 20
};

struct rig {
    struct lifeline *lifeline;
    struct arena *arena;
    struct arena_options options;
    /* The tracee's mapping of the arena. */
    uint8_t *shared;
    /* A site, and then a `ret`. It lies at file address 0. */
    uint8_t *code;
    struct probe_code *probe_code;
};

static inline uint8_t *map_pages(size_t size, int protection)
{
    void *pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    return pages;
}

static inline void *pointer_to(uint64_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): the tracee is this process.
}

static inline void rig_init(struct rig *rig, struct arena_options options)
{
    struct error error;
    SCOPED_FD int memfd = memfd_create("rig", MFD_ALLOW_SEALING);
    *rig = (struct rig){.lifeline = lifeline_create(&error), .options = options};
    assert_non_null(rig->lifeline);
    rig->shared = mmap(NULL, options.size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    rig->options.address = (uintptr_t)rig->shared;
    rig->arena = arena_create(rig->lifeline, memfd, rig->options, &error);
    assert_non_null(rig->arena);
    rig->code = map_pages(RIG_CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static inline void rig_deinit(struct rig *rig)
{
    probe_code_destroy(rig->probe_code);
    arena_destroy(rig->arena);
    lifeline_destroy(rig->lifeline);
    munmap(rig->shared, rig->options.size);
    munmap(rig->code, RIG_CODE_SIZE);
}

static inline void use_gs_base(uint64_t base)
{
    assert_int_equal(syscall(SYS_arch_prctl, ARCH_SET_GS, base), 0);
}

/* A ring for the calling thread. */
static inline struct ring *rig_ring(const struct rig *rig)
{
    struct error error;
    struct ring *ring = ring_create(rig->arena, &error);
    assert_non_null(ring);
    use_gs_base(ring_gs_base(ring));
    return ring;
}

/* Returns the address of the site's end. */
static inline uint64_t rig_load(struct rig *rig, const struct probe *probe, enum red_zone red_zone)
{
    struct assembler assembler = {0};
    probe_code_destroy(rig->probe_code);
    rig->probe_code = probe_code_create();
    probe_code_add(rig->probe_code, &assembler, probe, red_zone);
    uint32_t end = assembler_offset(&assembler);
    ASSEMBLE(&assembler, 0xc3);
    probe_code_finish(rig->probe_code, &assembler);
    assert_true(assembler.code.count <= RIG_CODE_SIZE);
    assert_true(assembler_place(&assembler, 0, rig->code));
    assembler_deinit(&assembler);
    return (uintptr_t)rig->code + end;
}

static inline size_t read_own_memory(const struct machine *machine, uint64_t address, void *out,
                                     size_t size)
{
    (void)machine;
    ssize_t count = process_vm_readv(getpid(), &(struct iovec){out, size}, 1,
                                     &(struct iovec){pointer_to(address), size}, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

/* A stopped thread. */
struct snapshot {
    struct machine machine;
    struct user_regs_struct registers;
    uint8_t vectors[16][64];
    long double x87[2];
};

static inline unsigned long long *general_register(struct user_regs_struct *all, unsigned number)
{
    unsigned long long *const in_order[] = {
        &all->rax, &all->rdx, &all->rcx, &all->rbx, &all->rsi, &all->rdi,
        &all->rbp, &all->rsp, &all->r8,  &all->r9,  &all->r10, &all->r11,
        &all->r12, &all->r13, &all->r14, &all->r15, &all->rip,
    };
    return in_order[number];
}

static inline bool read_snapshot_register(const struct machine *machine, unsigned number, void *out,
                                          size_t size)
{
    struct snapshot *snapshot = (struct snapshot *)machine;
    if (number == REGISTER_FS_BASE)
        return syscall(SYS_arch_prctl, ARCH_GET_FS, out) == 0;
    if (number >= REGISTER_ST0)
        memcpy(out, &snapshot->x87[number - REGISTER_ST0], size);
    else if (number >= REGISTER_XMM0)
        memcpy(out, snapshot->vectors[number - REGISTER_XMM0], size);
    else
        memcpy(out, general_register(&snapshot->registers, number), size);
    return true;
}

static inline struct machine rig_machine(const struct rig *rig)
{
    return (struct machine){
        .read_register = read_snapshot_register,
        .read_memory = read_own_memory,
        .bias = (uintptr_t)rig->code,
    };
}

static inline greg_t *context_register(ucontext_t *context, unsigned number)
{
    static const int in_order[] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    return &context->uc_mcontext.gregs[in_order[number]];
}

static inline struct user_regs_struct registers_of(ucontext_t *context)
{
    struct user_regs_struct registers = {.eflags = context->uc_mcontext.gregs[REG_EFL]};
    for (unsigned number = 0; number <= REGISTER_RIP; number++)
        *general_register(&registers, number) = *context_register(context, number);
    return registers;
}

static inline void handle_signal(int signal, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    assert_int_equal(sigaction(signal, &action, NULL), 0);
}
