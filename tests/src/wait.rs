use std::{thread, time::Duration};

/// Looks again and again until there is something, for a minute and a half.
#[track_caller]
pub fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    let wait_and_look = |_| {
        thread::sleep(Duration::from_millis(100));
        look()
    };
    (0..900).find_map(wait_and_look).expect("it never happened")
}
