//! The web's part of `config.toml`, and what a run gets of it.

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf, sync::Arc};

use indexmap::IndexMap;
use inquest_declaration::Declaration;
use inquest_engine::RunOptions;
use inquest_gateway::{Connection, Key, Web, WebAccess};
use inquest_outbound::{Guard, GuardSettings};
use inquest_policies::{Host, KeyPlace, Method, SecretUse};
use serde::Deserialize;

use crate::{
    Service, ServiceError,
    config::expand,
    files::read_text,
    service::{CONFIG_FILE, misconfigured},
};

/// `[web."host"]`: the operator's key for an adapter's host.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SourceEntry {
    #[serde(default)]
    headers: IndexMap<String, String>,
    #[serde(default)]
    query: IndexMap<String, String>,
}

/// `[outbound]`: how the guard reaches hosts.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OutboundEntry {
    routes: BTreeMap<Host, SocketAddr>,
    certificates: Vec<PathBuf>,
}

impl Service {
    /// Gives a run its way to the web. `owner` is the account whose agent it is, and whose secrets it may name.
    pub(crate) async fn with_web(
        &self,
        owner: &str,
        declaration: &Declaration,
        connection: &mut Connection,
        options: &mut RunOptions,
    ) -> Result<(), ServiceError> {
        let hosts = declaration.permissions.hosts();
        if hosts.is_empty() {
            return Ok(());
        }
        let mut publishers_keys = BTreeMap::new();
        for (host, permission) in &declaration.permissions.web {
            if let Some(secret) = &permission.secret {
                publishers_keys.insert(host.clone(), self.publishers_key(owner, declaration, host, secret).await?);
            }
        }
        let is_configured = |host: &&Host| self.config.web.contains_key(host) || publishers_keys.contains_key(host);
        let is_allowed = |host: &&Host| self.policy.web.check(host, Method::Get).is_ok();
        options.sources = hosts.into_keys().filter(is_configured).filter(is_allowed).cloned().collect();
        let web = self.web.get_or_try_init(async || self.open_web()).await?;
        connection.web = Some(WebAccess { web: Arc::clone(web), publishers_keys });
        Ok(())
    }

    /// What the operator's policy would refuse of the hosts that an agent declares, each with the line to add.
    pub(crate) fn refused_hosts(&self, declaration: &Declaration) -> Vec<String> {
        let hosts = declaration.permissions.hosts().into_iter();
        let refusal = |(host, method): (&Host, Method)| match self.policy.web.check(host, method) {
            Err(_) if declaration.writes && method != Method::Get => self.policy.web.check_writes(host).err(),
            checked => checked.err(),
        };
        hosts.filter_map(refusal).map(|refusal| refusal.message).collect()
    }

    /// The inner error is why this host has no key.
    pub(crate) async fn publishers_key(
        &self,
        owner: &str,
        declaration: &Declaration,
        host: &Host,
        SecretUse { name, place }: &SecretUse,
    ) -> Result<Result<Key, String>, ServiceError> {
        let name = format!("{}/{name}", declaration.name.split('/').next().unwrap_or_default());
        let value = match self.store().await?.secret(owner, &name, host.as_str()).await {
            Err(error) if error.is_unreachable() => return Err(error.into()),
            read => read.map_err(|error| error.to_string()),
        };
        let unset = || {
            format!(
                "no secret {name} is set for {host}; its publisher sets it with `inquest secret set {name} --host {host}`"
            )
        };
        Ok(value.and_then(|value| Key::new(vec![(place.clone(), value.ok_or_else(unset)?)], &[])))
    }

    pub(crate) fn open_guard(&self) -> Result<Guard, ServiceError> {
        let OutboundEntry { routes, certificates } = &self.config.outbound;
        let routes = routes.iter().map(|(host, address)| (host.to_string(), *address)).collect();
        let mut settings = GuardSettings { routes, ..GuardSettings::default() };
        for path in certificates.iter().map(|path| self.location.folder.join(path)) {
            let wrong = |cause| {
                misconfigured(&self.location.folder.join(CONFIG_FILE), format!("outbound.certificates: {cause}"))
            };
            let pem = read_text(&path).map_err(|error| wrong(error.message))?;
            settings.trust(&pem).map_err(|cause| wrong(format!("{}: {cause}", path.display())))?;
        }
        Ok(Guard::new(settings))
    }

    fn open_web(&self) -> Result<Arc<Web>, ServiceError> {
        let has_key = |(_, entry): &(_, &SourceEntry)| !entry.headers.is_empty() || !entry.query.is_empty();
        let keys = self.config.web.iter().filter(has_key).map(|(host, entry)| {
            (host.clone(), entry.key().map_err(|cause| format!("the key for {host} in {CONFIG_FILE}: {cause}")))
        });
        Ok(Arc::new(Web::new(self.open_guard()?, keys.collect()).paced(&self.pacer)))
    }
}

impl SourceEntry {
    pub(crate) fn key(&self) -> Result<Key, String> {
        let header = |name: &String| KeyPlace::Header { name: name.clone(), prefix: String::new() };
        let headers = self.headers.iter().map(|(name, value)| (header(name), value));
        let query = self.query.iter().map(|(name, value)| (KeyPlace::Query(name.clone()), value));
        let (mut parts, mut variables) = (Vec::new(), Vec::new());
        for (place, value) in headers.chain(query) {
            parts.push((place, expand(value, |name| std::env::var(name).ok(), &mut variables)?));
        }
        Key::new(parts, &variables)
    }
}
