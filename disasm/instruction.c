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

/* The moves of control and debug registers count as invalid: no program can run them. */
static const uint16_t forms[MAP_OTHER][256] = {
    [MAP_PRIMARY] =
        {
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
        },
    [MAP_0F] =
        {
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
        },
};

/* What follows a ModRM byte. */
enum {
    SHAPE_DISPLACEMENT = 7,
    SHAPE_SIB = 8,
    SHAPE_RIP = 16,
    SHAPE_BASE_IN_SIB = 32, /* if that names none, 32 bits of displacement follow */
};

/* The middle three bits make no difference. */
#define EIGHT_TIMES(...)                                                                           \
    __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__,     \
        __VA_ARGS__

static const uint8_t modrm_shapes[256] = {
    EIGHT_TIMES(0, 0, 0, 0, SHAPE_SIB | SHAPE_BASE_IN_SIB, SHAPE_RIP | 4, 0, 0),
    EIGHT_TIMES(1, 1, 1, 1, SHAPE_SIB | 1, 1, 1, 1),
    EIGHT_TIMES(4, 4, 4, 4, SHAPE_SIB | 4, 4, 4, 4),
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

static bool is_rex(uint8_t byte)
{
    return (byte & 0xf0) == 0x40;
}

/* `map` as VEX, XOP and EVEX number them. */
static unsigned vector_form(unsigned map, uint8_t opcode)
{
    switch (map) {
    case 1:
        if (opcode == 0x77)
            return NO;
        return forms[MAP_0F][opcode] == MB ? MB : MR;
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
        if (forms[MAP_0F][escape[1]] == ES) {
            *offset += 2;
            return escape[1] == 0x3a ? MB : MR;
        }
        *offset += 1;
        *map = MAP_0F;
        return forms[MAP_0F][escape[1]];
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

/* What comes before the ModRM byte. */
struct head {
    unsigned prefixes, rex, form;
    enum opcode_map map;
    unsigned opcode_offset;
};

/*
 * Hot path: runs for every instruction of a module. Real code follows no pattern that a branch
 * predictor could learn, so the choices (ModRM, SIB, sizes, target) are made by arithmetic.
 */
static inline __attribute__((always_inline)) void
decode_rest(const uint8_t *bytes, struct head head, struct instruction *instruction)
{
    const uint8_t *opcode = bytes + head.opcode_offset;
    unsigned has_modrm = head.form / HAS_MODRM & 1;
    unsigned shape = modrm_shapes[opcode[1]] & -has_modrm;
    unsigned is_rip_relative = shape / SHAPE_RIP & 1;
    unsigned displacement =
        (shape & SHAPE_DISPLACEMENT) | (shape / SHAPE_BASE_IN_SIB & ((opcode[2] & 7) == 5)) << 2;
    unsigned immediate = immediate_size(head.form, head.prefixes, head.rex);
    unsigned length =
        head.opcode_offset + 1 + has_modrm + (shape / SHAPE_SIB & 1) + displacement + immediate;

    instruction->flow = head.form >> FLOW_SHIFT & FLOW_MASK;
    instruction->map = head.map;
    instruction->length = length;
    instruction->opcode = *opcode;
    instruction->prefixes = head.prefixes;
    instruction->rex = head.rex;
    instruction->modrm_offset = (head.opcode_offset + 1) & -has_modrm;
    instruction->displacement_size = displacement;
    instruction->immediate_size = immediate;
    instruction->is_rip_relative = is_rip_relative;

    unsigned tail = immediate + 4 * is_rip_relative;
    int32_t distance;
    memcpy(&distance, bytes + length - tail, sizeof(distance));
    distance = tail == 1 ? (int8_t)distance : distance;
    instruction->target = (instruction->address + length + distance) &
                          -(uint64_t)(instruction_is_direct_branch(instruction) | is_rip_relative);
}

static __attribute__((noinline)) bool decode_any(struct bytes bytes,
                                                 struct instruction *instruction)
{
    uint8_t padded[LOOKAHEAD] = {0};
    if (!bytes.size)
        return false;
    const uint8_t *code =
        bytes.size < LOOKAHEAD ? memcpy(padded, bytes.data, bytes.size) : bytes.data;

    struct head head = {.form = forms[MAP_PRIMARY][code[0]]};
    while (head.form & IS_PREFIX && head.opcode_offset < INSTRUCTION_MAX_LENGTH) {
        uint8_t prefix = code[head.opcode_offset++];
        head.rex = is_rex(prefix) ? prefix : 0;
        head.prefixes |= prefix_bits[prefix];
        head.form = forms[MAP_PRIMARY][code[head.opcode_offset]];
    }
    if (head.form & IS_ESCAPE)
        head.form = follow_escape(code, &head.opcode_offset, &head.map);
    if (head.form & IS_IRREGULAR)
        head.form =
            refine_form(code[head.opcode_offset], code[head.opcode_offset + 1], head.prefixes);
    decode_rest(code, head, instruction);

    /* Under this prefix a branch has 16 bits on AMD's processors and 32 on Intel's. */
    bool is_ambiguous = head.prefixes & PREFIX_OPERAND_SIZE && !(head.rex & REX_W) &&
                        instruction_is_direct_branch(instruction);
    return !(head.form & IS_INVALID) && !is_ambiguous &&
           instruction->length <= LESSER(bytes.size, INSTRUCTION_MAX_LENGTH);
}

bool instruction_decode(struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    instruction->address = address;
    instruction->bytes = bytes.data;
    if (UNLIKELY(bytes.size < LOOKAHEAD))
        return decode_any(bytes, instruction);

    /* Nine in ten have nothing before their opcode but a REX or 0f, and a regular form. */
    uint32_t first;
    memcpy(&first, bytes.data, sizeof(first));
    unsigned has_rex = is_rex(first);
    uint32_t rest = first >> 8 * has_rex;
    enum opcode_map map = (uint8_t)rest == 0x0f ? MAP_0F : MAP_PRIMARY;
    unsigned form = forms[map][(uint8_t)(rest >> 8 * map)];
    if (UNLIKELY(form >= IS_IRREGULAR))
        return decode_any(bytes, instruction);
    decode_rest(bytes.data, (struct head){0, (uint8_t)first & -has_rex, form, map, has_rex + map},
                instruction);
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
