//! Tells whether a token's symbol or name reads like a well-known token's.

use alloy::primitives::Address;
use inquest_declaration::Severity;
use inquest_policies::{Catalogue, FixedAddress, Network, NetworkKind};
use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

use super::asset::{Asset, known_token, known_tokens};

/// Ether has no address, so a token that takes its name passes for the wrapped one.
const ETHER: [&str; 2] = ["ETH", "Ether"];

/// A likeness to a token of the catalogue that has another address.
#[derive(Clone, Debug)]
pub(super) struct Imitation<'n> {
    /// `symbol` or `name`.
    pub(super) field: &'static str,
    /// What the token gives there.
    pub(super) text: String,
    pub(super) address: Address,
    pub(super) original: &'n FixedAddress,
    /// Where the original is.
    pub(super) network: &'n Network,
    /// Whether it uses look-alike or invisible characters, which no honest copy does.
    pub(super) is_disguised: bool,
}

impl<'n> Imitation<'n> {
    /// Looks among the tokens of `network`, then among those of the main networks.
    pub(super) fn of(asset: &Asset, network: &'n Network) -> Option<Self> {
        if known_token(network, asset.address).is_some() {
            return None;
        }
        let labels = [("symbol", &asset.token.symbol), ("name", &asset.token.name)];
        let labels: Vec<_> = labels
            .into_iter()
            .filter_map(|(field, text)| text.as_ref().map(|text| (field, text, look(text))))
            .collect();
        let main = Catalogue::built_in().networks().iter().filter(|other| other.kind == NetworkKind::Main);
        let originals = [network].into_iter().chain(main).flat_map(|home| known_tokens(home).map(move |at| (home, at)));
        originals.filter(|(_, (address, _))| *address != asset.address).find_map(|(network, (address, original))| {
            let of_ether = ETHER.into_iter().filter(|_| original.role.as_deref() == Some("wrapped_ether"));
            original.symbol.iter().chain([&original.label]).map(String::as_str).chain(of_ether).find_map(|real| {
                let real_look = look(real);
                let (field, text, _) = labels.iter().find(|(.., look)| *look == real_look)?;
                let is_disguised = !text.eq_ignore_ascii_case(real);
                Some(Self { field, text: (*text).clone(), address, original, network, is_disguised })
            })
        })
    }

    /// How much it matters on `network`, where the token is.
    pub(super) fn severity(&self, network: &Network) -> Severity {
        // Bridges copy many tokens under their own names, but it is money that forgers copy.
        let is_money = self.original.role.as_deref() != Some("token");
        match network.kind {
            _ if self.is_disguised => Severity::High,
            NetworkKind::Test | NetworkKind::Snapshot => Severity::Low,
            _ if self.network.id == network.id || is_money => Severity::High,
            _ => Severity::Medium,
        }
    }

    /// The original's symbol.
    pub(super) fn symbol(&self) -> &str {
        self.original.symbol.as_deref().unwrap_or(&self.original.label)
    }
}

/// What is left of a text when case, spacing, marks and the choice among look-alike letters are taken away.
fn look(text: &str) -> String {
    // The skeleton keeps case, and maps `I` but not `i`, and `m` but not `M`. So it is taken in both cases.
    let outline = |text: String| skeleton(&text).collect::<String>();
    let upper = outline(outline(text.nfkc().collect()).to_uppercase());
    outline(upper.to_lowercase()).chars().filter(|character| character.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn look_alikes_match_and_other_symbols_do_not() {
        for (fake, real) in [
            ("usdc", "USDC"),
            (" U S D C ", "USDC"),
            ("$USDC", "USDC"),
            ("US\u{200b}DC\u{3164}", "USDC"),
            ("U\u{405}D\u{421}", "USDC"),
            ("\u{ff35}\u{ff33}\u{ff24}\u{ff34}", "USDT"),
            ("\u{1d414}SDT", "USDT"),
            ("ÚSDT", "USDT"),
            ("DAl", "DAI"),
            ("dai", "DAI"),
            ("amzn", "AMZN"),
            ("G00GL", "GOOGL"),
        ] {
            assert_eq!(look(fake), look(real), "{fake}");
        }
        for other in ["USDC.e", "aUSDC", "USDT", "USD", "USDC2", "USDC币"] {
            assert_ne!(look(other), look("USDC"), "{other}");
        }
    }
}
