//! A chore as it is stored.

use cyclesd_ledger::Chore;
use cyclesd_protocol::RawJson;
use cyclesd_protocol::admin::TenantId;
use cyclesd_store::budgets::Cursor;
use cyclesd_store::chores::Progress;
use serde::{Deserialize, Serialize};

use crate::Origin;

#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    pub chore: Chore,
    pub origin: Origin,
}

pub(crate) fn begin_chore(tenant_id: &TenantId, chore: Chore, origin: &Origin) -> Progress {
    let name = match &chore {
        Chore::Close(_) => String::new(),
        Chore::Revise(name) => name.clone(),
        Chore::Publish(events) => format!("~{}", events[0].0.event_id),
    };
    let state = RawJson::of(&State { chore, origin: origin.clone() });
    Progress { tenant_id: tenant_id.clone(), name, state, cursor: Cursor::default() }
}
