#include "disasm/instruction.h"

/* An opcode's form: its immediate, whether a ModRM byte follows, and its flow. */
enum {
    IMMEDIATE_NONE,
    IMMEDIATE_8,
    IMMEDIATE_16,
    IMMEDIATE_24,
    IMMEDIATE_32,
    IMMEDIATE_UP_TO_32, /* these two follow the operand size */
    IMMEDIATE_UP_TO_64,
    IMMEDIATE_ADDRESS,
    IMMEDIATE_MASK = 7,
    HAS_MODRM = 8,
    FLOW_SHIFT = 4,
    FLOW_MASK = 15,
    IS_IRREGULAR = 0x100, /* see `refine_form` */
    IS_ESCAPE = 0x200,
    IS_PREFIX = 0x400,
    IS_INVALID = 0x800,
};

/* Two letters each, so that the tables below keep the shape of the manuals' opcode maps. */
enum {
    NO = IMMEDIATE_NONE,
    IB = IMMEDIATE_8,
    IZ = IMMEDIATE_UP_TO_32,
    IV = IMMEDIATE_UP_TO_64,
    IA = IMMEDIATE_ADDRESS,
    EN = IMMEDIATE_24,
    MR = HAS_MODRM,
    MB = HAS_MODRM | IMMEDIATE_8,
    MZ = HAS_MODRM | IMMEDIATE_UP_TO_32,
    GR = HAS_MODRM | IS_IRREGULAR,
    FX = FLOW_FIXED << FLOW_SHIFT,
    FB = FX | IMMEDIATE_8,
    FW = FX | IMMEDIATE_16,
    FM = FX | HAS_MODRM,
    RT = FLOW_RETURN << FLOW_SHIFT,
    RW = RT | IMMEDIATE_16,
    CL = FLOW_CALL << FLOW_SHIFT | IMMEDIATE_32,
    JB = FLOW_JUMP << FLOW_SHIFT | IMMEDIATE_8,
    JD = FLOW_JUMP << FLOW_SHIFT | IMMEDIATE_32,
    CB = FLOW_CONDITIONAL << FLOW_SHIFT | IMMEDIATE_8,
    CD = FLOW_CONDITIONAL << FLOW_SHIFT | IMMEDIATE_32,
    LP = FLOW_FIXED_BRANCH << FLOW_SHIFT | IMMEDIATE_8,
    ES = IS_ESCAPE,
    PF = IS_PREFIX,
    XX = IS_INVALID,
};

static const uint16_t primary_forms[256] = {
    MR, MR, MR, MR, IB, IZ, XX, XX, MR, MR, MR, MR, IB, IZ, XX, ES, /* 00 */
    MR, MR, MR, MR, IB, IZ, XX, XX, MR, MR, MR, MR, IB, IZ, XX, XX, /* 10 */
    MR, MR, MR, MR, IB, IZ, PF, XX, MR, MR, MR, MR, IB, IZ, PF, XX, /* 20 */
    MR, MR, MR, MR, IB, IZ, PF, XX, MR, MR, MR, MR, IB, IZ, PF, XX, /* 30 */
    PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, /* 40 */
    NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, /* 50 */
    XX, XX, ES, MR, PF, PF, PF, PF, IZ, MZ, IB, MB, FX, FX, FX, FX, /* 60 */
    CB, CB, CB, CB, CB, CB, CB, CB, CB, CB, CB, CB, CB, CB, CB, CB, /* 70 */
    MB, MZ, XX, MB, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, ES, /* 80 */
    NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, XX, NO, FX, FX, NO, NO, /* 90 */
    IA, IA, IA, IA, NO, NO, NO, NO, IB, IZ, NO, NO, NO, NO, NO, NO, /* a0 */
    IB, IB, IB, IB, IB, IB, IB, IB, IV, IV, IV, IV, IV, IV, IV, IV, /* b0 */
    MB, MB, RW, RT, ES, ES, GR, GR, EN, NO, FW, FX, FX, FB, XX, FX, /* c0 */
    MR, MR, MR, MR, XX, XX, XX, NO, MR, MR, MR, MR, MR, MR, MR, MR, /* d0 */
    LP, LP, LP, LP, FB, FB, FB, FB, CL, JD, XX, JB, FX, FX, FX, FX, /* e0 */
    PF, FX, PF, PF, FX, NO, GR, GR, NO, NO, FX, FX, NO, NO, GR, GR, /* f0 */
};

/* The moves of control and debug registers count as invalid: no program can run them. */
static const uint16_t forms_after_0f[256] = {
    MR, MR, MR, MR, XX, FX, FX, FX, FX, FX, XX, FX, XX, MR, NO, MB, /* 00 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, /* 10 */
    XX, XX, XX, XX, XX, XX, XX, XX, MR, MR, MR, MR, MR, MR, MR, MR, /* 20 */
    FX, NO, FX, NO, FX, FX, XX, FX, ES, XX, ES, XX, XX, XX, XX, XX, /* 30 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, /* 40 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, /* 50 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, /* 60 */
    MB, MB, MB, MB, MR, MR, MR, NO, GR, MR, XX, XX, MR, MR, MR, MR, /* 70 */
    CD, CD, CD, CD, CD, CD, CD, CD, CD, CD, CD, CD, CD, CD, CD, CD, /* 80 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, /* 90 */
    NO, NO, NO, MR, MB, MR, MR, MR, NO, NO, FX, MR, MB, MR, MR, MR, /* a0 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, FM, MB, MR, MR, MR, MR, MR, /* b0 */
    MR, MR, MB, MR, MB, MB, MB, MR, NO, NO, NO, NO, NO, NO, NO, NO, /* c0 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, /* d0 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, /* e0 */
    MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, FM, /* f0 */
};

static const uint8_t prefix_bits[256] = {
    [0x64] = PREFIX_FS,           [0x65] = PREFIX_GS,   [0x66] = PREFIX_OPERAND_SIZE,
    [0x67] = PREFIX_ADDRESS_SIZE, [0xf0] = PREFIX_LOCK, [0xf2] = PREFIX_REPEAT,
    [0xf3] = PREFIX_REPEAT,
};

/* The decoder may look this far before it checks the length. */
enum {
    LOOKAHEAD = 32
};

/* `map` as VEX, XOP and EVEX number them. */
static unsigned vector_form(unsigned map, uint8_t opcode)
{
    switch (map) {
    case 1:
        if (opcode == 0x77)
            return NO;
        return forms_after_0f[opcode] == MB ? MB : MR;
    case 2:
    case 5:
    case 6:
    case 9:
        return MR;
    case 3:
    case 8:
        return MB;
    case 10:
        return HAS_MODRM | IMMEDIATE_32;
    default:
        return XX;
    }
}

/* Moves `*offset` from an escape byte to the opcode proper, and gives the form of that. */
static unsigned follow_escape(const uint8_t *bytes, unsigned *offset, enum opcode_map *map)
{
    const uint8_t *escape = bytes + *offset;
    *map = MAP_OTHER;
    switch (escape[0]) {
    case 0x0f:
        if (forms_after_0f[escape[1]] == ES) {
            *offset += 2;
            return escape[1] == 0x3a ? MB : MR;
        }
        *offset += 1;
        *map = MAP_0F;
        return forms_after_0f[escape[1]];
    case 0xc5:
        *offset += 2;
        return vector_form(1, escape[2]);
    case 0xc4:
        *offset += 3;
        return (escape[1] & 31) <= 3 ? vector_form(escape[1] & 31, escape[3]) : XX;
    case 0x62:
        *offset += 4;
        return escape[2] & 4 ? vector_form(escape[1] & 7, escape[4]) : XX;
    default: /* 0x8f: XOP, or `pop` */
        if ((escape[1] & 31) >= 8) {
            *offset += 3;
            return vector_form(escape[1] & 31, escape[3]);
        }
        *map = MAP_PRIMARY;
        return escape[1] & 0x38 ? XX : MR;
    }
}

/* The forms that depend on the ModRM byte or on a prefix. */
static unsigned refine_form(uint8_t opcode, uint8_t modrm, unsigned prefixes)
{
    static const uint16_t forms_of_ff[8] = {
        MR,
        MR,
        MR | FLOW_INDIRECT_CALL << FLOW_SHIFT,
        FM,
        MR | FLOW_INDIRECT_JUMP << FLOW_SHIFT,
        FM,
        MR,
        XX,
    };
    unsigned extension = modrm >> 3 & 7;
    switch (opcode) {
    case 0xc6:
        return extension == 0 || modrm == 0xf8 ? MB : XX;
    case 0xc7:
        if (modrm == 0xf8)
            return HAS_MODRM | IMMEDIATE_32 | FLOW_FIXED_BRANCH << FLOW_SHIFT;
        return extension == 0 ? MZ : XX;
    case 0xf6:
        return extension < 2 ? MB : MR;
    case 0xf7:
        return extension < 2 ? MZ : MR;
    case 0xfe:
        return extension < 2 ? MR : XX;
    case 0xff:
        return forms_of_ff[extension];
    default: /* 0f 78: with a prefix, `extrq` or `insertq` */
        return prefixes & (PREFIX_OPERAND_SIZE | PREFIX_REPEAT) ? HAS_MODRM | IMMEDIATE_16 : MR;
    }
}

static unsigned immediate_size(unsigned form, unsigned prefixes, unsigned rex)
{
    /* By the two size prefixes, then by kind. REX.W overrides the operand-size prefix. */
    static const uint8_t sizes[2][4][8] = {
        {{0, 1, 2, 3, 4, 4, 4, 8},
         {0, 1, 2, 3, 4, 2, 2, 8},
         {0, 1, 2, 3, 4, 4, 4, 4},
         {0, 1, 2, 3, 4, 2, 2, 4}},
        {{0, 1, 2, 3, 4, 4, 8, 8},
         {0, 1, 2, 3, 4, 4, 8, 8},
         {0, 1, 2, 3, 4, 4, 8, 4},
         {0, 1, 2, 3, 4, 4, 8, 4}},
    };
    return sizes[(rex & REX_W) != 0][prefixes & (PREFIX_OPERAND_SIZE | PREFIX_ADDRESS_SIZE)]
                [form & IMMEDIATE_MASK];
}

static int64_t read_signed(const uint8_t *bytes, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    unsigned unused = (64 - 8 * size) % 64;
    return (int64_t)(value << unused) >> unused;
}

/*
 * Hot path: runs for every instruction of a module. Real code follows no pattern that a branch
 * predictor could learn, so the common choices (REX, ModRM, SIB, sizes) are made by arithmetic.
 */
static bool decode_padded(const uint8_t *bytes, struct instruction *instruction)
{
    unsigned offset = (bytes[0] & 0xf0) == 0x40;
    unsigned rex = bytes[0] & -offset;
    unsigned prefixes = 0;
    unsigned form = primary_forms[bytes[offset]];
    enum opcode_map map = MAP_PRIMARY;
    while (UNLIKELY(form & IS_PREFIX) && offset < INSTRUCTION_MAX_LENGTH) {
        rex = (bytes[offset] & 0xf0) == 0x40 ? bytes[offset] : 0;
        prefixes |= prefix_bits[bytes[offset]];
        form = primary_forms[bytes[++offset]];
    }
    if (form & IS_ESCAPE)
        form = follow_escape(bytes, &offset, &map);

    uint8_t opcode = bytes[offset], modrm = bytes[offset + 1], sib = bytes[offset + 2];
    if (form & IS_IRREGULAR)
        form = refine_form(opcode, modrm, prefixes);

    unsigned has_modrm = (form & HAS_MODRM) != 0, mode = modrm >> 6;
    unsigned has_sib = has_modrm & (mode != 3) & ((modrm & 7) == 4);
    unsigned is_rip_relative = has_modrm & ((modrm & 0xc7) == 5);
    unsigned has_no_base = is_rip_relative | (has_sib & (mode == 0) & ((sib & 7) == 5));
    unsigned displacement = ((0x00040100 >> 8 * mode & 0xff) | has_no_base << 2) & -has_modrm;
    unsigned immediate = immediate_size(form, prefixes, rex);

    instruction->flow = form >> FLOW_SHIFT & FLOW_MASK;
    instruction->map = map;
    instruction->length = offset + 1 + has_modrm + has_sib + displacement + immediate;
    instruction->opcode = opcode;
    instruction->prefixes = prefixes;
    instruction->rex = rex;
    instruction->modrm_offset = (offset + 1) & -has_modrm;
    instruction->displacement_size = displacement;
    instruction->immediate_size = immediate;
    instruction->is_rip_relative = is_rip_relative;

    /* Under this prefix a branch has 16 bits on AMD's processors and 32 on Intel's. */
    if (UNLIKELY(prefixes & PREFIX_OPERAND_SIZE) && instruction_is_direct_branch(instruction) &&
        !(rex & REX_W))
        return false;
    return !(form & IS_INVALID);
}

/* Reads four bytes whatever the instruction is, for the same reason. */
static uint64_t find_target(const uint8_t *bytes, const struct instruction *instruction)
{
    bool is_branch = instruction_is_direct_branch(instruction);
    unsigned size = instruction->immediate_size + 4 * instruction->is_rip_relative;
    int32_t distance;
    memcpy(&distance, bytes + instruction->length - size, sizeof(distance));
    distance = size == 1 ? (int8_t)distance : distance;
    return (instruction_end(instruction) + distance) &
           -(uint64_t)(is_branch | instruction->is_rip_relative);
}

bool instruction_decode(struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    uint8_t padded[LOOKAHEAD];
    const uint8_t *readable = bytes.data;
    if (UNLIKELY(bytes.size < LOOKAHEAD)) {
        if (!bytes.size)
            return false;
        memset(padded, 0, sizeof(padded));
        readable = memcpy(padded, bytes.data, bytes.size);
    }
    instruction->address = address;
    instruction->bytes = bytes.data;
    if (!decode_padded(readable, instruction) ||
        instruction->length > LESSER(bytes.size, INSTRUCTION_MAX_LENGTH))
        return false;
    instruction->target = find_target(readable, instruction);
    return true;
}

bool instruction_is_nop(const struct instruction *instruction)
{
    if (instruction->map == MAP_0F)
        return instruction->opcode == 0x1f;
    /* With REX.B it exchanges r8, and with f3 it is `pause`. */
    return instruction->map == MAP_PRIMARY && instruction->opcode == 0x90 &&
           !(instruction->rex & REX_B) && !(instruction->prefixes & PREFIX_REPEAT);
}

bool instruction_is_endbr64(const struct instruction *instruction)
{
    return instruction->length == 4 && memcmp(instruction->bytes, "\xf3\x0f\x1e\xfa", 4) == 0;
}

int64_t instruction_immediate(const struct instruction *instruction)
{
    unsigned size = instruction->immediate_size;
    return read_signed(instruction->bytes + instruction->length - size, size);
}

enum register_number register_from_encoding(unsigned encoding)
{
    static const uint8_t first_eight[] = {REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RBX,
                                          REGISTER_RSP, REGISTER_RBP, REGISTER_RSI, REGISTER_RDI};
    return encoding < 8 ? first_eight[encoding] : encoding;
}

static enum register_number extended_register(unsigned bits, unsigned rex_bit)
{
    return register_from_encoding((bits & 7) | (rex_bit ? 8 : 0));
}

struct operands instruction_operands(const struct instruction *instruction)
{
    const uint8_t *modrm = instruction->bytes + instruction->modrm_offset;
    const uint8_t *immediate =
        instruction->bytes + instruction->length - instruction->immediate_size;
    struct operands operands = {
        .reg = extended_register(*modrm >> 3, instruction->rex & REX_R),
        .extension = *modrm >> 3 & 7,
        .is_memory = *modrm < 0xc0,
        .has_base = !instruction->is_rip_relative,
        .base = extended_register(*modrm, instruction->rex & REX_B),
        .displacement =
            read_signed(immediate - instruction->displacement_size, instruction->displacement_size),
    };
    if (operands.is_memory && (*modrm & 7) == 4) {
        uint8_t sib = modrm[1];
        operands.has_base = *modrm >= 0x40 || (sib & 7) != 5;
        operands.base = extended_register(sib, instruction->rex & REX_B);
        operands.index = extended_register(sib >> 3, instruction->rex & REX_X);
        operands.has_index = operands.index != REGISTER_RSP;
        operands.scale = 1U << (sib >> 6);
    }
    return operands;
}

static void add_step(struct steps *steps, enum step_kind kind, uint32_t size, int64_t operand)
{
    ARRAY_PUSH(steps, (struct step){.kind = kind, .size = size, .operand = operand});
}

bool instruction_add_target_steps(const struct instruction *instruction, struct steps *steps)
{
    if (instruction->prefixes & (PREFIX_FS | PREFIX_GS | PREFIX_ADDRESS_SIZE | PREFIX_OPERAND_SIZE))
        return false;

    struct operands operands = instruction_operands(instruction);
    if (instruction->is_rip_relative)
        add_step(steps, STEP_FILE_ADDRESS, 0, (int64_t)instruction->target);
    else if (!operands.has_base)
        add_step(steps, STEP_CONSTANT, 0, operands.displacement);
    else
        add_step(steps, STEP_REGISTER, 0, operands.base);

    if (operands.has_base && operands.displacement) {
        add_step(steps, STEP_CONSTANT, 0, operands.displacement);
        add_step(steps, STEP_ADD, 0, NUMBER_UNSIGNED);
    }
    if (operands.has_index) {
        add_step(steps, STEP_REGISTER, 0, operands.index);
        add_step(steps, STEP_CONSTANT, 0, __builtin_ctz(operands.scale));
        add_step(steps, STEP_SHIFT_LEFT, 0, 0);
        add_step(steps, STEP_ADD, 0, NUMBER_UNSIGNED);
    }
    if (operands.is_memory)
        add_step(steps, STEP_LOAD, 8, 0);
    return true;
}
