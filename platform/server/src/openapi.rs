//! Completes the document that the routes generate with what all of them share.

use utoipa::{
    OpenApi as _,
    openapi::{
        Content, OpenApi, Ref, ResponseBuilder,
        security::{HttpAuthScheme, HttpBuilder, SecurityScheme},
    },
};

use crate::problem::{MEDIA_TYPE, Problem};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Inquest", description = "Cited, verifiable reports on EVM and Solana addresses and transactions."),
    components(schemas(Problem))
)]
struct Base;

pub(crate) fn complete(routes: OpenApi) -> OpenApi {
    let mut document = Base::openapi().merge_from(routes);
    let key = HttpBuilder::new()
        .scheme(HttpAuthScheme::Bearer)
        .description(Some("An account's key. Each operation lists the scope that it needs."));
    document.components.get_or_insert_default().add_security_scheme("key", SecurityScheme::Http(key.build()));

    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure =
        ResponseBuilder::new().description("A failure; `code` tells which").content(MEDIA_TYPE, problem).build();
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            operation
                .responses
                .responses
                .extend(["4XX", "5XX"].map(|range| (range.to_owned(), failure.clone().into())));
        }
    }
    // OpenAPI has no sign for a parameter that holds slashes.
    let paths = std::mem::take(&mut document.paths.paths);
    document.paths.paths = paths.into_iter().map(|(path, item)| (path.replace("{*", "{"), item)).collect();
    document
}
