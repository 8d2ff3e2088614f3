#include "tests/unit/unit.h"
#include "tracer/views/duration.h"
#include "tracer/views/records.h"
#include "tracer/views/short_name.h"

TEST(a_duration_takes_the_largest_unit_that_fits)
{
    static const struct {
        uint64_t ns;
        const char *forms;
    } cases[] = {
        {0, "    0.000 ns|0.000 ns|     0ns"},
        {999, "  999.000 ns|999.000 ns|   999ns"},
        {4210, "    4.210 us|4.210 us|  4.21us"},
        {999999, "  999.999 us|999.999 us|   999us"},
        {12345678, "   12.345 ms|12.345 ms|  12.3ms"},
        {61000000000, "   61.000  s|61.000 s|  61.0 s"},
        {172800000000000, "    2.000  d|2.000 d|  2.00 d"},
        {UINT64_MAX, "99999.999  d|99999.999 d| 99999 d"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_TEXT struct text text = {0};
        text_add_duration_column(&text, cases[i].ns);
        text_add_char(&text, '|');
        text_add_duration(&text, cases[i].ns);
        text_add_char(&text, '|');
        text_add_brief_duration_column(&text, cases[i].ns);
        assert_string_equal(text_string(&text), cases[i].forms);
    }
}

TEST(a_short_name_loses_its_template_arguments_and_nothing_else)
{
    static const char *const cases[][2] = {
        {"main.(*DB).query", "main.(*DB).query"},
        {"std::vector<int, std::allocator<int> >::push_back", "std::vector::push_back"},
        {"std::__cxx11::basic_string<char>::size", "std::basic_string::size"},
        {"std::operator<< <std::char_traits<char> >", "std::operator<<"},
        {"Box<int>::operator->", "Box::operator->"},
        {"Point::operator<", "Point::operator<"},
        {"Point::operator<=>", "Point::operator<=>"},
        {"operator==<int>", "operator=="},
        {"Less<int>::operator()<int, int>", "Less::operator()"},
        {"apply<&Point::operator> >", "apply"},
        {"cooperator<int>", "cooperator"},
        {"main::{lambda(int)#1}::operator()", "main::{lambda(int)#1}::operator()"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop",
         "<alloc::vec::Vec as core::ops::Drop>::drop"},
        {"core::ptr::drop_in_place::<fn(u8) -> u8>", "core::ptr::drop_in_place"},
        {"core::fmt::<impl Display for i32>::fmt", "core::fmt::<impl Display for i32>::fmt"},
        {"never<closed", "never"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_TEXT struct text text = {0};
        text_add_short_name(&text, cases[i][0]);
        assert_string_equal(text_string(&text), cases[i][1]);
    }
}

static void expect_records(enum table_format format, const char *name, const char *expected)
{
    struct output output = {.fd = -1};
    struct records records = records_begin(&output, format, "name,n");
    for (size_t row = 0; name && row < 2; row++) {
        records_add_text(&records, row ? "x" : name);
        records_add_number(&records, row);
    }
    records_end(&records);
    assert_string_equal(text_string(&output.text), expected);
    free(output.text.bytes);
}

TEST(no_csv_cell_can_be_taken_for_a_formula)
{
    expect_records(FORMAT_CSV, "=1+1", "name,n\n\"'=1+1\",0\n\"x\",1\n");
    expect_records(FORMAT_CSV, " @a\",b", "name,n\n\" '@a\"\",b\",0\n\"x\",1\n");
    expect_records(FORMAT_CSV, "a;-1", "name,n\n\"a;'-1\",0\n\"x\",1\n");
    expect_records(FORMAT_CSV, "operator+=", "name,n\n\"operator+=\",0\n\"x\",1\n");
}

TEST(json_records_are_an_array_even_if_there_are_none)
{
    expect_records(FORMAT_JSON, NULL, "[]\n");
    expect_records(FORMAT_JSON, "\"\\",
                   "[\n{\"name\":\"\\\"\\\\\",\"n\":0},\n{\"name\":\"x\",\"n\":1}\n]\n");
}

RUN_TESTS(cmocka_unit_test(a_duration_takes_the_largest_unit_that_fits),
          cmocka_unit_test(a_short_name_loses_its_template_arguments_and_nothing_else),
          cmocka_unit_test(no_csv_cell_can_be_taken_for_a_formula),
          cmocka_unit_test(json_records_are_an_array_even_if_there_are_none))
