/* What a type is: its kind, size and names. Its parts are left for `types.c`. */
#include "symbols/dwarf/type_entries.h"

#include "symbols/dwarf/units.h"

static const struct type void_type = {.kind = TYPE_VOID, .name = "void"};
static const struct type unknown_type = {.kind = TYPE_UNKNOWN};

static const struct type *read_type(struct module *module, Dwarf_Die die, enum language language,
                                    int depth);

static bool is_one_of(uint64_t size, uint64_t least, uint64_t most)
{
    return size >= least && size <= most && (size & (size - 1)) == 0;
}

/* Three formats take 16 bytes and two take 2, and only the name tells them apart. */
static enum type_kind float_kind(const char *name, uint64_t size)
{
    if (strstr(name, "bf16") || !is_one_of(size, 2, 16))
        return TYPE_UNKNOWN;
    return size == 16 && !strstr(name, "128") && !strstr(name, "=16") ? TYPE_X87 : TYPE_FLOAT;
}

static void read_complex(struct module *module, struct type *type)
{
    /* clang calls them all "complex", and then the largest is that of long double. */
    struct type *part = POOL_NEW(&module->pool, struct type);
    part->size = type->size / 2;
    part->kind = float_kind(type->name ?: "", part->size);
    part->is_signed = true;
    type->kind = part->kind == TYPE_UNKNOWN ? TYPE_UNKNOWN : TYPE_COMPLEX;
    type->target = part;
}

static void read_base_type(struct module *module, Dwarf_Die *die, struct type *type)
{
    const char *name = type->name ?: "";
    uint64_t encoding = die_number(die, DW_AT_encoding, 0);
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    if (!type->size) {
        type->kind = TYPE_STRUCT; /* Rust's () and ! */
    } else if (encoding == DW_ATE_float) {
        type->kind = float_kind(name, type->size);
        type->is_signed = true;
    } else if (encoding == DW_ATE_complex_float) {
        read_complex(module, type);
    } else if (!is_one_of(type->size, 1, 16)) {
        type->kind = TYPE_UNKNOWN;
    } else if (encoding == DW_ATE_boolean) {
        type->kind = TYPE_BOOL;
    } else if (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
               encoding == DW_ATE_UTF || strcmp(name, "wchar_t") == 0) {
        type->kind = type->size <= 4 ? TYPE_CHARACTER : TYPE_UNKNOWN;
    } else if (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned) {
        type->kind = TYPE_INTEGER;
    }
}

static void read_enum(struct module *module, Dwarf_Die *die, struct type *type, int depth)
{
    const struct type *underlying = read_type(module, die_type(die), type->language, depth + 1);
    type->size = type->size ?: underlying->size;
    type->kind = is_one_of(type->size, 1, 16) ? TYPE_ENUM : TYPE_UNKNOWN;
    type->is_scoped = die_flag(die, DW_AT_enum_class);
    type->is_signed = underlying->is_signed || die_number(die, DW_AT_encoding, 0) == DW_ATE_signed;
    if (underlying->kind != TYPE_VOID)
        return;
    DIE_EACH_CHILD(child, die)
        type->is_signed |= type->size < 8 && (int64_t)die_number(&child, DW_AT_const_value, 0) < 0;
}

static uint64_t dimension_length(Dwarf_Die *range, enum language language)
{
    /* A bound that is computed at run time reads as no number, and so as no length. */
    uint64_t lowest = die_number(range, DW_AT_lower_bound, language == LANGUAGE_OTHER);
    return die_number(range, DW_AT_count,
                      die_number(range, DW_AT_upper_bound, lowest - 1) + 1 - lowest);
}

static void read_array(struct module *module, Dwarf_Die *die, struct type *type, int depth)
{
    uint64_t lengths[TYPE_MAX_DEPTH] = {0};
    size_t count = 0;
    DIE_EACH_CHILD(child, die)
        if (dwarf_tag(&child) == DW_TAG_subrange_type && count < COUNT_OF(lengths))
            lengths[count++] = dimension_length(&child, type->language);

    const struct type *element = read_type(module, die_type(die), type->language, depth + 1);
    uint64_t stated_size = type->size;
    for (size_t i = GREATER(count, 1); i-- > 0;) {
        struct type *row = i ? POOL_NEW(&module->pool, struct type) : type;
        row->kind = TYPE_ARRAY;
        row->language = type->language;
        row->target = element;
        row->count = lengths[i];
        if (__builtin_mul_overflow(row->count, element->size, &row->size) || row->size > INT64_MAX)
            row->size = row->count = 0;
        element = row;
    }
    if (die_flag(die, DW_AT_GNU_vector)) {
        type->kind = TYPE_VECTOR;
        type->size = GREATER(type->size, stated_size); /* three elements take the room of four */
    }
}

/* The Itanium C++ ABI: an offset for data; for a function, an address and a change to `this`. */
static void read_member_pointer(Dwarf_Die *die, struct type *type)
{
    static const struct type offset = {.kind = TYPE_INTEGER, .size = 8, .is_signed = true};
    static const struct type code = {.kind = TYPE_FUNCTION, .size = 1};
    static const struct type address = {.kind = TYPE_POINTER, .size = 8, .target = &code};
    static const struct member members[] = {{.name = "__pfn", .type = &address},
                                            {.name = "__delta", .type = &offset, .offset = 8}};
    Dwarf_Die target = die_type(die);
    if (target.addr && dwarf_tag(&target) == DW_TAG_subroutine_type)
        *type = (struct type){TYPE_STRUCT, type->language, .size = 16, .members = {members, 2}};
    else
        *type = offset;
}

static void read_kind(struct module *module, Dwarf_Die *die, struct type *type, int depth)
{
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_base_type) {
        read_base_type(module, die, type);
    } else if (tag == DW_TAG_enumeration_type) {
        read_enum(module, die, type, depth);
    } else if (tag == DW_TAG_array_type) {
        read_array(module, die, type, depth);
    } else if (tag == DW_TAG_ptr_to_member_type) {
        read_member_pointer(die, type);
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
               tag == DW_TAG_union_type) {
        type->kind = tag == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
        type->is_incomplete = die_flag(die, DW_AT_declaration) && !type->size;
    } else if (tag == DW_TAG_subroutine_type && type->language != LANGUAGE_GO) {
        type->kind = TYPE_FUNCTION;
        type->size = 1;
    } else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        type->kind = TYPE_REFERENCE;
        type->size = 8;
    } else if (tag == DW_TAG_pointer_type) {
        type->kind = TYPE_POINTER;
        type->size = 8;
    } else if (tag == DW_TAG_subroutine_type ||
               (tag == DW_TAG_unspecified_type && strstr(type->name ?: "", "nullptr"))) {
        /* Go's func values point at a closure. */
        *type = (struct type){TYPE_POINTER, type->language, type->name, .size = 8};
    }
}

static bool is_wrapper(int tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type ||
           tag == DW_TAG_immutable_type || tag == DW_TAG_subrange_type;
}

static const struct type *read_type(struct module *module, Dwarf_Die die, enum language language,
                                    int depth)
{
    if (!die.addr)
        return &void_type;
    struct type *type = map_get(&module->debug_info->types, (uintptr_t)die.addr);
    if (type || depth > DIE_MAX_DEPTH)
        return type ?: &unknown_type;

    /* Entered first, so that a type that is made of itself finds an unknown one. */
    type = POOL_NEW(&module->pool, struct type);
    map_put(&module->debug_info->types, (uintptr_t)die.addr, type);
    struct type read = {.language = unit_of(module, &die)->language ?: language};
    int tag = dwarf_tag(&die);
    if (is_wrapper(tag)) {
        read = *read_type(module, die_type(&die), read.language, depth + 1);
        read.is_const |= tag == DW_TAG_const_type;
        read.alias = tag == DW_TAG_typedef ? die_name(&die) : read.alias;
    } else {
        read.name = die_name(&die);
        read.size = die_number(&die, DW_AT_byte_size, 0) & INT64_MAX;
        read.origin = POOL_NEW(&module->pool, struct type_origin);
        *read.origin = (struct type_origin){.module = module, .die = die};
        read_kind(module, &die, &read, depth);
    }
    *type = read;
    return type;
}

const struct type *type_from_die(struct module *module, Dwarf_Die die, enum language language)
{
    return read_type(module, die, language, 0);
}

const struct type *type_of_die(struct module *module, Dwarf_Die *die, enum language language)
{
    Dwarf_Die type = die_type(die);
    if (!type.addr && dwarf_hasattr_integrate(die, DW_AT_type))
        return &unknown_type;
    return read_type(module, type, language, 0);
}
