//! A token's name, symbol and link, and who can change them.

use inquest_declaration::Severity;
use inquest_engine::{Finding, StepError, text};
use serde_json::json;
use solana_address::Address;
use spl_token_2022_interface::extension::{BaseStateWithExtensions, metadata_pointer::MetadataPointer};
use spl_token_metadata_interface::state::TokenMetadata;

use super::{MAX_URI_CHARS, Token, powers::holders};
use crate::{lookup::Lookup, metaplex::Metadata, token::MintState};

const CHECK: &str = "solana.metadata";

/// What one source says that a token is called.
pub(crate) struct Label {
    source: &'static str,
    pub(crate) name: String,
    pub(crate) symbol: String,
    uri: String,
    pub(super) editor: Option<Address>,
}

impl Label {
    pub(crate) fn built_in(state: &MintState) -> Option<Self> {
        let TokenMetadata { name, symbol, uri, update_authority, .. } = state.get_variable_len_extension().ok()?;
        Some(Self { source: "built-in", name, symbol, uri, editor: update_authority.get() })
    }

    pub(crate) fn of_metaplex(metadata: Metadata) -> Self {
        let editor = metadata.editor();
        Self { source: "Metaplex", name: metadata.name, symbol: metadata.symbol, uri: metadata.uri, editor }
    }

    pub(super) async fn read_metaplex(lookup: &mut Lookup<'_>, mint: Address) -> Result<Option<Self>, StepError> {
        let account = lookup.account(Metadata::address(mint), &format!("the Metaplex metadata of {mint}")).await?;
        let decode =
            |account| Metadata::decode(&account).ok_or_else(|| lookup.error("its Metaplex metadata is malformed"));
        Ok(account.filter(Metadata::is_in).map(decode).transpose()?.map(Self::of_metaplex))
    }

    fn finding(&self, token: &Token) -> Finding {
        let what = format!("change the name, symbol and link in its {} metadata", self.source);
        let (severity, title) = match self.editor {
            Some(editor) => (Severity::Low, format!("{editor} can {what}")),
            None => (Severity::Info, format!("Nobody can {what}")),
        };
        let (name, symbol) = (text::quoted(&self.name), text::quoted(&self.symbol));
        let link = (!self.uri.is_empty()).then(|| {
            format!("It links to {}, which was not opened, and whose contents may change.", text::quoted(&self.uri))
        });
        Finding::found(CHECK, severity, title, &token.cites)
            .with_details([format!("It gives the name {name} and the symbol {symbol}.")].into_iter().chain(link))
            .with_data(json!({
                "source": self.source.to_lowercase(),
                "name": text::foreign(&self.name),
                "symbol": text::foreign(&self.symbol),
                "uri": text::cut(&self.uri, MAX_URI_CHARS),
                "is_mutable": self.editor.is_some(),
                "holders": holders(self.editor),
            }))
    }
}

pub(super) fn findings(token: &Token) -> Vec<Finding> {
    let mint = token.subject.address;
    let mut findings: Vec<_> = token.labels().map(|label| label.finding(token)).collect();
    if let Err(error) = &token.metaplex {
        findings.push(Finding::not_checked(CHECK, "Its Metaplex metadata", error.clone()));
    }
    let pointer =
        token.state.get_extension::<MetadataPointer>().ok().and_then(|pointer| pointer.metadata_address.get());
    if let Some(elsewhere) = pointer.filter(|address| ![mint, Metadata::address(mint)].contains(address)) {
        let reason = "it is neither built-in nor Metaplex metadata";
        findings.push(token.not_checked(CHECK, &format!("The metadata in account {elsewhere}"), reason));
    }
    if findings.is_empty() {
        findings.push(Finding::not_found(CHECK, "It has neither Metaplex nor built-in metadata", &token.cites));
    }
    findings
}
