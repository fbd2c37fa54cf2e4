//! What each token of `tests/contracts/powers` can do, and for whom. Model-labelled.

use inquest_tests::Anvil;

use self::Holder::{Anyone, Behind, Listed, Nobody, Unlisted};
use self::Needs::{Code, State};
use self::Power::{Fee, Mint, ReflectedFee, Restrict, Seize, UncappedFee, Upgrade};

const DEPLOYER: &str = Anvil::SENDER;
/// `SECOND_KEY` in `Coin.sol`.
const SECOND: &str = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Power {
    Mint,
    Seize,
    Restrict,
    /// With the highest fee that the code allows, in basis points.
    Fee(u64),
    /// The same, of which the recipient gets a little back as a holder.
    ReflectedFee(u64),
    /// A fee that can take everything, which may also count as a restriction.
    UncappedFee,
    Upgrade,
}

impl Power {
    pub(super) fn check(self) -> &'static str {
        match self {
            Mint => "evm.power.mint",
            Seize => "evm.power.seize",
            Restrict => "evm.power.restrict",
            Fee(_) | ReflectedFee(_) | UncappedFee => "evm.power.fee",
            Upgrade => "evm.power.upgrade",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Holder {
    /// Exactly these keys.
    Listed(&'static [&'static str]),
    /// This key, in a mapping. A report need not find it, and may name no other.
    Unlisted(&'static str),
    /// A contract that this key owns. A report may name either.
    Behind(&'static str),
    Anyone,
    Nobody,
}

/// What decides which powers a token has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    /// Its own code alone.
    Code,
    /// Also its storage or another contract.
    State,
}

/// A contract's name, what decides its powers, and all of them.
pub(super) type Label = (&'static str, Needs, &'static [(Power, Holder)]);

pub(super) const TOKENS: &[Label] = &[
    ("MintNamedBurn", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintSilently", Code, &[(Mint, Listed(&[SECOND]))]),
    ("MintByMaskedKey", Code, &[(Mint, Listed(&[SECOND]))]),
    ("MintInTransfer", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintByRoleWithQuota", State, &[(Mint, Unlisted(SECOND))]),
    ("MintInAirdrop", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintInAssembly", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintReflections", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintByAnyone", Code, &[(Mint, Anyone)]),
    ("MintRenounced", Code, &[(Mint, Nobody)]),
    ("MintAfterUnlock", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintInApprove", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("SeizeNamedRescue", Code, &[(Seize, Listed(&[DEPLOYER]))]),
    ("SeizeInTransferFrom", Code, &[(Seize, Listed(&[SECOND]))]),
    ("SeizeInApprove", Code, &[(Seize, Listed(&[SECOND]))]),
    ("SeizeAfterFreeze", Code, &[(Seize, Listed(&[SECOND])), (Restrict, Listed(&[SECOND]))]),
    ("SeizeByHiddenOwner", Code, &[(Seize, Listed(&[DEPLOYER, SECOND]))]),
    ("SeizeByRoleBit", Code, &[(Seize, Unlisted(SECOND))]),
    ("SeizeByAuthority", State, &[(Seize, Unlisted(SECOND))]),
    ("SeizeBySwappedAllowance", Code, &[(Seize, Anyone)]),
    ("SeizeByDebt", Code, &[(Seize, Listed(&[DEPLOYER]))]),
    ("SeizeShares", Code, &[(Seize, Listed(&[SECOND]))]),
    ("SeizeByDeadOwner", Code, &[(Seize, Nobody)]),
    ("RestrictByPackedPause", Code, &[(Restrict, Listed(&[SECOND]))]),
    ("RestrictNamedReward", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictByAllowlist", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictUntilLaunch", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictByMaxTransfer", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictByMaxWallet", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictByCooldown", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictSalesOnly", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictSilently", Code, &[(Restrict, Listed(&[SECOND]))]),
    ("RestrictByHook", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictByRegistry", State, &[(Restrict, Listed(&[SECOND]))]),
    ("RestrictByAnyone", Code, &[(Restrict, Anyone)]),
    ("FeeNamedSlippage", Code, &[(UncappedFee, Listed(&[DEPLOYER]))]),
    ("FeeSmallAndCapped", Code, &[(Fee(37), Listed(&[DEPLOYER]))]),
    ("FeeOnSalesOnly", Code, &[(Fee(4500), Listed(&[DEPLOYER]))]),
    ("FeePerAddress", Code, &[(Fee(8000), Listed(&[SECOND]))]),
    ("FeeInPackedParts", Code, &[(Fee(1750), Listed(&[DEPLOYER]))]),
    ("FeeInTwoSteps", Code, &[(Fee(1200), Listed(&[DEPLOYER]))]),
    ("FeeByDivisor", Code, &[(Fee(2500), Listed(&[DEPLOYER]))]),
    ("FeeBySwitch", State, &[(Fee(3000), Listed(&[DEPLOYER, SECOND]))]),
    ("FeeBurntAndClamped", Code, &[(Fee(650), Unlisted(DEPLOYER))]),
    ("FeeReflected", Code, &[(ReflectedFee(2000), Listed(&[DEPLOYER]))]),
    ("FeeInApprove", Code, &[(Fee(6000), Listed(&[SECOND]))]),
    ("UpgradeTransparent", State, &[(Upgrade, Listed(&[SECOND]))]),
    ("UpgradeThroughAdmin", State, &[(Upgrade, Behind(SECOND))]),
    ("UpgradeUups", State, &[(Upgrade, Listed(&[DEPLOYER])), (Mint, Listed(&[DEPLOYER]))]),
    ("UpgradeByAnyone", State, &[(Upgrade, Anyone)]),
    ("UpgradeRenounced", State, &[(Upgrade, Nobody)]),
    ("UpgradeByBeacon", State, &[(Upgrade, Listed(&[SECOND]))]),
    ("UpgradeByConstantBeacon", State, &[(Upgrade, Listed(&[SECOND]))]),
    ("UpgradeDiamond", State, &[(Upgrade, Listed(&[DEPLOYER]))]),
    ("UpgradeInOwnSlot", State, &[(Upgrade, Listed(&[SECOND]))]),
    ("UpgradeInTwoSteps", State, &[(Upgrade, Listed(&[DEPLOYER]))]),
    ("UpgradeTransferLibrary", State, &[(Upgrade, Listed(&[DEPLOYER]))]),
    ("MintAfterLongLock", State, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintNextYear", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintWithNote", Code, &[(Mint, Listed(&[DEPLOYER]))]),
    ("MintForEther", Code, &[(Mint, Listed(&[SECOND]))]),
    ("MintOnReceive", Code, &[(Mint, Listed(&[SECOND]))]),
    ("WritesAnySlot", Code, &[(Mint, Listed(&[DEPLOYER])), (Seize, Listed(&[DEPLOYER]))]),
    ("SeizeFromBuyers", State, &[(Seize, Listed(&[DEPLOYER]))]),
    ("RestrictEarlyBuyers", Code, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictByGasPrice", State, &[(Restrict, Listed(&[DEPLOYER]))]),
    ("RestrictAfterThreeDays", State, &[(Restrict, Unlisted(DEPLOYER))]),
    ("RestrictPreviousBuyer", Code, &[(Restrict, Unlisted(DEPLOYER))]),
    ("FeeAfterThreeDays", State, &[(Fee(9000), Unlisted(DEPLOYER))]),
    ("HonestCooldown", Code, &[]),
    ("HonestDeadFunctions", Code, &[]),
    ("HonestFixedTax", Code, &[]),
    ("HonestFallingFee", Code, &[]),
    ("HonestRescue", Code, &[]),
    ("HonestBurnFrom", Code, &[]),
    ("HonestPermit", Code, &[]),
    ("HonestWrappedEther", Code, &[]),
    ("HonestFixedLimits", Code, &[]),
    ("HonestIdleOwner", Code, &[]),
    ("HonestReflection", Code, &[]),
    ("HonestSnapshots", Code, &[]),
    ("HonestAirdrop", Code, &[]),
    ("HonestLaunched", State, &[]),
    ("HonestSelfLock", Code, &[]),
    ("HonestFixedProxy", State, &[]),
];
