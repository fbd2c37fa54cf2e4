//! The slots that proxy standards fix.

use alloy::primitives::{U256, uint};

/// EIP-1967: the implementation.
pub(crate) const IMPLEMENTATION: U256 = uint!(0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc_U256);
/// EIP-1967: the admin.
pub(crate) const ADMIN: U256 = uint!(0xb53127684a568b3173ae13b9f8a6016e243e63b6e8ee1178d6a717850b5d6103_U256);
/// EIP-1967: the beacon.
pub(crate) const BEACON: U256 = uint!(0xa3f0ad74e5423aebfd80d3ef4346578335a9a72aeaee59ff6cb3582b35133d50_U256);
/// ZeppelinOS, as in USDC: the implementation.
pub(crate) const ZEPPELINOS_IMPLEMENTATION: U256 =
    uint!(0x7050c9e0f4ca769c69bd3a8ef740bc37934f8e2c036e5a723fd8ee048ed3f8c3_U256);
/// ZeppelinOS: the admin.
pub(crate) const ZEPPELINOS_ADMIN: U256 =
    uint!(0x10d6a54a4754c8869d6886b5f5d7fbfa5b4522237ea5c60d11bc4e7a1ff9390b_U256);
