use cyclesd_protocol::AuditList;
use cyclesd_protocol::admin::{AdminPageQuery, AuditFilter, AuditSort, Sort};
use cyclesd_store::audit;

use crate::auth::Admin;
use crate::http::{Answer, Query};

pub(super) async fn list(
    admin: Admin,
    Query(filter): Query<AuditFilter>,
    Query(sort): Query<Sort<AuditSort>>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<AuditList> {
    filter.check()?;
    admin.list(move |tx| async move { audit::list(&tx, &filter, &sort, &page.into()).await }).await
}
