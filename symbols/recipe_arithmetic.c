/* The steps that only compute: the interpreter runs them, and the stub compiler folds them. */
#include "symbols/recipe.h"

union number {
    uint64_t word;
    double as_double;
    float as_float;
};

static double double_from_word(uint64_t word)
{
    return (union number){.word = word}.as_double;
}

static uint64_t word_from_double(double value)
{
    return (union number){.as_double = value}.word;
}

static uint64_t word_from_float(float value)
{
    return (uint32_t)(union number){.as_float = value}.word;
}

/* Out of range, C is undefined and the processor gives the lowest integer. */
static uint64_t signed_from_double(double value)
{
    return value >= -0x1p63 && value < 0x1p63 ? (uint64_t)(int64_t)value : (uint64_t)INT64_MIN;
}

static bool compute_unary(const struct step *step, uint64_t word, uint64_t *result)
{
    unsigned spare_bits = step->size >= 1 && step->size <= 8 ? 64 - 8 * step->size : 0;
    if (step->kind == STEP_ZERO_EXTEND)
        *result = word << spare_bits >> spare_bits;
    else if (step->kind == STEP_SIGN_EXTEND)
        *result = (uint64_t)((int64_t)(word << spare_bits) >> spare_bits);
    else if (step->kind == STEP_FLOAT_TO_DOUBLE)
        *result = word_from_double((union number){.word = word}.as_float);
    else if (step->kind == STEP_DOUBLE_TO_FLOAT)
        *result = word_from_float((float)double_from_word(word));
    else if (step->kind == STEP_SIGNED_TO_DOUBLE)
        *result = word_from_double((double)(int64_t)word);
    else if (step->kind == STEP_DOUBLE_TO_SIGNED)
        *result = signed_from_double(double_from_word(word));
    else
        return false;
    return true;
}

static bool compute_double(enum step_kind kind, double left, double right, uint64_t *result)
{
    if (kind == STEP_ADD)
        *result = word_from_double(left + right);
    else if (kind == STEP_SUBTRACT)
        *result = word_from_double(left - right);
    else if (kind == STEP_MULTIPLY)
        *result = word_from_double(left * right);
    else if (kind == STEP_DIVIDE)
        *result = word_from_double(left / right);
    else if (kind == STEP_EQUAL)
        *result = left == right;
    else if (kind == STEP_LESS)
        *result = left < right;
    else
        return false;
    return true;
}

static bool divide(const struct step *step, uint64_t left, uint64_t right, uint64_t *result)
{
    bool wants_quotient = step->kind == STEP_DIVIDE;
    if (right == 0)
        return false;
    if (step->operand != NUMBER_SIGNED)
        *result = wants_quotient ? left / right : left % right;
    else if (right == UINT64_MAX) /* The lowest integer over -1 would trap. */
        *result = wants_quotient ? -left : 0;
    else if (wants_quotient)
        *result = (uint64_t)((int64_t)left / (int64_t)right);
    else
        *result = (uint64_t)((int64_t)left % (int64_t)right);
    return true;
}

static bool compute_integer(const struct step *step, uint64_t left, uint64_t right,
                            uint64_t *result)
{
    if (step->kind == STEP_ADD)
        *result = left + right;
    else if (step->kind == STEP_SUBTRACT)
        *result = left - right;
    else if (step->kind == STEP_MULTIPLY)
        *result = left * right;
    else if (step->kind == STEP_DIVIDE || step->kind == STEP_REMAINDER)
        return divide(step, left, right, result);
    else if (step->kind == STEP_AND)
        *result = left & right;
    else if (step->kind == STEP_OR)
        *result = left | right;
    else if (step->kind == STEP_XOR)
        *result = left ^ right;
    else if (step->kind == STEP_SHIFT_LEFT)
        *result = left << (right & 63);
    else if (step->kind == STEP_SHIFT_RIGHT)
        *result = left >> (right & 63);
    else if (step->kind == STEP_SHIFT_RIGHT_SIGNED)
        *result = (uint64_t)((int64_t)left >> (right & 63));
    else if (step->kind == STEP_EQUAL)
        *result = left == right;
    else if (step->kind == STEP_LESS)
        *result = step->operand == NUMBER_SIGNED ? (int64_t)left < (int64_t)right : left < right;
    else
        return compute_unary(step, left, result);
    return true;
}

bool step_takes_doubles(const struct step *step)
{
    bool has_number_kind = (step->kind >= STEP_ADD && step->kind <= STEP_REMAINDER) ||
                           step->kind == STEP_EQUAL || step->kind == STEP_LESS;
    return has_number_kind && step->operand == NUMBER_DOUBLE;
}

bool step_compute(const struct step *step, uint64_t left, uint64_t right, uint64_t *result)
{
    if (step_takes_doubles(step))
        return compute_double(step->kind, double_from_word(left), double_from_word(right), result);
    return compute_integer(step, left, right, result);
}
