#include "tracer/values/literals.h"

#include "tracer/values/description.h"

#include <float.h>
#include <math.h>
#include <unistr.h>

typedef unsigned __int128 uint128;

static uint128 to_wide(struct bytes number)
{
    uint128 wide = 0;
    memcpy(&wide, number.data, LESSER(number.size, sizeof wide));
    return wide;
}

static void add_in_base(struct text *text, uint128 number, unsigned base, size_t least_digits)
{
    char digits[128];
    size_t count = 0;
    for (; number || count < least_digits; number /= base)
        digits[sizeof digits - ++count] = "0123456789abcdef"[number % base];
    text_add_bytes(text, digits + sizeof digits - count, count);
}

void literal_integer(struct text *text, struct bytes number, bool is_signed)
{
    if (UNLIKELY(number.size > 8)) {
        uint128 wide = to_wide(number);
        if (is_signed && wide >> 127) {
            text_add_char(text, '-');
            wide = -wide;
        }
        add_in_base(text, wide, 10, 1);
    } else if (is_signed) {
        text_add_signed(text, sign_extend(bytes_to_word(number), number.size));
    } else {
        text_add_unsigned(text, bytes_to_word(number));
    }
}

void literal_in_format(struct text *text, struct bytes number, char format)
{
    uint128 wide = to_wide(number);
    switch (format) {
    case 'x':
    case 'z':
        text_add(text, "0x");
        add_in_base(text, wide, 16, format == 'z' ? 2 * LESSER(number.size, sizeof wide) : 1);
        break;
    case 'o':
        text_add(text, wide ? "0" : "");
        add_in_base(text, wide, 8, 1);
        break;
    case 't':
        add_in_base(text, wide, 2, 1);
        break;
    case 'c':
        number.size = LESSER(number.size, 1);
        literal_integer(text, number, true);
        text_add_char(text, ' ');
        literal_character(text, number);
        break;
    default:
        literal_integer(text, number, format != 'u');
    }
}

/*
 * Most numbers in programs are short decimals, for which printf and strtod take 20 times as long as
 * this. With `digits` and `scale` both exact, their quotient rounds just as strtod would.
 */
static bool add_short_decimal(struct text *text, double value, bool is_single)
{
    double magnitude = fabs(value), limit = is_single ? 0x1p24 : 1e15;
    if (magnitude != 0 && magnitude < 1e-4)
        return false;
    uint64_t power = 1;
    for (size_t places = 0; places <= (is_single ? 10 : 18); places++, power *= 10) {
        double scale = (double)(int64_t)power;
        if (magnitude * scale >= limit)
            break;
        uint64_t digits = (uint64_t)(int64_t)(magnitude * scale + 0.5);
        if (magnitude != (is_single ? (float)digits / (float)scale : (double)digits / scale))
            continue;
        if (signbit(value))
            text_add_char(text, '-');
        text_add_unsigned(text, digits / power);
        if (places) {
            /* A leading 1 keeps the zeros, and then gives way to the point. */
            size_t point = text->length;
            text_add_unsigned(text, power + digits % power);
            text->bytes[point] = '.';
        }
        return true;
    }
    return false;
}

static double half_to_double(uint64_t half)
{
    int exponent = (half >> 10) & 31, fraction = half & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

/* Cut to x87's 64 bits, since not every compiler's headers can print a _Float128. */
static long double quad_to_long_double(uint128 quad)
{
    int exponent = (int)(quad >> 112) & 0x7fff;
    uint128 fraction = quad << 16 >> 16;
    long double magnitude = exponent == 0x7fff
                                ? (fraction ? NAN : INFINITY)
                                : ldexpl((long double)(fraction | (uint128)(exponent != 0) << 112),
                                         GREATER(exponent, 1) - 16383 - 112);
    return quad >> 127 ? -magnitude : magnitude;
}

static long double to_long_double(struct bytes number)
{
    union {
        uint128 bits;
        float single;
        double twice;
        long double x87;
    } as = {to_wide(number)};
    return number.size == 8    ? as.twice
           : number.size == 4  ? as.single
           : number.size == 10 ? as.x87
           : number.size == 2  ? half_to_double(as.bits)
                               : quad_to_long_double(as.bits);
}

static bool reads_back(const char *digits, long double value, size_t size)
{
    return value == (size <= 4   ? strtof(digits, NULL)
                     : size == 8 ? strtod(digits, NULL)
                                 : strtold(digits, NULL));
}

void literal_float(struct text *text, struct bytes number)
{
    long double value = to_long_double(number);
    bool is_single = number.size <= 4, is_long = number.size > 8;
    if (!isfinite(value)) {
        text_add_format(text, "%Lg", value);
        return;
    }
    if ((!is_long || (fabsl(value) < 1e15 && value == (int64_t)value)) &&
        add_short_decimal(text, (double)value, is_single))
        return;

    /* Up to the digits that always survive, %g drops the zeros itself; but not of a subnormal. */
    int least = is_single ? FLT_DIG : (is_long ? LDBL_DIG : DBL_DIG);
    int most = is_single ? FLT_DECIMAL_DIG : (is_long ? LDBL_DECIMAL_DIG : DBL_DECIMAL_DIG);
    if (fabsl(value) < (is_single ? FLT_MIN : (is_long ? LDBL_MIN : DBL_MIN)))
        least = 1;
    char digits[64];
    for (int precision = least; precision <= most; precision++) {
        if (is_long)
            snprintf(digits, sizeof digits, "%.*Lg", precision, value);
        else
            snprintf(digits, sizeof digits, "%.*g", precision, (double)value);
        if (precision == most || reads_back(digits, value, number.size))
            break;
    }
    text_add(text, digits);
}

static void add_escaped(struct text *text, uint8_t byte, uint8_t quote)
{
    char *out = text_reserve(text, 4);
    if (byte >= ' ' && byte < 0x7f && byte != quote && byte != '\\') {
        out[0] = (char)byte;
        text->length++;
        return;
    }
    out[0] = '\\';
    if (byte == quote || byte == '\\' || (byte >= '\a' && byte <= '\r')) {
        out[1] = byte <= '\r' ? "abtnvfr"[byte - '\a'] : (char)byte;
        text->length += 2;
        return;
    }
    out[1] = (char)('0' + (byte >> 6));
    out[2] = (char)('0' + ((byte >> 3) & 7));
    out[3] = (char)('0' + (byte & 7));
    text->length += 4;
}

static void add_code_point(struct text *text, uint64_t code, uint8_t quote)
{
    uint8_t encoded[6];
    int length = code < 0x110000 ? u8_uctomb(encoded, (ucs4_t)code, sizeof encoded) : -1;
    if (length == 1)
        add_escaped(text, encoded[0], quote);
    else if (length > 1)
        text_add_printable(text, (const char *)encoded, length);
    else
        text_add_format(text, "\\x%lx", code);
}

void literal_character(struct text *text, struct bytes character)
{
    text_add_char(text, '\'');
    if (character.size == 1)
        add_escaped(text, character.data[0], '\'');
    else
        add_code_point(text, bytes_to_word(character), '\'');
    text_add_char(text, '\'');
}

static void add_narrow(struct text *text, struct bytes characters)
{
    const uint8_t *at = characters.data, *end = at + characters.size;
    while (at < end) {
        char *out = text_reserve(text, end - at);
        while (at < end && *at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\')
            *out++ = (char)*at++;
        text->length = out - text->bytes;

        const uint8_t *start = at;
        while (at < end && *at >= 0x80)
            at++;
        if (at > start)
            text_add_printable(text, (const char *)start, at - start);
        else if (at < end)
            add_escaped(text, *at++, '"');
    }
}

static void add_wide(struct text *text, struct bytes characters, size_t size)
{
    for (struct cursor cursor = cursor_over(characters); cursor_left(&cursor) >= size;) {
        uint64_t code = cursor_number(&cursor, size);
        struct cursor after = cursor;
        uint64_t low = cursor_number(&after, size);
        if (size == 2 && code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 1023) << 10 | (low & 1023));
            cursor = after;
        }
        add_code_point(text, code, '"');
    }
}

void literal_string(struct text *text, struct bytes characters, size_t character_size)
{
    if (character_size > 1)
        text_add_char(text, character_size == 2 ? 'u' : 'L');
    text_add_char(text, '"');
    if (character_size > 1)
        add_wide(text, characters, character_size);
    else
        add_narrow(text, characters);
    text_add_char(text, '"');
}
