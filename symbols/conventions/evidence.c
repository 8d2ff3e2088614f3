#include "symbols/conventions/evidence.h"

#include "base/sort.h"
#include "symbols/elf/cursor.h"
#include "symbols/function_table.h"
#include "symbols/prototype.h"
#include "symbols/state.h"

#include <capstone/capstone.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    MAX_CALLERS = 8,
    MAX_INSTRUCTIONS = 64,
    /* How many callers' own prototypes may be waiting on each other. */
    MAX_NESTING = 8,
};

/* Bytes that read as a call or a jump to a local function. A few in a million only look like one.
 */
struct direct_branch {
    uint64_t target, next;
    bool is_call;
};

struct code_evidence {
    csh decoder;
    cs_insn *instruction;
    bool has_branches;
    ARRAY(struct direct_branch) branches; /* by target */
    int nesting;
};

enum effect {
    EFFECT_NONE,
    EFFECT_READS,
    EFFECT_OVERWRITES,
};

static struct code_evidence *module_evidence(struct module *module)
{
    if (!module->evidence) {
        struct code_evidence *evidence = module->evidence = NEW(struct code_evidence);
        if (cs_open(CS_ARCH_X86, CS_MODE_64, &evidence->decoder) != CS_ERR_OK)
            abort();
        cs_option(evidence->decoder, CS_OPT_DETAIL, CS_OPT_ON);
        evidence->instruction = cs_malloc(evidence->decoder);
    }
    return module->evidence;
}

void code_evidence_destroy(struct code_evidence *evidence)
{
    if (!evidence)
        return;
    cs_free(evidence->instruction, 1);
    cs_close(&evidence->decoder);
    ARRAY_FREE(&evidence->branches);
    free(evidence);
}

/* Advances `file_address`. The instruction is valid until the next is decoded. */
static const cs_insn *decode(struct module *module, uint64_t *file_address)
{
    struct code_evidence *evidence = module_evidence(module);
    struct bytes code = module_bytes_at(module, *file_address);
    return code.size && cs_disasm_iter(evidence->decoder, &code.data, &code.size, file_address,
                                       evidence->instruction)
               ? evidence->instruction
               : NULL;
}

static bool is_part_of(unsigned decoded, unsigned number)
{
    if (number == REGISTER_RAX)
        return decoded == X86_REG_RAX || decoded == X86_REG_EAX || decoded == X86_REG_AX ||
               decoded == X86_REG_AL || decoded == X86_REG_AH;
    if (number == REGISTER_RDX)
        return decoded == X86_REG_RDX || decoded == X86_REG_EDX || decoded == X86_REG_DX ||
               decoded == X86_REG_DL || decoded == X86_REG_DH;
    unsigned index = number - REGISTER_XMM0;
    return index < 16 && (decoded == X86_REG_XMM0 + index || decoded == X86_REG_YMM0 + index ||
                          decoded == X86_REG_ZMM0 + index);
}

/* `xor %eax,%eax`, `or $-1,%rax` and their like set a register whatever it held. */
static bool ignores_old_value(const cs_insn *instruction)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    if (x86->op_count < 2)
        return false;
    const cs_x86_op *last = &x86->operands[x86->op_count - 1];
    if (last->type == X86_OP_IMM)
        return (instruction->id == X86_INS_OR && (int32_t)last->imm == -1) ||
               (instruction->id == X86_INS_AND && last->imm == 0);
    return last->type == X86_OP_REG && last[-1].type == X86_OP_REG && last->reg == last[-1].reg &&
           (strstr(instruction->mnemonic, "xor") || strstr(instruction->mnemonic, "pcmpeq") ||
            instruction->id == X86_INS_SUB || instruction->id == X86_INS_SBB);
}

static enum effect effect_on(struct module *module, const cs_insn *instruction, unsigned number)
{
    /* The x87 stack is empty at a call, so to store from it or add to it is to use a result. */
    if (number >= REGISTER_ST0) {
        if (instruction->mnemonic[0] != 'f')
            return EFFECT_NONE;
        return strstr(instruction->mnemonic, "ld") ? EFFECT_OVERWRITES : EFFECT_READS;
    }

    /* A long nop names rax, and `push %rax` only aligns the stack. */
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    if (instruction->id == X86_INS_NOP || instruction->id == X86_INS_PUSH ||
        cs_regs_access(module->evidence->decoder, instruction, read, &read_count, written,
                       &written_count) != CS_ERR_OK)
        return EFFECT_NONE;
    for (size_t i = 0; i < read_count; i++)
        if (is_part_of(read[i], number))
            return ignores_old_value(instruction) ? EFFECT_OVERWRITES : EFFECT_READS;
    for (size_t i = 0; i < written_count; i++)
        if (is_part_of(written[i], number))
            return EFFECT_OVERWRITES;
    return EFFECT_NONE;
}

static bool is_in_group(const cs_insn *instruction, unsigned group)
{
    return memchr(instruction->detail->groups, (int)group, instruction->detail->groups_count);
}

static bool uses_register(struct location location, unsigned number)
{
    ARRAY_EACH(piece, &location)
        if (piece->kind == PIECE_REGISTER && piece->register_number == number)
            return true;
    return false;
}

static const struct prototype *prototype_at(struct module *module, uint64_t file_address)
{
    const struct function *function =
        module_function_at(module, FUNCTIONS_FROM_DEBUG, file_address);
    if (!function || module->evidence->nesting >= MAX_NESTING)
        return NULL;
    module->evidence->nesting++;
    const struct prototype *prototype = function_prototype(module, function);
    module->evidence->nesting--;
    return prototype;
}

static bool is_returned_at(struct module *module, uint64_t file_address, unsigned number)
{
    const struct prototype *prototype = prototype_at(module, file_address);
    return prototype && uses_register(prototype->result.location, number);
}

static bool is_passed_to(struct module *module, uint64_t target, unsigned number)
{
    const struct prototype *prototype =
        number != REGISTER_RAX ? prototype_at(module, target) : NULL;
    struct variables parameters = prototype ? prototype->parameters : (struct variables){0};
    ARRAY_EACH(parameter, &parameters)
        if (uses_register(parameter->location, number))
            return true;
    return false;
}

static bool is_entry(struct module *module, uint64_t file_address)
{
    const struct function *function =
        module_function_at(module, FUNCTIONS_FROM_DEBUG, file_address);
    return !function || function->entry == file_address;
}

/* Whether some path from here uses the register as it is, within `budget` instructions in all. */
static bool is_live(struct module *module, uint64_t file_address, unsigned number, int *budget)
{
    const cs_insn *instruction;
    bool counts_vector_arguments = false;
    while ((*budget)-- > 0 && (instruction = decode(module, &file_address))) {
        enum effect effect = effect_on(module, instruction, number);
        if (effect != EFFECT_NONE)
            return effect == EFFECT_READS;
        if (is_in_group(instruction, CS_GRP_RET))
            return is_returned_at(module, file_address - 1, number);

        /* `mov $1,%eax` or `mov $1,%al` tells a variadic function that xmm0 is an argument. */
        const cs_x86_op *operands = instruction->detail->x86.operands;
        if (effect_on(module, instruction, REGISTER_RAX) != EFFECT_NONE)
            counts_vector_arguments = instruction->id == X86_INS_MOV &&
                                      operands[1].type == X86_OP_IMM && operands[1].imm >= 1 &&
                                      operands[1].imm <= 8;
        bool is_call = is_in_group(instruction, CS_GRP_CALL),
             is_jump = instruction->id == X86_INS_JMP;
        if (!is_call && !is_in_group(instruction, CS_GRP_JUMP))
            continue;
        uint64_t target = operands->type == X86_OP_IMM ? (uint64_t)operands->imm : 0;
        if (is_call || (is_jump && is_entry(module, target)))
            return (counts_vector_arguments && number == REGISTER_XMM0) ||
                   is_passed_to(module, target, number);
        int half = *budget / 2;
        if (is_jump)
            file_address = target;
        else if (!is_entry(module, target) && is_live(module, target, number, &half))
            return true;
    }
    return false;
}

/* With gcc's -fipa-ra, a caller keeps its own value in a register that the function leaves alone.
 */
static bool may_write(struct module *module, const struct function *function, unsigned number)
{
    ARRAY_EACH(span, &function->spans) {
        for (uint64_t at = span->start; at < span->end;) {
            const cs_insn *instruction = decode(module, &at);
            if (!instruction || effect_on(module, instruction, number) != EFFECT_NONE ||
                is_in_group(instruction, CS_GRP_CALL) ||
                (instruction->id == X86_INS_JMP && at == span->end))
                return true;
        }
    }
    return false;
}

static void find_branches_in(struct module *module, struct span span, const struct map *locals)
{
    const uint8_t *code = module_bytes_at(module, span.start).data;
    size_t size = span.end - span.start;
    for (int opcode = OPCODE_CALL; opcode <= OPCODE_JUMP && size > 4; opcode++) {
        for (const uint8_t *at = code; (at = memchr(at, opcode, code + size - 4 - at)); at++) {
            int32_t distance;
            memcpy(&distance, at + 1, sizeof distance);
            uint64_t next = span.start + (at - code) + 5;
            if (map_get(locals, next + distance))
                ARRAY_PUSH(&module->evidence->branches,
                           (struct direct_branch){next + distance, next, opcode == OPCODE_CALL});
        }
    }
}

static void find_branches(struct module *module)
{
    SCOPED(map_deinit) struct map locals = {0};
    struct functions functions = module_functions(module, FUNCTIONS_FROM_DEBUG);
    ARRAY_EACH(function, &functions) {
        if (!function->has_dwarf || function_details(module, function)->is_global)
            continue;
        map_put(&locals, function->entry, (void *)function);
        for (int distance = INT8_MIN; distance <= INT8_MAX; distance++) {
            struct cursor code =
                cursor_at(module_bytes_at(module, function->entry - distance - 2), 0);
            if (cursor_unsigned(&code, 2) == (OPCODE_SHORT_JUMP | (uint64_t)(uint8_t)distance << 8))
                ARRAY_PUSH(
                    &module->evidence->branches,
                    (struct direct_branch){function->entry, function->entry - distance, false});
        }
    }
    ARRAY_EACH(span, &module->code_spans)
        find_branches_in(module, *span, &locals);
    ARRAY_SORT_BY_KEY(&module->evidence->branches);
}

static bool is_delivered_in(struct module *module, const struct function *function, unsigned number)
{
    const struct code_evidence *evidence = module->evidence;
    size_t callers = 0;
    for (size_t i = ARRAY_RANK(&evidence->branches, function->entry);
         i > 0 && evidence->branches.items[i - 1].target == function->entry &&
         callers < MAX_CALLERS;
         i--) {
        const struct direct_branch *branch = &evidence->branches.items[i - 1];
        if (!branch->is_call &&
            module_function_at(module, FUNCTIONS_FROM_DEBUG, branch->next - 1) == function)
            continue;
        callers++;
        int budget = MAX_INSTRUCTIONS;
        if (branch->is_call ? is_live(module, branch->next, number, &budget)
                            : is_returned_at(module, branch->next - 1, number))
            return function_details(module, function)->unit->compiler != COMPILER_GCC ||
                   may_write(module, function, number);
    }
    return !callers;
}

bool result_is_delivered(struct module *module, const struct function *function,
                         struct location result)
{
    struct code_evidence *evidence = module_evidence(module);
    if (!evidence->has_branches)
        find_branches(module);
    evidence->has_branches = true;

    /* LLVM drops a pair's halves one by one, so a second register vouches for the first. */
    ARRAY_EACH(piece, &result) {
        unsigned number = piece->kind == PIECE_REGISTER ? piece->register_number : REGISTER_RAX;
        unsigned second = number == REGISTER_RAX ? REGISTER_RDX : number + 1;
        if (piece->kind == PIECE_MISSING ||
            (number != REGISTER_RDX && uses_register(result, second)))
            continue;
        if (!is_delivered_in(module, function, number))
            return false;
    }
    return true;
}

unsigned function_vector_bytes(struct module *module, const struct function *function)
{
    unsigned bytes = 16;
    uint64_t at = function->entry;
    for (const cs_insn *instruction;
         at < function->spans.items[0].end && (instruction = decode(module, &at));) {
        if (strstr(instruction->op_str, "zmm"))
            return 64;
        if (instruction->mnemonic[0] == 'v' && strstr(instruction->op_str, "mm"))
            bytes = 32;
    }
    return bytes;
}
