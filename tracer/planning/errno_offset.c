#include "tracer/planning/errno_offset.h"

#include "disasm/instruction.h"
#include "symbols/symbols.h"
#include "tracer/planning/ownership.h"

enum {
    OPCODE_ADD_MEMORY = 0x03,
    OPCODE_ADD_TO_RAX = 0x05,
    OPCODE_ADD_WORD = 0x81,
    OPCODE_ADD_BYTE = 0x83,
    OPCODE_LOAD = 0x8b,
    OPCODE_SET = 0xc7,
};

/* What one instruction adds to rax, besides the thread pointer. */
static int64_t addend_of(const struct instruction *instruction, const struct machine *machine)
{
    int64_t word = 0;
    switch (instruction->map == MAP_PRIMARY ? instruction->opcode : 0) {
    case OPCODE_ADD_MEMORY:
    case OPCODE_LOAD:
        if (instruction->is_rip_relative)
            machine->read_memory(machine, instruction->target + machine->bias, &word, sizeof word);
        return word;
    case OPCODE_ADD_WORD:
    case OPCODE_ADD_BYTE:
    case OPCODE_SET:
        return instruction_operands(instruction).base == REGISTER_RAX
                   ? instruction_immediate(instruction)
                   : 0;
    case OPCODE_ADD_TO_RAX:
        return instruction_immediate(instruction);
    default:
        return 0;
    }
}

/* The function adds %fs:0 to one number: a GOT word in glibc, an immediate in musl or if static. */
static bool read_from_accessor(struct module *module, const struct machine *machine,
                               int64_t *offset)
{
    struct symbol symbol;
    if (!module_find_symbol(module, "__errno_location", &symbol))
        return false;

    uint64_t sum = 0;
    bool reads_thread_pointer = false;
    struct instruction instruction;
    for (uint64_t at = symbol.file_address;; at = instruction_end(&instruction)) {
        if (!instruction_decode(module_bytes_at(module, at), at, &instruction))
            return false;
        if (instruction.flow != FLOW_ONWARD)
            break;
        reads_thread_pointer |= instruction.prefixes & PREFIX_FS;
        sum += (uint64_t)addend_of(&instruction, machine);
    }
    *offset = (int64_t)sum;
    return instruction.flow == FLOW_RETURN && reads_thread_pointer && sum != 0;
}

/*
 * glibc itself uses the variable, so a static program may lack the function. An executable's TLS
 * block ends at the thread pointer.
 */
static bool read_from_variable(struct module *module, int64_t *offset)
{
    struct symbol symbol;
    if (!module_is_static_program(module) || !module_find_symbol(module, "errno", &symbol) ||
        symbol.kind != SYMBOL_THREAD_LOCAL)
        return false;
    const struct module_facts *facts = module_facts(module);
    uint64_t alignment = GREATER(facts->tls_alignment, 1);
    *offset = (int64_t)(symbol.file_address - ROUND_UP(facts->tls_size, alignment));
    return true;
}

bool errno_offset_find(struct module *module, const struct machine *machine, int64_t *offset)
{
    return module_has_c_library(module) &&
           (read_from_accessor(module, machine, offset) || read_from_variable(module, offset));
}
