//! Which rules a block runs under.

use alloy::eips::eip7840::BlobParams;
use inquest_gateway::Header;
use inquest_policies::EvmRules;
use revm::primitives::hardfork::SpecId;

const ETHEREUM: u64 = 1;
const SEPOLIA: u64 = 11_155_111;

/// When Osaka's rules came to each chain, since its headers look like Prague's. Base calls that upgrade Azul.
const OSAKA_TIMES: [(u64, u64); 4] =
    [(ETHEREUM, 1_764_798_551), (SEPOLIA, 1_760_427_360), (8453, 1_779_991_200), (84532, 1_776_708_000)];

/// The forks that changed only the price of blobs, newest first.
const BLOB_FORKS: [(u64, u64, BlobParams); 4] = [
    (ETHEREUM, 1_767_747_671, BlobParams::bpo2()),
    (ETHEREUM, 1_765_290_071, BlobParams::bpo1()),
    (SEPOLIA, 1_761_607_008, BlobParams::bpo2()),
    (SEPOLIA, 1_761_017_184, BlobParams::bpo1()),
];

/// Ethereum's forks from before headers gained a field with each, newest first.
const EARLY_FORKS: [(u64, SpecId); 8] = [
    (12_244_000, SpecId::BERLIN),
    (9_069_000, SpecId::ISTANBUL),
    (7_280_000, SpecId::PETERSBURG),
    (4_370_000, SpecId::BYZANTIUM),
    (2_675_000, SpecId::SPURIOUS_DRAGON),
    (2_463_000, SpecId::TANGERINE),
    (1_150_000, SpecId::HOMESTEAD),
    (0, SpecId::FRONTIER),
];

/// The header's fields tell the fork, so a local node with any timestamps gets the rules that it really runs.
pub(super) fn spec(header: &Header, chain_id: u64, rules: EvmRules) -> SpecId {
    let is_before_osaka = OSAKA_TIMES.iter().any(|(chain, time)| *chain == chain_id && header.timestamp < *time);
    match header {
        _ if rules == EvmRules::Arbitrum => SpecId::OSAKA,
        Header { block_access_list_hash: Some(_), .. } if rules == EvmRules::Ethereum => SpecId::AMSTERDAM,
        Header { requests_hash: Some(_), .. } if is_before_osaka => SpecId::PRAGUE,
        Header { requests_hash: Some(_), .. } => SpecId::OSAKA,
        Header { excess_blob_gas: Some(_), .. } => SpecId::CANCUN,
        Header { withdrawals_root: Some(_), .. } => SpecId::SHANGHAI,
        Header { base_fee_per_gas: Some(_), .. } if header.difficulty.is_zero() => SpecId::MERGE,
        Header { base_fee_per_gas: Some(_), .. } => SpecId::LONDON,
        _ => {
            let early = EARLY_FORKS.iter().find(|(first, _)| chain_id == ETHEREUM && header.number >= *first);
            early.map_or(SpecId::BERLIN, |(_, spec)| *spec)
        }
    }
}

/// What a unit of blob gas costs in the block, in wei.
pub(super) fn blob_price(header: &Header, chain_id: u64, spec: SpecId) -> u128 {
    let scheduled = BLOB_FORKS.iter().find(|(chain, time, _)| *chain == chain_id && header.timestamp >= *time);
    let usual = if spec >= SpecId::PRAGUE { BlobParams::prague() } else { BlobParams::cancun() };
    scheduled.map_or(usual, |(.., schedule)| *schedule).calc_blob_fee(header.excess_blob_gas.unwrap_or(0))
}
