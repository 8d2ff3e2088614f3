// Strings, slices, enums and references.

/// As `std::hint::black_box`, which Debian 12's rustc lacks.
#[inline(always)]
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

mod shop {
    use super::black_box;

    pub struct Point {
        pub x: i32,
        pub y: f64,
    }

    pub enum Shape {
        Empty,
        Circle(f32),
        Box { side: u8, label: String },
    }

    #[inline(never)]
    pub fn greet(name: &str, owned: String, letter: char) -> String {
        format!("{}{}{}", name, owned, letter)
    }

    #[inline(never)]
    pub fn sum(numbers: &[i32], words: &Vec<&str>) -> usize {
        black_box(numbers).len() + black_box(words).len()
    }

    #[inline(never)]
    pub fn half(number: Option<i32>, point: Option<&Point>) -> Option<i32> {
        black_box(point.map(|point| point.x as f64 + point.y));
        number.map(|number| number / 2)
    }

    #[inline(never)]
    pub fn check(text: &str) -> Result<u64, String> {
        black_box(text).parse().map_err(|_| String::from("no number"))
    }

    #[inline(never)]
    pub fn measure(shape: &Shape, pair: (u8, bool)) -> (i64, f64) {
        black_box(pair);
        match black_box(shape) {
            Shape::Empty => (0, 0.0),
            Shape::Circle(radius) => (1, *radius as f64),
            Shape::Box { side, label } => (*side as i64, label.len() as f64),
        }
    }
}

fn main() {
    use shop::*;
    use black_box as b;
    b(greet(b("héllo"), b(String::from(" you")), b('☃')));
    b(sum(b(&[1, -2, 3]), b(&vec!["a", "b"])));
    b(half(b(Some(9)), b(Some(&Point { x: 1, y: 2.5 }))));
    b(half(b(None), b(None)));
    b(check(b("12")).is_ok());
    b(check(b("x")).is_ok());
    b(measure(b(&Shape::Empty), b((1, true))));
    b(measure(b(&Shape::Circle(0.5)), b((2, false))));
    b(measure(b(&Shape::Box { side: 3, label: "ab".into() }), b((3, true))));
}
