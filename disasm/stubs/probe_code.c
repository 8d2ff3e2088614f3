#include "disasm/stubs/probe_code.h"

#include "base/map.h"
#include "disasm/stubs/helpers.h"
#include "disasm/stubs/routine.h"

/* A site is `lea rsp, [rsp - 128]` if the red zone is live, then `push event; call routine`. */
enum {
    SITE_INSTRUCTION_SIZE = 5
};

enum {
    /* SF, ZF, AF, PF and CF. */
    FLAGS_OF_LAHF = 0xd5,
    FLAG_OVERFLOW = 0x800,
};

struct site {
    uint64_t offset;
    const struct probe *probe;
    enum red_zone red_zone;
    uint32_t routine;
};

struct probe_code {
    ARRAY(struct site) sites;
    struct routine_rows rows;
    /* The helpers, and then the routines, lie between these offsets. */
    uint32_t helpers, end;
};

struct probe_code *probe_code_create(void)
{
    return NEW(struct probe_code);
}

void probe_code_destroy(struct probe_code *code)
{
    if (!code)
        return;
    ARRAY_FREE(&code->sites);
    ARRAY_FREE(&code->rows);
    free(code);
}

static uint64_t site_end(const struct site *site)
{
    return site->offset + (site->red_zone == RED_ZONE_LIVE ? 3 : 2) * SITE_INSTRUCTION_SIZE;
}

void probe_code_add(struct probe_code *code, struct assembler *assembler, const struct probe *probe,
                    enum red_zone red_zone)
{
    if (probe->kind == PROBE_LOOP)
        return;

    struct site site = {
        .offset = assembler_offset(assembler), .probe = probe, .red_zone = red_zone};
    ARRAY_PUSH(&code->sites, site);
    if (red_zone == RED_ZONE_LIVE)
        assemble_move_stack(assembler, -RED_ZONE_SIZE);
    ASSEMBLE(assembler, 0x68);
    assemble_32(assembler, probe->event);
    assemble_branch(assembler, BRANCH_CALL);
}

static uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 32);
}

static uint64_t hash_recipe(uint64_t hash, struct recipe recipe)
{
    ARRAY_EACH(step, &recipe) {
        hash = hash_word(hash, (uint64_t)step->kind << 32 | step->size);
        hash = hash_word(hash, (uint64_t)step->operand);
    }
    return hash_word(hash, recipe.count);
}

static uint64_t hash_routine(const struct site *site)
{
    const struct probe *probe = site->probe;
    uint64_t hash = hash_word(0, probe->kind << 1 | site->red_zone);
    if (probe->own_range_count)
        hash = hash_word(hash, probe->own_ranges[0].start);
    return hash_recipe(hash_recipe(hash_recipe(hash, probe->values), probe->condition),
                       probe->target);
}

static bool arrays_equal(const void *left, size_t left_count, const void *right, size_t right_count,
                         size_t item_size)
{
    return left_count == right_count &&
           (left == right || left_count == 0 || memcmp(left, right, left_count * item_size) == 0);
}

static bool recipes_equal(struct recipe left, struct recipe right)
{
    return arrays_equal(left.items, left.count, right.items, right.count, sizeof(struct step));
}

static bool can_share_routine(const struct site *site, const struct site *other)
{
    const struct probe *left = site->probe;
    const struct probe *right = other->probe;
    return site->red_zone == other->red_zone && left->kind == right->kind &&
           recipes_equal(left->values, right->values) &&
           recipes_equal(left->condition, right->condition) &&
           recipes_equal(left->target, right->target) &&
           arrays_equal(left->own_ranges, left->own_range_count, right->own_ranges,
                        right->own_range_count, sizeof(struct probe_range));
}

void probe_code_finish(struct probe_code *code, struct assembler *assembler)
{
    if (code->sites.count == 0)
        return;

    assemble_alignment(assembler, 64);
    code->helpers = assembler_offset(assembler);
    assemble_bytes(assembler, stub_helper_code, stub_helpers.size);

    struct map first_sites = {0};
    ARRAY_EACH(site, &code->sites) {
        uint64_t hash = hash_routine(site);
        const struct site *first = map_get(&first_sites, hash);
        if (first && can_share_routine(site, first)) {
            site->routine = first->routine;
        } else {
            site->routine = routine_assemble(assembler, &code->rows, code->helpers, site->probe,
                                             site->red_zone);
            map_put(&first_sites, hash, site);
        }
        assembler_aim(assembler, (uint32_t)(site_end(site) - sizeof(uint32_t)), site->routine);
    }
    map_deinit(&first_sites);
    code->end = assembler_offset(assembler);
}

static const struct site *site_at(const struct probe_code *code, uint64_t offset)
{
    size_t rank = ARRAY_RANK(&code->sites, offset);
    const struct site *site = rank ? &code->sites.items[rank - 1] : NULL;
    return site && offset < site_end(site) ? site : NULL;
}

static const struct routine_row *row_at(const struct probe_code *code, uint64_t offset)
{
    size_t rank = ARRAY_RANK(&code->rows, offset);
    return rank && offset < code->end ? &code->rows.items[rank - 1] : NULL;
}

bool probe_code_contains(const struct probe_code *code, uint64_t offset)
{
    return (offset >= code->helpers && offset < code->end) || site_at(code, offset);
}

/* The thread, as it is taken back one frame at a time. */
struct unwinding {
    const struct probe_code *code;
    uint64_t address;
    const struct machine *machine;
    struct user_regs_struct registers;
    struct unwound_probe result;
};

static uint64_t offset_of_rip(const struct unwinding *unwinding)
{
    return unwinding->registers.rip - unwinding->address;
}

static bool read_stack(const struct unwinding *unwinding, int32_t offset, void *out, size_t size)
{
    const struct machine *machine = unwinding->machine;
    uint64_t address = unwinding->registers.rsp + (uint64_t)(int64_t)offset;
    return machine->read_memory(machine, address, out, size) == size;
}

/* Leaves the thread on the call that it came from. */
static void undo_call(struct user_regs_struct *registers, uint64_t return_address)
{
    registers->rip = return_address - SITE_INSTRUCTION_SIZE;
    registers->rsp += sizeof(return_address);
}

static bool leave_helper(struct unwinding *unwinding)
{
    uint64_t offset = offset_of_rip(unwinding) - unwinding->code->helpers;
    uint64_t return_address;
    if (offset >= stub_helpers.size)
        return true;
    if (!read_stack(unwinding, 0, &return_address, sizeof(return_address)))
        return false;

    if (offset == stub_helpers.stopped)
        unwinding->result.cause = PROBE_CAUSE_FULL_RING;
    if (offset == stub_helpers.clock)
        unwinding->result.cause = PROBE_CAUSE_CLOCK;
    /* After a system call of ours, the kernel must not take the program's rax for a restart code.
     */
    unwinding->registers.orig_rax = UINT64_MAX;
    undo_call(&unwinding->registers, return_address);
    return true;
}

static void restore_frame(struct user_regs_struct *registers, const struct routine_stack *stack,
                          enum frame frame)
{
    if (frame == FRAME_NONE)
        return;
    registers->rax = stack->rax;
    registers->rcx = stack->rcx;
    registers->rdx = stack->rdx;
    if (frame == FRAME_LEAN)
        return;
    registers->rsi = stack->rsi;
    registers->rdi = stack->rdi;
    registers->r10 = stack->r10;
    registers->r11 = stack->r11;
    registers->eflags &= ~(uint64_t)(FLAGS_OF_LAHF | FLAG_OVERFLOW);
    registers->eflags |= (stack->flags >> 8 & FLAGS_OF_LAHF) | (stack->flags & 1) * FLAG_OVERFLOW;
}

static bool leave_routine(struct unwinding *unwinding)
{
    /* Only what is saved is read: the stack may end just below it. */
    static const int32_t lowest_saved[] = {
        [FRAME_NONE] = ROUTINE_STACK(return_address),
        [FRAME_LEAN] = ROUTINE_STACK(rcx),
        [FRAME_WIDE] = ROUTINE_STACK(r11),
    };
    const struct routine_row *row = row_at(unwinding->code, offset_of_rip(unwinding));
    if (!row)
        return true;

    struct routine_stack stack = {0};
    int32_t lowest = lowest_saved[row->frame];
    if (!read_stack(unwinding, lowest, (char *)&stack + (lowest - ROUTINE_STACK(r11)),
                    (size_t)(ROUTINE_STACK(event) - lowest)))
        return false;

    if (row->cause != PROBE_CAUSE_OTHER)
        unwinding->result.cause = row->cause;
    unwinding->result.is_committed = row->is_committed;
    restore_frame(&unwinding->registers, &stack, row->frame);
    undo_call(&unwinding->registers, stack.return_address);
    return true;
}

static bool leave_site(struct unwinding *unwinding)
{
    uint64_t offset = offset_of_rip(unwinding);
    const struct site *site = site_at(unwinding->code, offset);
    if (!site)
        return false;

    if (site->red_zone == RED_ZONE_LIVE && offset > site->offset)
        unwinding->registers.rsp += RED_ZONE_SIZE;
    if (offset == site_end(site) - SITE_INSTRUCTION_SIZE)
        unwinding->registers.rsp += sizeof(uint64_t);
    unwinding->registers.rip = unwinding->address + site->offset;
    unwinding->result.probe = site->probe;
    unwinding->result.resume_address = unwinding->address + site_end(site);
    return true;
}

bool probe_code_unwind(const struct probe_code *code, uint64_t address,
                       const struct machine *machine, struct user_regs_struct *registers,
                       struct unwound_probe *unwound)
{
    struct unwinding unwinding = {code, address, machine, *registers, {0}};
    if (!probe_code_contains(code, offset_of_rip(&unwinding)) || !leave_helper(&unwinding) ||
        !leave_routine(&unwinding) || !leave_site(&unwinding))
        return false;
    *registers = unwinding.registers;
    *unwound = unwinding.result;
    return true;
}
