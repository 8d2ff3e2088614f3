#include "tracer/probes/machine.h"

#include "tracer/process/unwind.h"

#include <cpuid.h>

enum {
    XMM_BYTES = 16,
    YMM_BYTES = 32,
    ZMM_BYTES = 64,
    X87_COUNT = 8,
    /* CPUID says where in the XSAVE area each component is. */
    CPUID_XSAVE = 0xd,
    COMPONENT_YMM_HIGH = 2,
    COMPONENT_ZMM_HIGH = 6,
    XSAVE_MOST_BYTES = 16384,
};

static const struct thread *machine_thread(const struct machine *machine)
{
    return &((const struct task_machine *)machine)->task->thread;
}

static bool read_high_part(pid_t tid, unsigned component, unsigned index, uint8_t *out, size_t size)
{
    uint8_t area[XSAVE_MOST_BYTES];
    unsigned component_size, offset, unused;
    if (!__get_cpuid_count(CPUID_XSAVE, component, &component_size, &offset, &unused, &unused) ||
        !component_size ||
        ptrace_get_extended_state(tid, area, sizeof area) < (size_t)offset + component_size)
        return false;
    memcpy(out, area + offset + index * size, size);
    return true;
}

static bool read_float_register(pid_t tid, unsigned number, void *out, size_t size)
{
    struct user_fpregs_struct registers;
    uint8_t whole[ZMM_BYTES] = {0};
    if (size > sizeof whole || !ptrace_get_float_registers(tid, &registers))
        return false;

    bool is_x87 = number >= REGISTER_ST0;
    unsigned index = number - (is_x87 ? REGISTER_ST0 : REGISTER_XMM0);
    const void *bank = is_x87 ? registers.st_space : registers.xmm_space;
    memcpy(whole, (const uint8_t *)bank + (size_t)index * XMM_BYTES, XMM_BYTES);
    if ((size > XMM_BYTES &&
         !read_high_part(tid, COMPONENT_YMM_HIGH, index, whole + XMM_BYTES, XMM_BYTES)) ||
        (size > YMM_BYTES &&
         !read_high_part(tid, COMPONENT_ZMM_HIGH, index, whole + YMM_BYTES, YMM_BYTES)))
        return false;
    memcpy(out, whole, size);
    return true;
}

static bool read_register(const struct machine *machine, unsigned number, void *out, size_t size)
{
    const struct thread *thread = machine_thread(machine);
    if (number >= REGISTER_XMM0 && number < REGISTER_ST0 + X87_COUNT)
        return read_float_register(thread->tid, number, out, size);
    if (size > sizeof(uint64_t) || (number > REGISTER_RIP && number != REGISTER_FS_BASE))
        return false;

    struct user_regs_struct registers = thread->registers;
    memcpy(out,
           number == REGISTER_FS_BASE ? &registers.fs_base : registers_find(&registers, number),
           size);
    return true;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *out, size_t size)
{
    return thread_read(machine_thread(machine), address, out, size);
}

struct task_machine task_machine(const struct task *task, uint64_t bias)
{
    struct machine machine = {.read_register = read_register,
                              .read_memory = read_memory,
                              .bias = bias,
                              .errno_offset = task->space->channel.errno_offset};
    return (struct task_machine){machine, task};
}
