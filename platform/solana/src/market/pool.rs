//! The layouts and addresses of pump.fun's and Raydium's accounts, as their makers' SDKs give them.

use inquest_gateway::SolanaAccount;
use solana_address::Address;

use crate::token::WRAPPED_SOL;

pub(super) const USDC: Address = Address::from_str_const("EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v");
/// Anchor's tags for the accounts `BondingCurve`, `Pool` and `PoolState`.
const CURVE_TAG: [u8; 8] = 0x17b7_f837_60d8_ac60_u64.to_be_bytes();
const POOL_TAG: [u8; 8] = 0xf19a_6d04_11b1_6dbc_u64.to_be_bytes();
const POOL_STATE_TAG: [u8; 8] = 0xf7ed_e3f5_d7c3_de46_u64.to_be_bytes();
const AMM_SIZE: usize = 752;
/// Raydium numbers its fee tiers. A pool in a later one is found through its vault or a transaction.
const CPMM_TIERS: u16 = 8;
const CLMM_TIERS: u16 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Venue {
    PumpCurve,
    PumpSwap,
    RaydiumAmm,
    RaydiumCpmm,
    RaydiumClmm,
    RaydiumLaunchLab,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pool {
    pub(super) address: Address,
    pub(super) venue: Venue,
    pub(super) token: Side,
    pub(super) quote: Side,
    pub(super) claim: Claim,
    /// Whether its own state allows swaps. A curve stops when it is complete.
    pub(super) is_trading: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Side {
    pub(super) mint: Address,
    pub(super) reserve: Reserve,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Reserve {
    Stated(u64),
    /// What a token account holds, less the fees that wait in it.
    Vault {
        account: Address,
        fees: u64,
    },
}

/// What entitles someone to a part of the reserves.
#[derive(Clone, Copy, Debug)]
pub(super) enum Claim {
    /// Nothing: a curve has no providers.
    None,
    /// A token, of which the pool counts `issued`, burnt ones included.
    Shares { mint: Address, issued: u64, creator: Option<Address> },
    /// NFTs, one for each range of prices.
    Positions,
}

/// An account's data, read at offsets.
struct Fields<'a>(&'a [u8]);

impl Venue {
    pub(super) const ALL: [Self; 6] = [
        Self::PumpCurve,
        Self::PumpSwap,
        Self::RaydiumAmm,
        Self::RaydiumCpmm,
        Self::RaydiumClmm,
        Self::RaydiumLaunchLab,
    ];

    /// Anyone can assign an account to a program, but only the program can write to it.
    pub(crate) fn of(account: &SolanaAccount) -> Option<Self> {
        let venue = Self::ALL.into_iter().find(|venue| venue.program().to_bytes() == account.owner.0)?;
        let tag = *account.data.first_chunk::<8>()?;
        let is_pool = match venue {
            Self::PumpCurve => tag == CURVE_TAG,
            Self::PumpSwap => tag == POOL_TAG,
            Self::RaydiumAmm => account.data.len() == AMM_SIZE && tag != [0; 8],
            Self::RaydiumCpmm | Self::RaydiumClmm | Self::RaydiumLaunchLab => tag == POOL_STATE_TAG,
        };
        is_pool.then_some(venue)
    }

    /// The venue that keeps all its pools' vaults under this one owner.
    pub(crate) fn of_vault_owner(owner: Address) -> Option<Self> {
        const OWNERS: [(Address, Venue); 3] = [
            (Address::from_str_const("5Q544fKrFoe6tsEbD7S8EmxGTJYAKtTVhAW5Q5pge4j1"), Venue::RaydiumAmm),
            (Address::from_str_const("GpMZbSM2GgvTKHJirzeGfMFoaZ8UR2X7F4v8vHTvxFbL"), Venue::RaydiumCpmm),
            (Address::from_str_const("WLHv2UAZm6z4KyaaELi5pjdbJh6RESMva1Rnn8pJVVh"), Venue::RaydiumLaunchLab),
        ];
        OWNERS.into_iter().find_map(|(known, venue)| (known == owner).then_some(venue))
    }

    pub(super) fn program(self) -> Address {
        Address::from_str_const(match self {
            Self::PumpCurve => "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P",
            Self::PumpSwap => "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA",
            Self::RaydiumAmm => "675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8",
            Self::RaydiumCpmm => "CPMMoo8L3F4NbTegBCKVNunggL7H1ZpdTHKxQB5qKP1C",
            Self::RaydiumClmm => "CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK",
            Self::RaydiumLaunchLab => "LanMV9sAd7wArD4vJFi2qDdfnVhFxYSUg6eADduJ3uj",
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::PumpCurve => "pump_curve",
            Self::PumpSwap => "pump_swap",
            Self::RaydiumAmm => "raydium_amm",
            Self::RaydiumCpmm => "raydium_cpmm",
            Self::RaydiumClmm => "raydium_clmm",
            Self::RaydiumLaunchLab => "raydium_launchlab",
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::PumpCurve => "pump.fun curve",
            Self::PumpSwap => "PumpSwap pool",
            Self::RaydiumAmm => "Raydium AMM pool",
            Self::RaydiumCpmm => "Raydium CPMM pool",
            Self::RaydiumClmm => "Raydium CLMM pool",
            Self::RaydiumLaunchLab => "Raydium LaunchLab curve",
        }
    }

    fn derive(self, seeds: &[&[u8]]) -> Address {
        Address::find_program_address(seeds, &self.program()).0
    }
}

pub(crate) fn curve_address(mint: Address) -> Address {
    Venue::PumpCurve.derive(&[b"bonding-curve", mint.as_ref()])
}

/// The pool into which a complete curve moves.
pub(super) fn graduate_address(mint: Address, quote: Address) -> Address {
    let creator = Venue::PumpCurve.derive(&[b"pool-authority", mint.as_ref()]);
    Venue::PumpSwap.derive(&[b"pool", &[0; 2], creator.as_ref(), mint.as_ref(), quote.as_ref()])
}

/// Where its curve and its pools against SOL and USDC would be.
pub(super) fn likely_addresses(mint: Address) -> Vec<Address> {
    let mut addresses = vec![curve_address(mint)];
    for quote in [WRAPPED_SOL, USDC].into_iter().filter(|quote| *quote != mint) {
        addresses.push(graduate_address(mint, quote));
        addresses.push(Venue::RaydiumLaunchLab.derive(&[b"pool", mint.as_ref(), quote.as_ref()]));
        let (first, second) = (mint.min(quote), mint.max(quote));
        for (venue, tiers) in [(Venue::RaydiumCpmm, CPMM_TIERS), (Venue::RaydiumClmm, CLMM_TIERS)] {
            let configs = (0..tiers).map(|tier| venue.derive(&[b"amm_config", &tier.to_be_bytes()]));
            addresses.extend(
                configs.map(|config| venue.derive(&[b"pool", config.as_ref(), first.as_ref(), second.as_ref()])),
            );
        }
    }
    addresses
}

impl Pool {
    /// With its sides in stored order. A curve does not name its token, so it is taken to be `mint`. `None` if it is cut off.
    pub(super) fn decode(address: Address, venue: Venue, data: &[u8], mint: Address) -> Option<Self> {
        let at = Fields(data);
        let side = |mint, vault, fees: &[usize]| {
            let fees = fees.iter().try_fold(0_u64, |sum, offset| Some(sum.saturating_add(at.number(*offset)?)))?;
            Some(Side { mint: at.key(mint)?, reserve: Reserve::Vault { account: at.key(vault)?, fees } })
        };
        let shares =
            |mint, issued, creator| Some(Claim::Shares { mint: at.key(mint)?, issued: at.number(issued)?, creator });
        let stated = |mint, amount| Side { mint, reserve: Reserve::Stated(amount) };
        let (token, quote, claim, is_trading) = match venue {
            Venue::PumpCurve => {
                // Older curves end before this field, and those that take SOL leave it empty.
                let quote = at.key(83).filter(|quote| *quote != Address::default()).unwrap_or(WRAPPED_SOL);
                (stated(mint, at.number(24)?), stated(quote, at.number(32)?), Claim::None, at.byte(48)? == 0)
            }
            Venue::PumpSwap => {
                // Waiting fees are a negative virtual reserve. A positive one sets prices, but cannot be paid out.
                let virtual_reserve = at.bytes(245).map_or(0, i128::from_le_bytes);
                let fees = u64::try_from(virtual_reserve.min(0).unsigned_abs()).unwrap_or(u64::MAX);
                let quote = Side { mint: at.key(75)?, reserve: Reserve::Vault { account: at.key(171)?, fees } };
                (side(43, 139, &[])?, quote, shares(107, 203, at.key(11))?, true)
            }
            Venue::RaydiumAmm => {
                let is_trading = matches!(at.number(0)?, 1 | 6 | 7);
                (side(400, 336, &[192])?, side(432, 368, &[200])?, shares(464, 720, None)?, is_trading)
            }
            Venue::RaydiumCpmm => {
                let sides = (side(168, 72, &[341, 357, 397])?, side(200, 104, &[349, 365, 405])?);
                (sides.0, sides.1, shares(136, 333, at.key(40))?, at.byte(329)? & 0b100 == 0)
            }
            Venue::RaydiumClmm => {
                let sides = (side(73, 137, &[309, 1064])?, side(105, 169, &[317, 1072])?);
                (sides.0, sides.1, Claim::Positions, at.byte(389)? & 0b1_0000 == 0)
            }
            Venue::RaydiumLaunchLab => {
                let unsold = at.number(29)?.saturating_sub(at.number(53)?);
                (stated(at.key(205)?, unsold), stated(at.key(237)?, at.number(61)?), Claim::None, at.byte(17)? == 0)
            }
        };
        Some(Self { address, venue, token, quote, claim, is_trading })
    }

    /// With `mint` as its token, if it trades that.
    pub(super) fn facing(self, mint: Address) -> Option<Self> {
        let turned = Self { token: self.quote, quote: self.token, ..self };
        let is_foreign_curve = self.venue == Venue::PumpCurve && self.address != curve_address(mint);
        [self, turned].into_iter().find(|pool| pool.token.mint == mint && !is_foreign_curve)
    }

    pub(super) fn name(&self) -> String {
        format!("the {} {}", self.venue.noun(), self.address)
    }

    pub(super) fn is_curve(&self) -> bool {
        matches!(self.claim, Claim::None)
    }
}

impl Side {
    pub(super) fn vault(self) -> Option<Address> {
        if let Reserve::Vault { account, .. } = self.reserve { Some(account) } else { None }
    }
}

impl Fields<'_> {
    fn bytes<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.0.get(offset..)?.first_chunk().copied()
    }

    fn byte(&self, offset: usize) -> Option<u8> {
        self.0.get(offset).copied()
    }

    fn number(&self, offset: usize) -> Option<u64> {
        self.bytes(offset).map(u64::from_le_bytes)
    }

    fn key(&self, offset: usize) -> Option<Address> {
        self.bytes::<32>(offset).map(Address::from)
    }
}
