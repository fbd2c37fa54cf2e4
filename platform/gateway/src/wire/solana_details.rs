//! Compares the parts of a mined transaction's record that differ between honest nodes.

use solana_client::rpc_response::{
    UiInnerInstructions, UiInstruction, UiTransactionStatusMeta, UiTransactionTokenBalance,
};

/// The effects that a node may not have kept. One that rebuilds a record from storage gives those as empty lists.
pub(super) struct Details<'a> {
    /// Before (`false`) and after (`true`), in the order of the accounts.
    tokens: Vec<(bool, &'a UiTransactionTokenBalance)>,
    /// Each with the position of the instruction that led to it.
    inner: Vec<(u8, &'a UiInstruction)>,
}

impl<'a> Details<'a> {
    pub(super) fn of(meta: &'a UiTransactionStatusMeta) -> Self {
        let sides = [(false, &meta.pre_token_balances), (true, &meta.post_token_balances)];
        let mut tokens = Vec::new();
        for (is_after, side) in sides {
            tokens.extend(side.as_ref().map(Vec::as_slice).unwrap_or_default().iter().map(|token| (is_after, token)));
        }
        tokens.sort_by_key(|(is_after, token)| (*is_after, token.account_index));
        let groups = meta.inner_instructions.as_ref().map(Vec::as_slice).unwrap_or_default();
        let members = |group: &'a UiInnerInstructions| group.instructions.iter().map(|inner| (group.index, inner));
        Self { tokens, inner: groups.iter().flat_map(members).collect() }
    }

    pub(super) fn agree_with(&self, other: &Self) -> bool {
        lists_agree(&self.tokens, &other.tokens, is_same_balance)
            && lists_agree(&self.inner, &other.inner, is_same_instruction)
    }
}

fn lists_agree<K: Eq, T>(ours: &[(K, &T)], theirs: &[(K, &T)], is_same: fn(&T, &T) -> bool) -> bool {
    let mut pairs = ours.iter().zip(theirs);
    ours.is_empty()
        || theirs.is_empty()
        || ours.len() == theirs.len() && pairs.all(|(ours, theirs)| ours.0 == theirs.0 && is_same(ours.1, theirs.1))
}

/// Old records name no owner, and nodes round the amount for display in their own ways.
fn is_same_balance(ours: &UiTransactionTokenBalance, theirs: &UiTransactionTokenBalance) -> bool {
    let [our_owner, their_owner] = [ours, theirs].map(|token| Option::<&String>::from(token.owner.as_ref()));
    let [ours, theirs] = [ours, theirs]
        .map(|token| (token.account_index, &token.mint, &token.ui_token_amount.amount, token.ui_token_amount.decimals));
    ours == theirs && agree_if_kept(our_owner, their_owner)
}

/// Old records have no depth of calls.
fn is_same_instruction(ours: &UiInstruction, theirs: &UiInstruction) -> bool {
    let (UiInstruction::Compiled(ours), UiInstruction::Compiled(theirs)) = (ours, theirs) else {
        return ours == theirs;
    };
    (ours.program_id_index, &ours.accounts, &ours.data) == (theirs.program_id_index, &theirs.accounts, &theirs.data)
        && agree_if_kept(ours.stack_height, theirs.stack_height)
}

fn agree_if_kept<T: Eq>(ours: Option<T>, theirs: Option<T>) -> bool {
    ours.zip(theirs).is_none_or(|(ours, theirs)| ours == theirs)
}
