#include "base/pattern.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>

static char *copy_trimmed(const char *text, size_t length)
{
    while (length && isspace((unsigned char)*text))
        text++, length--;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return string_format("%.*s", (int)length, text);
}

bool pattern_init(struct pattern *pattern, const char *text, struct error *error)
{
    size_t length = strlen(text);
    if (length > PATTERN_MAX_LENGTH)
        return error_of_kind(error, ERROR_USAGE, "a pattern may have at most %d characters",
                             PATTERN_MAX_LENGTH);

    const char *at = strchrnul(text, '@');
    *pattern = (struct pattern){
        .text = copy_trimmed(text, length),
        .name = *at && at == text + strspn(text, " \t") ? string_copy("*")
                                                        : copy_trimmed(text, (size_t)(at - text)),
        .module = *at ? copy_trimmed(at + 1, strlen(at + 1)) : NULL,
    };
    pattern->literal_length = strcspn(pattern->name, "*?[\\");
    if (*pattern->name && (!pattern->module || *pattern->module))
        return true;

    pattern_deinit(pattern);
    return error_of_kind(error, ERROR_USAGE,
                         "'%s' is no pattern: write a name or a glob, as in 'parse_*' or "
                         "'malloc@libc*'",
                         text);
}

void pattern_deinit(struct pattern *pattern)
{
    free(pattern->text);
    free(pattern->name);
    free(pattern->module);
    *pattern = (struct pattern){0};
}

/* Runs on every name of a module, so most names are turned away before fnmatch. */
static bool matches_as_written(const struct pattern *pattern, const char *name)
{
    if (strncmp(name, pattern->name, pattern->literal_length) != 0)
        return false;
    const char *glob = pattern->name + pattern->literal_length;
    const char *rest = name + pattern->literal_length;
    return strcmp(glob, rest) == 0 || strcmp(glob, "*") == 0 ||
           (*glob && fnmatch(glob, rest, 0) == 0);
}

/* The `<` of an operator opens nothing, nor does the one in front of Rust's `<T as Trait>`. */
static bool opens_arguments(const char *name, const char *at)
{
    static const char keyword[] = "operator";
    size_t before = (size_t)(at - name), length = sizeof keyword - 1;
    if (before == 0 || at[-1] == '<')
        return false;
    return before < length || memcmp(at - length, keyword, length) != 0;
}

static bool matches_without_arguments(const struct pattern *pattern, const char *name)
{
    const char *first = strchr(name, '<');
    if (!first ||
        strncmp(name, pattern->name, LESSER(pattern->literal_length, (size_t)(first - name))) != 0)
        return false;

    SCOPED_TEXT struct text bare = {0};
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '<' && (depth || opens_arguments(name, at)))
            depth++;
        else if (*at == '>' && depth && at[-1] != '-')
            depth--;
        else if (!depth)
            text_add_char(&bare, *at);
    }
    return matches_as_written(pattern, text_string(&bare));
}

/* A mangled name has no dot of its own, so what follows one marks a clone. */
static bool matches_without_clone_suffix(const struct pattern *pattern, const char *name)
{
    size_t length = pattern->literal_length;
    return strncmp(name, "_Z", 2) == 0 && !pattern_has_wildcard(pattern) &&
           strncmp(name, pattern->name, length) == 0 && name[length] == '.';
}

bool pattern_matches_name(const struct pattern *pattern, const char *name)
{
    return name && (matches_as_written(pattern, name) || matches_without_arguments(pattern, name) ||
                    matches_without_clone_suffix(pattern, name));
}

static bool glob_matches(const char *glob, const char *text)
{
    return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

bool module_glob_matches(const char *glob, const char *module)
{
    const char *slash = strrchr(module, '/');
    if (strncmp(glob, "./", 2) == 0)
        glob += 2;
    if (strchr(glob, '/'))
        return glob_matches(glob, module);

    SCOPED_FREE char *name = string_copy(slash ? slash + 1 : module);
    const char *suffix = strstr(name, ".so");
    while (!glob_matches(glob, name)) {
        char *dot = strrchr(name, '.');
        if (!suffix || !dot || dot < suffix)
            return false;
        *dot = '\0';
    }
    return true;
}

bool pattern_matches_module(const struct pattern *pattern, const char *module)
{
    return !pattern->module || module_glob_matches(pattern->module, module);
}

bool pattern_matches(const struct pattern *pattern, const char *name, const char *linkage_name,
                     const char *module)
{
    return (pattern_matches_name(pattern, name) || pattern_matches_name(pattern, linkage_name)) &&
           pattern_matches_module(pattern, module);
}

bool patterns_add(struct patterns *patterns, const struct strings *texts, struct error *error)
{
    ARRAY_EACH(text, texts) {
        struct pattern pattern;
        if (!pattern_init(&pattern, *text, error))
            return false;
        ARRAY_PUSH(patterns, pattern);
    }
    return true;
}

void patterns_deinit(struct patterns *patterns)
{
    ARRAY_EACH(pattern, patterns)
        pattern_deinit(pattern);
    ARRAY_FREE(patterns);
}
