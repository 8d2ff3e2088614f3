#include "disasm/stubs/encoding.h"

enum {
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_16_BITS = 0x66,
    REX = 0x40,
    MODRM_OFFSET_8 = 0x40,
    MODRM_OFFSET_32 = 0x80,
    MODRM_REGISTER = 0xc0,
    /* As the base of a ModRM it means that a SIB follows, and as the index of a SIB, no index. */
    ESCAPE = 4,
};

/* ModRM, SIB and displacement. EVEX scales a short displacement, so it asks for a long one. */
static void encode_place(struct assembler *assembler, unsigned name, struct place place,
                         bool may_be_short)
{
    unsigned modrm = (name & 7) << 3;
    unsigned base = place.base & 7;
    if (place.kind == PLACE_REGISTER) {
        ASSEMBLE(assembler, MODRM_REGISTER | modrm | base);
        return;
    }
    if (place.kind == PLACE_CONTROL) {
        ASSEMBLE(assembler, modrm | ESCAPE, ESCAPE << 3 | RBP);
        assemble_32(assembler, (uint32_t)place.offset);
        return;
    }

    bool is_short = may_be_short && place.offset == (int8_t)place.offset;
    modrm |= is_short ? MODRM_OFFSET_8 : MODRM_OFFSET_32;
    if (place.kind == PLACE_INDEXED)
        ASSEMBLE(assembler, modrm | ESCAPE, (place.index & 7) << 3 | base);
    else if (base == ESCAPE)
        ASSEMBLE(assembler, modrm | ESCAPE, ESCAPE << 3 | base);
    else
        ASSEMBLE(assembler, modrm | base);
    assemble_bytes(assembler, &place.offset, is_short ? 1 : sizeof(place.offset));
}

void encode(struct assembler *assembler, enum opcode opcode, unsigned width, unsigned name,
            struct place place)
{
    if (place.kind == PLACE_CONTROL || place.kind == PLACE_THREAD)
        ASSEMBLE(assembler, place.kind == PLACE_CONTROL ? PREFIX_GS : PREFIX_FS);
    if (width == 2)
        ASSEMBLE(assembler, PREFIX_16_BITS);
    if (opcode >> 16)
        ASSEMBLE(assembler, opcode >> 16);

    /* With no REX, a byte register above bl would be ah and its kin. */
    unsigned rex = (width == 8) << 3 | (name >> 3) << 2 | (place.index >> 3) << 1 | place.base >> 3;
    if (rex || width == 1)
        ASSEMBLE(assembler, REX | rex);
    if (opcode >> 8)
        ASSEMBLE(assembler, 0x0f);
    ASSEMBLE(assembler, (uint8_t)opcode);
    encode_place(assembler, name, place, true);
}

void encode_load(struct assembler *assembler, unsigned size, enum cpu_register target,
                 struct place source)
{
    if (size == 1)
        encode(assembler, OPCODE_MOVZX_BYTE, 8, target, source);
    else if (size == 2)
        encode(assembler, OPCODE_MOVZX_WORD, 4, target, source);
    else
        encode(assembler, OPCODE_MOV_R_M, size, target, source);
}

void encode_store(struct assembler *assembler, unsigned size, struct place target,
                  enum cpu_register source)
{
    encode(assembler, size == 1 ? OPCODE_MOV_M_BYTE : OPCODE_MOV_M_R, size, source, target);
}

void encode_constant(struct assembler *assembler, enum cpu_register target, uint64_t value)
{
    bool is_wide = value > UINT32_MAX;
    if (is_wide || target >= R8)
        ASSEMBLE(assembler, REX | is_wide << 3 | target >> 3);
    ASSEMBLE(assembler, 0xb8 | (target & 7));
    assemble_bytes(assembler, &value, is_wide ? 8 : 4);
}

void encode_store_constant(struct assembler *assembler, unsigned size, struct place target,
                           int32_t value)
{
    encode(assembler, size == 1 ? OPCODE_MOV_M_IMMEDIATE_BYTE : OPCODE_MOV_M_IMMEDIATE, size, 0,
           target);
    assemble_bytes(assembler, &value, LESSER(size, sizeof(value)));
}

void encode_store_vector(struct assembler *assembler, unsigned size, struct place target,
                         unsigned vector)
{
    if (size <= 16) {
        encode(assembler, size <= 8 ? OPCODE_MOVQ_M_XMM : OPCODE_MOVUPS_M_R, size <= 8 ? 8 : 4,
               vector, target);
        return;
    }

    if (target.kind == PLACE_CONTROL)
        ASSEMBLE(assembler, PREFIX_GS);
    /* vmovups, by VEX for 32 bytes and EVEX for 64. Both hold the bits of a REX inverted. */
    unsigned extensions = (~vector & 8) << 4 | 0x40 | (~(unsigned)target.base & 8) << 2;
    if (size <= 32)
        ASSEMBLE(assembler, 0xc4, extensions | 0x01, 0x7c, 0x11);
    else
        ASSEMBLE(assembler, 0x62, extensions | 0x11, 0x7c, 0x48, 0x11);
    encode_place(assembler, vector, target, false);
}

void encode_with_constant(struct assembler *assembler, enum group_operation operation,
                          enum cpu_register target, int32_t value)
{
    encode(assembler, OPCODE_IMMEDIATE_GROUP, 8, operation, in(target));
    assemble_32(assembler, (uint32_t)value);
}

void encode_shift(struct assembler *assembler, enum group_operation operation,
                  enum cpu_register target, unsigned count)
{
    encode(assembler, OPCODE_SHIFT_GROUP, 8, operation, in(target));
    ASSEMBLE(assembler, count);
}

void encode_condition(struct assembler *assembler, enum branch branch, enum cpu_register target)
{
    encode(assembler, (enum opcode)(OPCODE_SETCC + branch), 1, 0, in(target));
    encode_load(assembler, 1, target, in(target));
}
