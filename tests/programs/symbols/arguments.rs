// rustc's convention: scalars, pairs, small and large aggregates, and a closure's hidden captures.

#[derive(Clone, Copy)]
pub struct Mixed {
    weight: f64,
    count: i32,
}

#[derive(Clone, Copy)]
pub struct Three {
    a: u32,
    b: u32,
    c: u32,
}

fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn take_pair(mixed: Mixed, after: i32) -> Mixed {
    Mixed { weight: mixed.weight * 2.0, count: mixed.count + after }
}

#[inline(never)]
fn take_three(three: Three, after: u32) -> u32 {
    opaque(three).a + three.b + three.c + after
}

#[inline(never)]
fn take_results(same: Result<u32, u32>, signs: Result<i32, u32>, after: i64) -> i64 {
    opaque(same).unwrap_or(0) as i64 + opaque(signs).unwrap_or(0) as i64 + after
}

#[inline(never)]
fn take_wide(wide: u128, after: bool) -> u128 {
    wide + after as u128
}

fn main() {
    let mixed = take_pair(opaque(Mixed { weight: 1.5, count: 2 }), opaque(3));
    opaque(mixed);
    opaque(take_three(opaque(Three { a: 4, b: 5, c: 6 }), opaque(7)));
    opaque(take_results(opaque(Ok(8)), opaque(Ok(9)), opaque(10)));
    opaque(take_wide(opaque(1 << 70), opaque(true)));

    let captured = opaque(100);
    let add = |after: i32| after + captured;
    opaque(opaque(&add as &dyn Fn(i32) -> i32)(opaque(11)));
}
