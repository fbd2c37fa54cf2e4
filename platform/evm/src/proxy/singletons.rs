//! The Safe singletons that Safe has released, as its `safe-deployments` package lists them.

use alloy::primitives::{B256, b256, keccak256};

/// By the hash of their code, which is the same on every chain and at every address.
const RELEASES: [(B256, &str); 9] = [
    (b256!("0xe1f1593df76e69abc2d692792c80f329457551d5e83dde597546a1d58764da80"), "GnosisSafe 1.0.0"),
    (b256!("0x56b8be58b5ad629a621593a2e5e5e8e9a28408dc06e95597497b303902772e45"), "GnosisSafe 1.1.1"),
    (b256!("0x2ae2d1231f0d754a7fa4f5e5d0e5554085e1b500d8e09f95aaaaa3f49c0db922"), "GnosisSafe 1.2.0"),
    (b256!("0xbba688fbdb21ad2bb58bc320638b43d94e7d100f6f3ebaab0a4e4de6304b1c2e"), "GnosisSafe 1.3.0"),
    (b256!("0x21842597390c4c6e3c1239e434a682b054bd9548eee5e9b1d6a4482731023c0f"), "GnosisSafeL2 1.3.0"),
    (b256!("0x1fe2df852ba3299d6534ef416eefa406e56ced995bca886ab7a553e6d0c5e1c4"), "Safe 1.4.1"),
    (b256!("0xb1f926978a0f44a2c0ec8fe822418ae969bd8c3f18d61e5103100339894f81ff"), "SafeL2 1.4.1"),
    (b256!("0xdda019cbd7c867a533a2a86e5c53434fdc50b13122b5a5ddb4a8df61b31c20f2"), "Safe 1.5.0"),
    (b256!("0x180193227186ccb85316c94db1f0d156ed932b14712cfaac78901899178572dc"), "SafeL2 1.5.0"),
];

/// The name and version of the official singleton that has this code.
pub(crate) fn official_singleton(code: &[u8]) -> Option<&'static str> {
    let hash = keccak256(code);
    RELEASES.iter().find(|(known, _)| *known == hash).map(|(_, name)| *name)
}
