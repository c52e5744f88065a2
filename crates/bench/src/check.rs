//! The final check: every ledger holds exactly what the server acknowledged.

use anyhow::Context;
use serde::Deserialize;

use crate::connection::Connection;
use crate::endpoint::Endpoint;
use crate::provision::{Tenant, scope_paths};
use crate::response::Amount;
use crate::tally::Acknowledged;

#[derive(Deserialize)]
pub struct Balance {
    scope_path: String,
    #[serde(default)]
    spent: Amount,
    #[serde(default)]
    reserved: Amount,
}

#[derive(Deserialize)]
struct Page {
    balances: Vec<Balance>,
}

/// A tenant's three ledgers fit in one page.
pub async fn read_balances(
    connection: &mut Connection,
    tenant: &Tenant,
) -> anyhow::Result<Vec<Balance>> {
    let path = format!("/v1/balances?tenant={}&include_children=true", tenant.id);
    let call = format!("GET {}{path}", connection.endpoint());
    connection.prepare("GET", path, &tenant.auth, "");
    let response = connection.send_with_retries(drop).await.context(call.clone())?;
    Ok(response.json::<Page>().context(call)?.balances)
}

/// Returns the problems found. Balances that cannot be read are one, and end the check.
pub async fn verify(url: &Endpoint, tenants: &[Tenant], expected: &[Acknowledged]) -> Vec<String> {
    let mut connection = Connection::new(url);
    let mut problems = Vec::new();
    for (tenant, expected) in tenants.iter().zip(expected) {
        match read_balances(&mut connection, tenant).await {
            Ok(balances) => problems.extend(compare(&tenant.id, &balances, *expected)),
            Err(error) => {
                problems.push(format!("{error:#}"));
                break;
            }
        }
    }
    problems
}

fn compare(tenant_id: &str, balances: &[Balance], expected: Acknowledged) -> Vec<String> {
    let mut problems = Vec::new();
    for path in scope_paths(tenant_id) {
        let Some(balance) = balances.iter().find(|balance| balance.scope_path == path) else {
            problems.push(format!("{path}: no balance"));
            continue;
        };
        for (name, found, expected) in [
            ("spent", balance.spent.amount, expected.spent),
            ("reserved", balance.reserved.amount, expected.reserved),
        ] {
            if found != expected {
                problems.push(format!("{path}: {name} is {found}, acknowledged {expected}"));
            }
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_ledger_that_differs_or_is_missing_fails_the_check() {
        let expected = Acknowledged { spent: 70, reserved: 10 };
        let mut balances = scope_paths("acme").map(|scope_path| Balance {
            scope_path,
            spent: Amount { amount: 70 },
            reserved: Amount { amount: 10 },
        });
        assert!(compare("acme", &balances, expected).is_empty());

        balances[0].spent.amount = 71;
        balances[1].reserved.amount = 0;
        assert_eq!(
            compare("acme", &balances[..2], expected),
            [
                "tenant:acme: spent is 71, acknowledged 70",
                "tenant:acme/workspace:bench: reserved is 0, acknowledged 10",
                "tenant:acme/workspace:bench/agent:worker: no balance",
            ]
        );
    }
}
