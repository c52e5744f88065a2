use crate::operator::Operator;

#[tokio::test]
async fn each_mistake_is_named_with_its_line() {
    let operator = Operator::start().await;
    let budget = "[[tenants.acme.budgets]]";
    let allowance = "[tenants.acme.allowances.a]\namount = '$5'";
    let policy = "[tenants.acme.policies.p]";
    for (file, problem) in [
        ("[tenants.acme]\nname = Acme".into(), "2: string values must be quoted"),
        ("[tenants.acme]\n[tenants.acme]".into(), "2: duplicate key"),
        ("\n[tenant.acme]".into(), "2: tenant: unknown key"),
        (String::new(), "1: the file has no tenant"),
        ("tenants = 5".into(), "1: tenants: must be a table"),
        ("[tenants]\nacme = 5".into(), "2: a tenant or a plan: must be a table"),
        ("[tenants.Acme]".into(), "1: a tenant's id must be"),
        ("[tenants.acme]\nplan = 'gold'".into(), "2: plan: the file has no plan \"gold\""),
        (
            "[plans.unused]\nmax_reservation_ttl_ms = 5".into(),
            "2: max_reservation_ttl_ms: must be from 1000",
        ),
        ("[tenants.acme.budgets]".into(), "1: budgets: must be a list"),
        (budget.into(), "1: allocated: is required"),
        (format!("{budget}\nallocated = 5"), "2: allocated: must be a string with its unit"),
        (format!("{budget}\nallocated = '$1,5'"), "2: allocated: must have a point"),
        (format!("{budget}\nalocated = '$1'"), "2: alocated: unknown key"),
        (
            format!("{budget}\nallocated = '$1'\nscope = 'tenant:other'"),
            "3: scope: must leave out the tenant",
        ),
        (
            format!("{budget}\nallocated = '$1'\noverdraft_limit = '1 token'"),
            "3: overdraft_limit: must be in USD",
        ),
        (
            format!("{budget}\nallocated = '$1'\n{budget}\nallocated = '$2'"),
            "3: line 1 has a budget with the same",
        ),
        (format!("{allowance}\nper = [\n'agent',\n'robot']"), "5: per[1]: must be one of"),
        (
            format!("{allowance}\nrenew.every = 'P1D'\nrenew.time_zone = 'Mars'"),
            "4: renew.time_zone: must be an IANA",
        ),
        (format!("{allowance}\ncarry_over_up_to = '$1'"), "3: carry_over_up_to: needs renew"),
        (format!("{allowance}\nexceptions = [5]"), "3: exceptions[0]: invalid type"),
        ("[tenants.acme.allowances.Daily]\namount = '$5'".into(), "1: an allowance's name"),
        (format!("{policy}\n\ncaps = {{ max_token = 5 }}"), "3: caps.max_token: unknown field"),
        (format!("{policy}\nscope_pattern = '*/agent:a'"), "2: scope_pattern:"),
        (
            "[webhooks.w]\nevent_types = ['budget.exhausted']".into(),
            "1: a webhook needs either url or url_env",
        ),
    ] {
        let file: String = file;
        operator.apply(&file, "--yes").await.exits(2).says(&format!("budgets.toml:{problem}"));
    }
    operator.run("apply missing.toml").await.exits(2).says("cannot read missing.toml");
    assert_eq!(operator.writes().await, 0);
}

#[tokio::test]
async fn every_mistake_is_reported_once() {
    let operator = Operator::start().await;
    let file = "[[plans.p.budgets]]\nallocated = 'much'\n\
                [tenants.one]\nplan = 'p'\n[tenants.two]\nplan = 'p'\nname = 7\n[tenants.fine]";
    operator
        .apply(file, "--yes")
        .await
        .exits(2)
        .says(":2: allocated")
        .says(":7: name")
        .says("found 2 problems");
    assert_eq!(operator.writes().await, 0);
}
