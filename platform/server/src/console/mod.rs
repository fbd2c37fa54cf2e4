//! The web console: pages rendered on the server, from the same use cases as the API.

mod account;
mod agents;
mod assets;
mod audit;
mod builder;
mod compare;
mod evidence;
mod extract;
mod failure;
mod fields;
mod file;
mod frame;
mod home;
mod layout;
mod opened;
mod plans;
mod report;
mod runs;
mod session;
mod share;
mod sign_in;
mod ui;
mod verify;
mod watches;

use axum::{Router, middleware, routing::get};

pub use self::file::report_file;
use self::{
    extract::{Form, Path, Query},
    failure::{Failure, Shown},
    layout::{Page, Section},
    session::Visitor,
};
pub(crate) use self::{failure::no_page, verify::is_upload};
use crate::routes::Shared;

fn pages() -> Router<Shared> {
    let pages = [
        account::routes(),
        agents::routes(),
        audit::routes(),
        builder::routes(),
        compare::routes(),
        evidence::routes(),
        home::routes(),
        plans::routes(),
        runs::routes(),
        share::routes(),
        sign_in::routes(),
        verify::routes(),
        watches::routes(),
    ];
    pages.into_iter().fold(Router::new(), Router::merge)
}

/// Every page and asset.
pub(crate) fn router(service: Shared) -> Router {
    pages()
        .route_layer(middleware::from_fn_with_state(service.clone(), frame::surround))
        .route("/assets/{name}", get(assets::serve))
        .route_layer(middleware::map_response(frame::protect))
        .with_state(service)
}
