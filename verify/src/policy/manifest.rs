//! The policy as `[package.metadata.ifc]` and `[workspace.metadata.ifc]` give it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Error, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::{BUILT_IN, Label, Lattice, Policy, Role};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    levels: Option<Vec<String>>,
    compartments: Option<Vec<String>>,
    sources: BTreeMap<String, String>,
    channels: BTreeMap<String, String>,
    bounds: BTreeMap<String, String>,
    pure: Vec<String>,
    smack: Option<PathBuf>,
}

impl Policy {
    /// The policy of a package. Its own settings are added to the workspace's, and win over them.
    ///
    /// # Errors
    ///
    /// If a key, a label or a channel is unknown.
    pub fn from_manifests(workspace: &Value, package: &Value) -> Result<Self> {
        let read =
            |settings| Option::<Settings>::deserialize(settings).map(Option::unwrap_or_default);
        let (outer, inner) = (read(workspace)?, read(package)?);
        let compartments = inner
            .compartments
            .or(outer.compartments)
            .unwrap_or_default();
        let lattice =
            Lattice::new(inner.levels.or(outer.levels), compartments).map_err(Error::msg)?;
        let mut policy = Self {
            lattice,
            smack: inner.smack.or(outer.smack),
            ..Self::default()
        };

        for (key, names) in outer.bounds.into_iter().chain(inner.bounds) {
            let Some(index) = BUILT_IN.iter().position(|channel| channel.0 == key) else {
                bail!(
                    "unknown channel `{key}` in `bounds`; the channels are {}",
                    BUILT_IN.map(|channel| channel.0).join(", ")
                );
            };
            policy.channels.get_mut()[index].bound =
                policy.lattice.bound(&names).map_err(Error::msg)?;
        }
        for (path, names) in outer.sources.into_iter().chain(inner.sources) {
            let label: Label = policy.lattice.label(&names).map_err(Error::msg)?;
            policy.roles.push((path, Role::Source(label)));
        }
        for (path, names) in outer.channels.into_iter().chain(inner.channels) {
            let bound = policy.lattice.bound(&names).map_err(Error::msg)?;
            policy.roles.push((path, Role::Channel(bound)));
        }
        policy.roles.extend(
            outer
                .pure
                .into_iter()
                .chain(inner.pure)
                .map(|path| (path, Role::Pure)),
        );
        Ok(policy)
    }
}
