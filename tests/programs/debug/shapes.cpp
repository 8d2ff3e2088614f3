// Methods, overloads, a template, a virtual call and an exception, for stepping through.
#include <cstdio>

#define NOT_INLINED __attribute__((noinline))

volatile int sink;

namespace geometry
{
int built;

struct Shape {
    virtual int area() const = 0;
    int sides = 4;
};

struct Square : Shape {
    int side = 0;
    NOT_INLINED int area() const override
    {
        built++;
        return side * side;
    }
};

NOT_INLINED int scale(int size)
{
    sink = size;
    return size * 2;
}

NOT_INLINED int scale(int size, int by)
{
    sink = by;
    return size * by;
}

template <typename Number> NOT_INLINED Number checked(Number size)
{
    if (size > 20)
        throw 42;
    return size;
}

NOT_INLINED int measure(const Shape &shape)
{
    int area = shape.area();
    sink = checked(area);
    return area + shape.sides;
}
} // namespace geometry

// NOLINTNEXTLINE(bugprone-exception-escape): the first shape is too small to throw
int main(int argc, char **)
{
    geometry::Square square;
    square.side = geometry::scale(argc);
    int total = geometry::measure(square);
    square.side = geometry::scale(argc, 5);
    try {
        total += geometry::measure(square);
    } catch (int code) {
        total += code;
    }
    std::printf("total %d\n", total);
    return 0;
}
