//! Guests whose compiler is not among the usual test tools. `tests/run guests` installs it.

use inquest_tests::{assert_adds_up, compile_rust};

#[test]
fn a_rust_guest_works() {
    assert_adds_up(&compile_rust("sum.rs"));
}
