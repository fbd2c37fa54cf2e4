//! One file for each kind of object. A handler's comment and attribute are its entry in the OpenAPI document.

mod accounts;
mod agents;
mod destinations;
mod evidence;
mod log;
mod plans;
mod quotes;
mod retention;
mod runs;
mod secrets;
mod status;
mod watches;

use std::sync::Arc;

use inquest_service::Service;
use utoipa_axum::router::OpenApiRouter;

pub(crate) use self::status::{PROBES, supervision};

pub(crate) type Shared = Arc<Service>;
pub(crate) type Routes = OpenApiRouter<Shared>;

pub(crate) fn all() -> Routes {
    let groups = vec![
        accounts::routes(),
        agents::routes(),
        evidence::routes(),
        quotes::routes(),
        log::routes(),
        retention::routes(),
        runs::routes(),
        plans::routes(),
        secrets::routes(),
        status::routes(),
        destinations::routes(),
        watches::routes(),
    ];
    groups.into_iter().fold(Routes::new(), Routes::merge)
}
