#include "tracer/views/short_name.h"

#include <ctype.h>
#include <stdbool.h>

static bool is_word_character(char character)
{
    return isalnum((uint8_t)character) || character == '_' || (uint8_t)character >= 0x80;
}

/* The length of `operator<<` or its like at `at`, or 0: its angle brackets open nothing. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const symbols[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                          "<=",  ">=",  "->",  "<",   ">"};
    size_t word = strlen("operator");
    if (strncmp(at, "operator", word) != 0 || (at > name && is_word_character(at[-1])))
        return 0;
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        if (strncmp(at + word, symbols[i], strlen(symbols[i])) == 0)
            return word + strlen(symbols[i]);
    }
    return 0;
}

/* Just past the bracket that closes the one at `at`, or NULL if none does. */
static const char *skip_arguments(const char *name, const char *at)
{
    for (size_t depth = 0; *at; at++) {
        size_t operator_size = operator_length(name, at);
        if (operator_size)
            at += operator_size - 1;
        else if (*at == '<')
            depth++;
        else if (*at == '>' && at[-1] != '-' && --depth == 0)
            return at + 1;
    }
    return NULL;
}

/* Whether the bracket at `at` belongs to the name before it, unlike that of `<T as Trait>`. */
static bool opens_arguments(const char *name, const char *at)
{
    return *at == '<' && at > name && (is_word_character(at[-1]) || strchr(")]=", at[-1]));
}

/* The length of what is noise at `at`: arguments, Rust's `::<T>`, a library's inline namespace. */
static size_t noise_length(const char *name, const char *at, bool follows_operator)
{
    static const char *const namespaces[] = {"::__cxx11::", "::__1::"};
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        if (strncmp(at, namespaces[i], strlen(namespaces[i])) == 0)
            return strlen(namespaces[i]) - strlen("::");
    }
    const char *bracket = NULL;
    if (opens_arguments(name, at) || (follows_operator && *at == '<'))
        bracket = at;
    else if (follows_operator && strncmp(at, " <", 2) == 0)
        bracket = at + 1;
    else if (strncmp(at, "::<", 3) == 0 && strncmp(at, "::<impl ", 8) != 0 &&
             strncmp(at, "::<lambda", 9) != 0)
        bracket = at + 2;
    if (!bracket)
        return 0;
    const char *end = skip_arguments(name, bracket);
    return end ? (size_t)(end - at) : strlen(at);
}

void text_add_short_name(struct text *text, const char *name)
{
    bool follows_operator = false;
    for (const char *at = name; *at;) {
        size_t noise = noise_length(name, at, follows_operator);
        size_t operator_size = noise ? 0 : operator_length(name, at);
        size_t kept = noise ? 0 : GREATER(operator_size, 1);
        text_add_bytes(text, at, kept);
        at += noise + kept;
        follows_operator = operator_size != 0;
    }
}
