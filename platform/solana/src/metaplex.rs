//! Metaplex's token metadata, as far as the flag that says whether it can change.

use borsh::BorshDeserialize;
use inquest_gateway::SolanaAccount;
use solana_address::Address;

const PROGRAM: Address = Address::from_str_const("metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s");
const METADATA_KEY: u8 = 4;

#[derive(BorshDeserialize)]
pub(crate) struct Metadata {
    pub(crate) update_authority: Address,
    pub(crate) mint: Address,
    pub(crate) name: String,
    pub(crate) symbol: String,
    pub(crate) uri: String,
    _seller_fee_bps: u16,
    /// Each with whether it signed, and its share.
    _creators: Option<Vec<(Address, bool, u8)>>,
    _has_been_sold: bool,
    pub(crate) is_mutable: bool,
}

impl Metadata {
    pub(crate) fn address(mint: Address) -> Address {
        Address::find_program_address(&[b"metadata", PROGRAM.as_ref(), mint.as_ref()], &PROGRAM).0
    }

    /// Whether it claims to be metadata. Anyone can send SOL to the address, and burning leaves an empty account.
    pub(crate) fn is_in(account: &SolanaAccount) -> bool {
        account.owner.0 == PROGRAM.to_bytes() && account.data.first() == Some(&METADATA_KEY)
    }

    pub(crate) fn decode(account: &SolanaAccount) -> Option<Self> {
        let mut data = account.data.get(1..).filter(|_| Self::is_in(account))?;
        let mut metadata = Self::deserialize(&mut data).ok()?;
        for text in [&mut metadata.name, &mut metadata.symbol, &mut metadata.uri] {
            text.truncate(text.trim_end_matches('\0').len());
        }
        Some(metadata)
    }

    /// Who can change it.
    pub(crate) fn editor(&self) -> Option<Address> {
        Some(self.update_authority).filter(|authority| self.is_mutable && *authority != Address::default())
    }
}
