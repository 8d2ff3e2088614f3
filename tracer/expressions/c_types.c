#include "tracer/expressions/c_types.h"

#include "tracer/expressions/expression.h"

#define BASIC(type_kind, type_name, bytes, has_sign)                                               \
    {                                                                                              \
        .kind = (type_kind), .language = LANGUAGE_C, .name = (type_name), .size = (bytes),         \
        .is_signed = (has_sign)                                                                    \
    }

const struct type C_VOID = BASIC(TYPE_VOID, "void", 0, false);
const struct type C_BOOL = BASIC(TYPE_BOOL, "bool", 1, false);
const struct type C_CHAR = BASIC(TYPE_CHARACTER, "char", 1, true);
const struct type C_INT = BASIC(TYPE_INTEGER, "int", 4, true);
const struct type C_UNSIGNED = BASIC(TYPE_INTEGER, "unsigned int", 4, false);
const struct type C_LONG = BASIC(TYPE_INTEGER, "long", 8, true);
const struct type C_UNSIGNED_LONG = BASIC(TYPE_INTEGER, "unsigned long", 8, false);
const struct type C_FLOAT = BASIC(TYPE_FLOAT, "float", 4, true);
const struct type C_DOUBLE = BASIC(TYPE_FLOAT, "double", 8, true);
const struct type C_STRING = {TYPE_POINTER, LANGUAGE_C, .size = 8, .target = &C_CHAR};
const struct type C_VOID_POINTER = {TYPE_POINTER, LANGUAGE_C, .size = 8, .target = &C_VOID};

static const struct type *const basic_types[] = {
    &C_VOID,
    &C_BOOL,
    &C_CHAR,
    &C_INT,
    &C_UNSIGNED,
    &C_LONG,
    &C_UNSIGNED_LONG,
    &C_FLOAT,
    &C_DOUBLE,
    &(const struct type)BASIC(TYPE_CHARACTER, "signed char", 1, true),
    &(const struct type)BASIC(TYPE_CHARACTER, "unsigned char", 1, false),
    &(const struct type)BASIC(TYPE_INTEGER, "short", 2, true),
    &(const struct type)BASIC(TYPE_INTEGER, "unsigned short", 2, false),
    &(const struct type)BASIC(TYPE_INTEGER, "__int128", 16, true),
    &(const struct type)BASIC(TYPE_INTEGER, "unsigned __int128", 16, false),
    &(const struct type)BASIC(TYPE_X87, "long double", 16, true),
    &(const struct type)BASIC(TYPE_FLOAT, "_Float128", 16, true),
    &(const struct type)BASIC(TYPE_CHARACTER, "char16_t", 2, false),
    &(const struct type)BASIC(TYPE_CHARACTER, "char32_t", 4, false),
    &(const struct type)BASIC(TYPE_CHARACTER, "wchar_t", 4, true),
};

/* The typedefs of the standard headers on x86-64 Linux, each between spaces. */
static const struct {
    const char *meaning, *names;
} standard_typedefs[] = {
    {"unsigned long", " size_t uint64_t uintptr_t uintmax_t dev_t ino_t nlink_t nfds_t rlim_t "},
    {"long", " ssize_t int64_t intptr_t intmax_t ptrdiff_t off_t off64_t time_t clock_t "},
    {"unsigned int", " uint32_t uid_t gid_t id_t mode_t socklen_t useconds_t wint_t "},
    {"int", " int32_t pid_t clockid_t key_t "},
    {"unsigned short", " uint16_t "},
    {"short", " int16_t "},
    {"unsigned char", " uint8_t "},
    {"signed char", " int8_t "},
    {"bool", " _Bool "},
    {"_Float128", " __float128 "},
};

struct type *type_copy(const struct type *type, struct pool *pool)
{
    return pool_copy(pool, type, sizeof *type);
}

const struct type *type_pointer_to(const struct type *target, struct pool *pool)
{
    struct type *pointer = type_copy(&C_VOID_POINTER, pool);
    pointer->target = target;
    if (target->language != LANGUAGE_UNKNOWN)
        pointer->language = target->language;
    return pointer;
}

const struct type *type_array_of(const struct type *element, uint64_t count, struct pool *pool)
{
    struct type array = {TYPE_ARRAY, element->language, .size = count * element->size,
                         .count = count, .target = element};
    return type_copy(&array, pool);
}

const struct type *c_type_named(const char *name, struct pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(basic_types); i++)
        if (strcmp(basic_types[i]->name, name) == 0)
            return basic_types[i];

    SCOPED_FREE char *spaced = string_format(" %s ", name);
    for (size_t i = 0; i < COUNT_OF(standard_typedefs); i++) {
        if (strstr(standard_typedefs[i].names, spaced)) {
            struct type *type = type_copy(c_type_named(standard_typedefs[i].meaning, pool), pool);
            type->alias = pool_copy_string(pool, name, strlen(name));
            return type;
        }
    }
    return strcmp(name, "va_list") == 0 ? &C_VOID_POINTER : NULL;
}

static bool find_member(const struct type *type, const char *name, struct member *found,
                        unsigned *budget)
{
    struct members members = type_members(type_complete(type));
    ARRAY_EACH(member, &members) {
        if (member->name && strcmp(member->name, name) == 0) {
            *found = *member;
            return true;
        }
    }
    ARRAY_EACH(member, &members) {
        if ((member->name && !member->is_base) || *budget == 0)
            continue;
        --*budget;
        if (find_member(member->type, name, found, budget)) {
            found->offset += member->offset;
            return true;
        }
    }
    return false;
}

bool type_find_member(const struct type *type, const char *name, struct member *found)
{
    /* Bounds the search of a damaged type that contains itself. */
    unsigned budget = 1000;
    return find_member(type, name, found, &budget);
}

static bool is_among(const char *name, const char *names)
{
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Shallow members win, so that a container's own length comes before its elements'. */
static bool find_field(const struct type *type, const char *names, enum type_kind kind,
                       struct member *found, unsigned *budget)
{
    struct members members = type_members(type);
    ARRAY_EACH(member, &members) {
        if (member->name && !member->bit_size && is_among(member->name, names) &&
            (kind == TYPE_UNKNOWN || member->type->kind == kind)) {
            *found = *member;
            return true;
        }
    }
    ARRAY_EACH(member, &members) {
        if ((member->type->kind != TYPE_STRUCT && member->type->kind != TYPE_UNION) || *budget == 0)
            continue;
        --*budget;
        if (find_field(member->type, names, kind, found, budget)) {
            found->offset += member->offset;
            return true;
        }
    }
    return false;
}

bool type_find_field(const struct type *type, const char *names, enum type_kind kind,
                     struct member *found)
{
    /* Bounds the search of a damaged type that contains itself. */
    unsigned budget = 64;
    return find_field(type, names, kind, found, &budget);
}

bool type_find_owned_pointer(const struct type *type, struct member *pointer)
{
    /* A larger unique_ptr has a deleter, which may be a pointer too. */
    return ((starts_with(type->name, "unique_ptr<") && type->size == 8) ||
            starts_with(type->name, "shared_ptr<") || starts_with(type->name, "weak_ptr<")) &&
           type_find_field(type, " _M_ptr _M_head_impl __ptr_ __value_ ", TYPE_POINTER, pointer);
}

bool type_find_elements(const struct type *type, struct member *start)
{
    const char *name = type_qualified_name(type);
    if (type->language == LANGUAGE_GO)
        return (starts_with(name, "[]") || type->size == 16) &&
               type_find_field(type, " array str ", TYPE_POINTER, start);
    if (type->language == LANGUAGE_RUST)
        return (starts_with(name, "&") || starts_with(name, "alloc::string::String") ||
                starts_with(name, "alloc::vec::Vec<")) &&
               type_find_field(type, " data_ptr pointer ", TYPE_POINTER, start);
    return starts_with(name, "std::") &&
           (starts_with(type->name, "vector<") || starts_with(type->name, "span<") ||
            starts_with(type->name, "basic_string_view<") ||
            starts_with(name, "std::__cxx11::basic_string<")) &&
           type_find_field(type, " _M_start _M_p _M_str _M_ptr __begin_ __data __data_ ",
                           TYPE_POINTER, start);
}

static bool is_derived(const struct type *type)
{
    return !type->alias && !type->name &&
           (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE ||
            type->kind == TYPE_ARRAY || type->kind == TYPE_VECTOR || type->kind == TYPE_FUNCTION);
}

static void print_base(struct text *text, const struct type *type)
{
    const char *tag = type->kind == TYPE_STRUCT  ? "struct "
                      : type->kind == TYPE_UNION ? "union "
                      : type->kind == TYPE_ENUM  ? "enum "
                                                 : "";
    const char *name = type->alias ? type->alias : type_qualified_name(type);
    if (type->is_const)
        text_add(text, "const ");
    if (!name || (!type->alias && type->language == LANGUAGE_C))
        text_add(text, tag);
    if (!name)
        name = type->kind == TYPE_VOID ? "void" : "{...}";
    text_add_printable(text, name, strlen(name));
}

static void print_declaration(struct text *text, const struct type *type, const char *declarator,
                              unsigned *budget);

static void print_parameters(struct text *text, const struct type *function, unsigned *budget)
{
    struct members parameters = type_members(function);
    text_add(text, parameters.count ? "(" : "(void");
    ARRAY_EACH(parameter, &parameters) {
        text_add(text, parameter == parameters.items ? "" : ", ");
        print_declaration(text, parameter->type, "", budget);
    }
    text_add_char(text, ')');
}

/* C writes a type from the inside out, so each level wraps the declarator that it is given. */
static void print_declaration(struct text *text, const struct type *type, const char *declarator,
                              unsigned *budget)
{
    if (!is_derived(type) || *budget == 0) {
        print_base(text, type);
        text_add_format(text, "%s%s", *declarator ? " " : "", declarator);
        return;
    }
    --*budget;
    SCOPED_TEXT struct text wrapped = {0};
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
        text_add_format(&wrapped, "%c%s%s", type->kind == TYPE_POINTER ? '*' : '&',
                        !type->is_const ? "" : (*declarator ? " const " : " const"), declarator);
    } else {
        bool needs_brackets = *declarator == '*' || *declarator == '&';
        text_add_format(&wrapped, needs_brackets ? "(%s)" : "%s", declarator);
        if (type->kind == TYPE_FUNCTION)
            print_parameters(&wrapped, type, budget);
        else
            text_add_format(&wrapped, "[%.0lu]", type->count);
    }
    print_declaration(text, type_target(type), text_string(&wrapped), budget);
}

void type_print_name(struct text *text, const struct type *type)
{
    unsigned budget = 4 * TYPE_MAX_DEPTH;
    print_declaration(text, type, "", &budget);
}
