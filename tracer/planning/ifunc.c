#include "tracer/planning/ifunc.h"

#include "disasm/instruction.h"
#include "symbols/code.h"
#include "symbols/symbols.h"

enum {
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d
};

/* The address that an instruction takes: by `lea`, from the GOT, or as an immediate. Or 0. */
static uint64_t address_taken(struct module *module, const struct instruction *instruction)
{
    if (instruction->map != MAP_PRIMARY || instruction->flow != FLOW_ONWARD)
        return 0;
    if (!instruction->is_rip_relative)
        return module_facts(module)->is_position_independent
                   ? 0
                   : (uint64_t)instruction_immediate(instruction);
    if (instruction->opcode != OPCODE_LOAD)
        return instruction->opcode == OPCODE_LEA ? instruction->target : 0;

    const struct import *import = module_import_at_slot(module, instruction->target);
    struct symbol symbol;
    if (import && import->name && module_find_export(module, import->name, &symbol))
        return symbol.file_address;
    uint64_t pointer;
    return module_pointer_at(module, instruction->target, &pointer) ? pointer : 0;
}

static const struct function *function_starting_at(struct module *module,
                                                   enum function_source source, uint64_t address)
{
    const struct function *function = address ? module_function_at(module, source, address) : NULL;
    return function && function->entry == address ? function : NULL;
}

static void find_in(struct module *module, enum function_source source,
                    const struct function *function, struct function_list *taken,
                    struct function_list *called)
{
    ARRAY_EACH(span, &function->spans) {
        struct instruction instruction;
        for (uint64_t at = span->start;
             at < span->end && instruction_decode(module_bytes_at(module, at), at, &instruction);
             at = instruction_end(&instruction)) {
            bool is_branch = instruction_is_direct_branch(&instruction);
            const struct function *other = function_starting_at(
                module, source,
                is_branch ? instruction.target : address_taken(module, &instruction));
            if (other && !other->is_resolver)
                ARRAY_PUSH(is_branch ? called : taken, other);
        }
    }
}

void ifunc_find_implementations(struct module *module, enum function_source source,
                                const struct function *resolver, struct function_list *found)
{
    SCOPED_ARRAY struct function_list helpers = {0}, ignored = {0};
    size_t count_before = found->count;
    find_in(module, source, resolver, found, &helpers);
    /* A resolver that takes no address itself has left the choice to a function that it calls. */
    if (found->count == count_before)
        ARRAY_EACH(helper, &helpers)
            find_in(module, source, *helper, found, &ignored);
}
