// A panic unwinds traced frames in a thread of its own, and the caller that catches it goes on.
//
// build: rustc -O -g
// options: -P rust_panic::guarded -P rust_panic::middle -P rust_panic::fail
// tree:
//   10 times:
//     rust_panic::guarded(*) = -1
//       rust_panic::middle(*) [unwound]
//         rust_panic::fail(*) [unwound]
//     rust_panic::guarded(*) = 2
//       rust_panic::middle(*) = 2
//         rust_panic::fail(*) = 1

use std::sync::atomic::{AtomicI32, Ordering};

static INPUTS: [AtomicI32; 2] = [AtomicI32::new(7), AtomicI32::new(0)];
static LAST: AtomicI32 = AtomicI32::new(0);

#[inline(never)]
fn fail(x: i32) -> i32 {
    if x > 5 {
        panic!("too large");
    }
    x + 1
}

#[inline(never)]
fn middle(x: i32) -> i32 {
    fail(x) * 2
}

#[inline(never)]
fn guarded(x: i32) -> i32 {
    std::panic::catch_unwind(|| middle(x)).unwrap_or(-1)
}

fn main() {
    let worker = std::thread::spawn(|| {
        for input in INPUTS.iter().cycle().take(20) {
            LAST.store(guarded(input.load(Ordering::SeqCst)), Ordering::SeqCst);
            println!("{}", LAST.load(Ordering::SeqCst));
        }
    });
    worker.join().unwrap();
}
