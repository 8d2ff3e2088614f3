/* The Itanium C++ ABI's rule: a class that is not trivial to copy or destroy goes by reference. */
#pragma once

#include "symbols/types.h"

enum type_passing {
    PASSED_BY_VALUE = 1,
    PASSED_BY_REFERENCE,
    PASSED_SOMEHOW, /* the DWARF does not show how */
};

enum type_passing type_passing(const struct type *type);
