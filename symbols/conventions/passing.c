/* clang states the answer in DW_AT_calling_convention. For gcc it is worked out from the class. */
#include "symbols/conventions/passing.h"

#include "symbols/dwarf/type_entries.h"
#include "symbols/dwarf/units.h"

/* What a class declares of its copy and move constructors. */
struct copying {
    bool has_deleted, has_usable;
    bool assigns_by_move;
    /* One takes further parameters. It counts if they have defaults, which gcc does not record. */
    bool has_doubtful;
};

static enum type_passing passing_of(const struct type *type, int depth);

struct signature {
    /* The first parameter is a reference to the class. */
    bool takes_own_class, takes_rvalue;
    bool has_more;
};

static struct signature signature_of(const struct type *type, Dwarf_Die *method)
{
    struct signature signature = {0};
    Dwarf_Die first = {0};
    DIE_EACH_CHILD(child, method) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter || die_flag(&child, DW_AT_artificial))
            continue;
        signature.has_more = first.addr;
        if (signature.has_more)
            break;
        first = child;
    }
    if (!first.addr)
        return signature;
    const struct type *reference = type_of_die(type->origin->module, &first, type->language);
    if (reference->kind != TYPE_REFERENCE)
        return signature;
    signature.takes_rvalue = dwarf_tag(&reference->origin->die) == DW_TAG_rvalue_reference_type;
    const struct type *target = type_target(reference);
    signature.takes_own_class =
        target->origin &&
        (target->origin->die.addr == type->origin->die.addr ||
         (target->is_incomplete && target->name && strcmp(target->name, type->name) == 0));
    return signature;
}

static bool makes_non_trivial(const struct type *type, Dwarf_Die *method, struct copying *copying)
{
    const char *name = die_name(method);
    if (!name || !type->name)
        return false;
    bool is_deleted = die_flag(method, DW_AT_deleted);
    bool is_provided =
        !is_deleted && !die_flag(method, DW_AT_artificial) &&
        die_number(method, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class;
    if (name[0] == '~')
        return is_provided;
    if (strcmp(name, "operator=") == 0) {
        struct signature signature = signature_of(type, method);
        copying->assigns_by_move |= !die_flag(method, DW_AT_artificial) &&
                                    signature.takes_own_class && signature.takes_rvalue;
        return false;
    }

    size_t length = strcspn(type->name, "<");
    if (strncmp(name, type->name, length) != 0 || name[length])
        return false;
    struct signature signature = signature_of(type, method);
    copying->has_doubtful |= signature.takes_own_class && signature.has_more;
    if (!signature.takes_own_class || signature.has_more)
        return false;
    copying->has_deleted |= is_deleted;
    copying->has_usable |= !is_deleted;
    return is_provided;
}

static enum type_passing infer_passing(const struct type *type, int depth)
{
    struct copying copying = {0};
    DIE_EACH_CHILD(child, &type->origin->die)
        if (die_number(&child, DW_AT_virtuality, DW_VIRTUALITY_none) != DW_VIRTUALITY_none ||
            (dwarf_tag(&child) == DW_TAG_subprogram && makes_non_trivial(type, &child, &copying)))
            return PASSED_BY_REFERENCE;
    if ((copying.has_deleted || copying.assigns_by_move) && !copying.has_usable)
        return PASSED_BY_REFERENCE;

    bool is_in_doubt = copying.has_doubtful && !copying.has_usable;
    enum type_passing passing = is_in_doubt ? PASSED_SOMEHOW : PASSED_BY_VALUE;
    struct members members = type_members(type);
    ARRAY_EACH(member, &members) {
        enum type_passing own = passing_of(member->type, depth + 1);
        if (own == PASSED_BY_REFERENCE)
            return own;
        passing = GREATER(passing, own);
    }
    return passing;
}

/* gcc leaves out only a class with a vtable. clang leaves out many, but these are known. */
static enum type_passing incomplete_passing(const struct type *type)
{
    bool is_gcc = unit_of(type->origin->module, &type->origin->die)->compiler == COMPILER_GCC;
    const char *name = type_qualified_name(type) ?: "";
    bool is_known =
        starts_with(name, "std::") &&
        ((starts_with(type->name, "basic_") && !starts_with(type->name, "basic_string_view")) ||
         strcmp(type->name, "locale") == 0 || strcmp(type->name, "path") == 0);
    return is_gcc || is_known ? PASSED_BY_REFERENCE : PASSED_SOMEHOW;
}

static enum type_passing passing_of(const struct type *type, int depth)
{
    if (depth > TYPE_MAX_DEPTH)
        return PASSED_SOMEHOW;
    if (type->kind == TYPE_ARRAY)
        return passing_of(type_complete(type_target(type)), depth + 1);
    struct type_origin *origin = type->origin;
    if (!origin || type->language != LANGUAGE_CPP ||
        (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION))
        return type->is_incomplete ? PASSED_SOMEHOW : PASSED_BY_VALUE;

    if (!origin->passing) {
        uint64_t stated = die_number(&origin->die, DW_AT_calling_convention, 0);
        origin->passing = PASSED_SOMEHOW;
        if (stated == DW_CC_pass_by_reference || stated == DW_CC_pass_by_value)
            origin->passing = stated == DW_CC_pass_by_value ? PASSED_BY_VALUE : PASSED_BY_REFERENCE;
        else
            origin->passing =
                type->is_incomplete ? incomplete_passing(type) : infer_passing(type, depth);
    }
    return origin->passing;
}

enum type_passing type_passing(const struct type *type)
{
    return passing_of(type, 0);
}
