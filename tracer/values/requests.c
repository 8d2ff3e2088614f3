#include "tracer/values/requests.h"

struct requests {
    struct strings patterns;
    struct extras extras;
};

struct requests *requests_create(const struct value_options *options, struct error *error)
{
    if (options->arguments.count || options->conditions.count) {
        error_fill(error, ERROR_USAGE, 0, "-A and --if are not supported");
        return NULL;
    }
    return NEW(struct requests);
}

void requests_destroy(struct requests *requests)
{
    free(requests);
}

const struct strings *requests_patterns(const struct requests *requests)
{
    return &requests->patterns;
}

bool requests_have_conditions(const struct requests *requests)
{
    return requests->patterns.count;
}

bool requests_compile(struct requests *requests, const struct subject *subject,
                      const struct extras **extras, struct error *error)
{
    (void)subject, (void)error;
    *extras = &requests->extras;
    return true;
}

const struct conditions *requests_conditions(const struct requests *requests, uint32_t number)
{
    (void)requests, (void)number;
    return NULL;
}

void requests_warn_of_unused(const struct requests *requests)
{
    (void)requests;
}
