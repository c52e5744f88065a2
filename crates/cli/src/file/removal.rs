//! What `--prune` destroys, and whether that is still what its question showed.

use std::collections::BTreeSet;

use anyhow::Result;

use super::existing;
use super::item::{Key, Kind};
use super::plan::{Action, Change};
use crate::commands::prepaid::Loss;
use crate::failure::Exit;
use crate::session::Session;

async fn loss(session: &Session, key: &Key) -> Result<Loss> {
    match key.kind {
        Kind::Allowance => Loss::of_deleting(session, &key.tenant, &key.name).await,
        _ => Ok(Loss::Nothing),
    }
}

pub async fn look_up_losses(session: &Session, changes: &mut [Change<'_>]) -> Result<()> {
    for change in changes.iter_mut().filter(|it| it.action == Action::Remove) {
        change.loss = loss(session, change.key).await?;
    }
    Ok(())
}

/// A deletion takes no expected values, and a question may have stood open for long.
pub async fn require_as_shown(session: &Session, changes: &[Change<'_>]) -> Result<()> {
    let removals = changes.iter().filter(|it| it.action == Action::Remove);
    let lists = removals
        .clone()
        .flat_map(|it| [it.key.kind, Kind::Tenant].map(|kind| (&*it.key.tenant, kind)));
    let lists: BTreeSet<_> = lists.collect();
    if lists.is_empty() {
        return Ok(());
    }
    let present = existing::load(session, |tenant, kind| lists.contains(&(tenant, kind))).await?;
    for &Change { key, current, loss: shown, .. } in removals {
        let [then, now] = [current, present.get(key)].map(|it| it.map(|it| it.written(key.kind)));
        if then != now || loss(session, key).await?.exceeds(shown) {
            return Err(Exit::overtaken().context(key.to_string()));
        }
    }
    Ok(())
}
