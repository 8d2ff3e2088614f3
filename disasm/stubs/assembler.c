#include "disasm/stubs/assembler.h"

#include "disasm/stubs/encoding.h"

void assembler_deinit(struct assembler *assembler)
{
    ARRAY_FREE(&assembler->code);
    ARRAY_FREE(&assembler->references);
}

void assembler_refer(struct assembler *assembler, uint32_t offset, uint64_t file_address)
{
    ARRAY_PUSH(&assembler->references, (struct module_reference){file_address, offset});
}

uint32_t assemble_branch(struct assembler *assembler, enum branch branch)
{
    if (branch == BRANCH_ALWAYS)
        ASSEMBLE(assembler, 0xe9, 0, 0, 0, 0);
    else if (branch == BRANCH_CALL)
        ASSEMBLE(assembler, 0xe8, 0, 0, 0, 0);
    else
        ASSEMBLE(assembler, 0x0f, 0x80 | branch, 0, 0, 0, 0);
    return assembler_offset(assembler) - sizeof(uint32_t);
}

void assemble_branch_to_module(struct assembler *assembler, enum branch branch,
                               uint64_t file_address)
{
    assembler_refer(assembler, assemble_branch(assembler, branch), file_address);
}

void assembler_aim(struct assembler *assembler, uint32_t displacement, uint32_t target)
{
    uint32_t distance = target - (displacement + (uint32_t)sizeof(distance));
    memcpy(assembler->code.items + displacement, &distance, sizeof(distance));
}

void assemble_alignment(struct assembler *assembler, uint32_t unit)
{
    while (assembler_offset(assembler) % unit)
        ASSEMBLE(assembler, 0xcc);
}

void assemble_move_stack(struct assembler *assembler, int32_t distance)
{
    encode(assembler, OPCODE_LEA, 8, RSP, at(RSP, distance));
}

void assemble_module_address(struct assembler *assembler, enum cpu_register target,
                             uint64_t file_address)
{
    ASSEMBLE(assembler, 0x48 | (target >> 3) << 2, OPCODE_LEA, (target & 7) << 3 | 5, 0, 0, 0, 0);
    assembler_refer(assembler, assembler_offset(assembler) - sizeof(uint32_t), file_address);
}

bool assembler_place(const struct assembler *assembler, uint64_t file_address, uint8_t *out)
{
    if (assembler->code.count)
        memcpy(out, assembler->code.items, assembler->code.count);
    ARRAY_EACH(reference, &assembler->references) {
        uint64_t field_end = file_address + reference->offset + sizeof(int32_t);
        int64_t distance = (int64_t)(reference->file_address - field_end);
        int32_t field = (int32_t)distance;
        if (field != distance)
            return false;
        memcpy(out + reference->offset, &field, sizeof(field));
    }
    return true;
}
