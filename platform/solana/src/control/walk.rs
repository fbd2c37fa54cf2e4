//! Builds the graph, a layer of accounts at a time.

use indexmap::IndexSet;
use inquest_engine::{
    StepError,
    control::{Edge, Graph, MAX_DEPTH, MAX_NODES, out_of_bounds},
};
use inquest_gateway::SolanaAccount;
use solana_address::Address;
use solana_sdk_ids::system_program;

use super::kind::{Kind, TokenMultisig};
use crate::{
    account::{self, Profile},
    lookup::Lookup,
    mint::{HOOK_PROGRAM, SINGLE_SIGNER_ROLES, Token},
    program::Program,
    squads::{Squad, multisig_behind},
    subject::Subject,
    token::{TokenState, is_nobody, signers},
};

const OWNING_PROGRAM: &str = "owning program";
/// Each costs a request of a kind that public endpoints ration.
const MAX_VAULT_TRANSACTIONS: usize = 6;

pub(super) struct Walk<'a> {
    pub(super) lookup: Lookup<'a>,
    pub(super) graph: Graph<Kind>,
    /// Each question that stayed open, and why.
    pub(super) gaps: Vec<(String, StepError)>,
    subject: &'a Subject,
}

impl<'a> Walk<'a> {
    pub(super) async fn from(lookup: Lookup<'a>, subject: &'a Subject) -> Self {
        let mut walk = Self { lookup, graph: Graph::default(), gaps: Vec::new(), subject };
        walk.add(subject.address, subject.account.as_ref()).await;
        for _ in 0..MAX_DEPTH {
            let layer: Vec<_> =
                walk.unvisited().into_iter().take(MAX_NODES.saturating_sub(walk.graph.nodes.len())).collect();
            for Edge { from, to, relation } in walk.graph.edges.iter().filter(|edge| layer.contains(&edge.to)) {
                walk.lookup.admit([*to], &format!("the {relation} of {from}"));
            }
            match walk.lookup.accounts(layer.iter().copied(), "an authority").await {
                Ok(accounts) => {
                    for address in layer {
                        walk.add(address, accounts.get(&address)).await;
                    }
                }
                Err(error) => {
                    walk.graph.nodes.extend(layer.into_iter().map(|address| (address, Kind::Unexamined.into())));
                    walk.gaps.push(("Who stands behind its authorities".into(), error));
                }
            }
        }
        let beyond = walk.unvisited();
        if !beyond.is_empty() {
            walk.gaps.push(("Who else controls it".into(), out_of_bounds(&walk.lookup.cites)));
            walk.graph.nodes.extend(beyond.into_iter().map(|address| (address, Kind::Unexamined.into())));
        }
        walk.mark_unbound_roles();
        walk
    }

    fn unvisited(&self) -> IndexSet<Address> {
        self.graph.edges.iter().map(|edge| edge.to).filter(|to| !self.graph.nodes.contains_key(to)).collect()
    }

    async fn add(&mut self, address: Address, account: Option<&SolanaAccount>) {
        let kind = self.examine(address, account).await.unwrap_or_else(|error| {
            self.gaps.push((format!("Who controls {address}"), error));
            Kind::Unexamined
        });
        self.graph.nodes.insert(address, kind.into());
    }

    /// Tells what an account is, and links it to its controllers.
    async fn examine(&mut self, address: Address, account: Option<&SolanaAccount>) -> Result<Kind, StepError> {
        let is_subject = address == self.subject.address;
        if is_nobody(address) {
            return Ok(Kind::Nobody);
        }
        let Some(account) = account else {
            return Ok(if address.is_on_curve() { Kind::Key } else { self.find_vault(address).await });
        };
        let profile = Profile::of(address, account, self.subject.clock);
        if let Some((question, reason)) = profile.open_question.as_ref().filter(|_| is_subject) {
            self.gaps.push(((*question).into(), self.lookup.error(reason)));
        }
        let (owner, squad) = (Address::from(account.owner.0), Squad::decode(account));
        let is_run = |edge: &Edge<Address>| {
            edge.to == address && [HOOK_PROGRAM, OWNING_PROGRAM].contains(&edge.relation.as_str())
        };
        let kind = match (profile.kind, TokenState::of(account), squad) {
            (_, Some(TokenState::Multisig(multisig)), _) => Kind::TokenMultisig(TokenMultisig {
                threshold: multisig.m,
                signers: signers(&multisig).collect(),
                program: owner,
                unbound_roles: Vec::new(),
            }),
            (_, _, Some(squad)) => Kind::Squads(squad),
            (account::Kind::Program, ..) if is_subject || self.graph.edges.iter().any(is_run) => {
                return self.program(address, account).await;
            }
            (account::Kind::Wallet, ..) => Kind::Key,
            // Whoever made an account on the curve can still sign as it, whatever it holds.
            _ if !is_subject && address.is_on_curve() => return Ok(Kind::Key),
            (account::Kind::ProgramAddress, ..) => self.find_vault(address).await,
            (account::Kind::Unknown, ..) => return Err(self.lookup.error(profile.gap.unwrap_or_default())),
            (account::Kind::Mint, ..) if is_subject => {
                self.link_mint().await?;
                Kind::Subject(profile.kind)
            }
            (account::Kind::AssignedWallet | account::Kind::Data | account::Kind::Pool, ..) if is_subject => {
                self.link_owner(address, owner);
                Kind::Subject(profile.kind)
            }
            _ if is_subject => Kind::Subject(profile.kind),
            _ => {
                // A token program never signs, so some other program stands behind a mint or token account.
                if TokenState::of(account).is_none() {
                    self.link_owner(address, owner);
                }
                return Ok(self.program_address(address, None));
            }
        };
        profile.authorities.into_iter().for_each(|(authority, role)| self.graph.link(address, role, authority));
        Ok(kind)
    }

    fn link_owner(&mut self, address: Address, owner: Address) {
        if owner != system_program::ID {
            self.graph.link(address, OWNING_PROGRAM, owner);
        }
    }

    /// An address off the curve that is no known vault. The keys that direct it, if any, are not in the graph.
    fn program_address(&mut self, address: Address, searched: Option<usize>) -> Kind {
        let reason = "only a program can sign for it, by rules that Inquest does not decode";
        self.gaps.push((format!("Who can act as {address}"), self.lookup.error(reason)));
        Kind::ProgramAddress { searched }
    }

    async fn link_mint(&mut self) -> Result<(), StepError> {
        let Some(token) = Token::read(&mut self.lookup, self.subject).await? else { return Ok(()) };
        token.authorities().for_each(|(authority, role)| self.graph.link(self.subject.address, role, authority));
        self.gaps.extend(token.gaps().map(|gap| ("Who else controls it".into(), gap)));
        Ok(())
    }

    async fn program(&mut self, address: Address, account: &SolanaAccount) -> Result<Kind, StepError> {
        match Program::read(&mut self.lookup, address, account).await? {
            Program::Unknown { .. } => Err(self.lookup.error(Program::WHY_UNKNOWN)),
            program => {
                program
                    .authority()
                    .into_iter()
                    .for_each(|authority| self.graph.link(address, "upgrade authority", authority));
                Ok(Kind::Program(program))
            }
        }
    }

    async fn find_vault(&mut self, address: Address) -> Kind {
        self.search_history(address).await.unwrap_or_else(|error| {
            self.gaps.push((format!("Whether {address} is the vault of a multisig"), error));
            Kind::ProgramAddress { searched: None }
        })
    }

    /// A vault does not name its multisig. Its transactions do, and deriving the vault's address proves it.
    async fn search_history(&mut self, address: Address) -> Result<Kind, StepError> {
        let signatures = self.lookup.signatures(address).await?;
        // The newest are often dust sent by strangers, so the oldest that are listed take turns with them.
        let turns = signatures.iter().zip(signatures.iter().rev()).flat_map(|(newer, older)| [*newer, *older]);
        let turns: Vec<_> = turns.take(signatures.len().min(MAX_VAULT_TRANSACTIONS)).collect();
        for signature in &turns {
            for transaction in self.lookup.transactions(&[*signature]).await? {
                if let Some((multisig, index)) = multisig_behind(address, &Vec::from_iter(transaction.keys().copied()))
                {
                    self.graph.link(address, "multisig", multisig);
                    return Ok(Kind::SquadsVault { index });
                }
            }
        }
        Ok(self.program_address(address, Some(turns.len())))
    }

    /// Only its own token program knows a multisig for one, and only as the direct authority of a mint or token account.
    fn mark_unbound_roles(&mut self) {
        let subject_program = self.subject.account.as_ref().map(|account| Address::from(account.owner.0));
        let is_token = matches!(self.graph.kind(self.subject.address), Kind::Subject(_));
        for Edge { from, to, relation } in &self.graph.edges {
            if let Some(Kind::TokenMultisig(multisig)) = self.graph.nodes.get_mut(to).map(|node| &mut node.kind) {
                let is_direct = is_token && *from == self.subject.address && subject_program == Some(multisig.program);
                let is_counted = is_direct && !SINGLE_SIGNER_ROLES.contains(&relation.as_str());
                if !is_counted && to.is_on_curve() {
                    multisig.unbound_roles.push(relation.clone());
                }
            }
        }
    }
}
