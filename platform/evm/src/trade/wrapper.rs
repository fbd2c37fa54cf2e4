//! Wrapped ether needs no pool: it is bought by wrapping and sold by unwrapping.

use alloy::{primitives::Address, sol_types::SolCall};
use inquest_declaration::Severity;
use inquest_engine::{Finding, StepError};
use inquest_gateway::Cited;
use serde_json::json;

use super::{
    abi::WrappedEther,
    finding::{CHECK, not_traded},
    market::{ETHER, holding},
    trader::BUYER,
};
use crate::local::{Message, State, World};

/// Wraps one ether and unwraps it again.
pub(super) async fn round_trip(world: &mut World, wrapper: Address) -> Result<Finding, StepError> {
    let Cited { value: state, cites } = world
        .settle(|lab| {
            let (buyer, mut state) = (lab.probe(BUYER), State::pinned());
            state.set_balance(buyer, ETHER);
            let deposit = Message::new(buyer, wrapper, WrappedEther::depositCall {}.abi_encode());
            lab.send(&mut state, &Message { value: ETHER, ..deposit });
            let wrapped = holding(lab, &state, wrapper, buyer);
            lab.send(
                &mut state,
                &Message::new(buyer, wrapper, WrappedEther::withdrawCall { amount: ETHER }.abi_encode()),
            );
            (wrapped == Some(ETHER) && lab.balance(&state, buyer) == ETHER).then_some(state)
        })
        .await?;
    let Some(state) = state else {
        let why = "the catalogue lists it as wrapped ether, but it did not wrap and unwrap one for one";
        return Ok(not_traded("Whether it can be sold", StepError::citing(why, cites)));
    };
    let data = json!({
        "buy_tax_bps": 0,
        "sell_tax_bps": 0,
        "sellable": true,
        "token": wrapper.to_string(),
        "pool": null,
        "demonstration": state.demonstration(world.header()),
    });
    let title = "It is the network's wrapped ether, and wraps and unwraps one for one";
    Ok(Finding::found(CHECK, Severity::Info, title, &cites).with_data(data))
}
