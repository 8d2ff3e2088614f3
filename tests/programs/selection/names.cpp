/* Names that differ in source and in the symbol table. */
#define KEEP __attribute__((noinline, noipa))

namespace geometry
{
template <typename Number> KEEP Number square(Number side)
{
    return side * side;
}

struct Circle {
    double radius;
    KEEP double area() const
    {
        return 3 * square(radius);
    }
};
} // namespace geometry

int main(int argc, char ** /* argv */)
{
    return geometry::square(argc) + static_cast<int>(geometry::Circle{1}.area()) - 4;
}
