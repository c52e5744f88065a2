use crate::operator::{Operator, Outcome};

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
            "2: max_reservation_ttl_ms: must be from 1000 (1s) to 86400000 (1d)",
        ),
        ("[tenants.acme.budgets]".into(), "1: budgets: must be a list"),
        (budget.into(), "1: allocated: is required"),
        (format!("{budget}\nallocated = 5"), "2: allocated: must be a string with its unit"),
        (format!("{budget}\nallocated = '$1,5'"), "2: allocated: must have a point"),
        (format!("{budget}\nallocated = '$1.000'"), "2: allocated: 1.000 is ambiguous"),
        (format!("{budget}\nallocated = '200.000 tokens'"), "2: allocated: 200.000 is ambiguous"),
        (format!("{allowance}\nrenew.every = 'moon'"), "3: renew.every: unless it is hour"),
        (
            format!("{allowance}\nrenew = {{ every = 'day', anchor = '1/2/27' }}"),
            "3: renew.anchor: must be a date",
        ),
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

#[tokio::test]
async fn what_an_editor_slips_in_is_named() {
    let operator = Operator::start().await;
    let file = |name: &str| format!("[tenants.acme]\nname{name}\n").into_bytes();
    let utf16 = "\u{feff}[tenants.acme]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, line, cause) in [
        (file("\u{a0}= 'Acme'"), 2, "a no-break space (U+00A0)"),
        (file(" = \u{201c}Acme\u{201d}"), 2, "a curly quote (U+201C)"),
        (utf16, 1, "UTF-16: save it as UTF-8"),
        (b"[tenants.acme]\nname = 'Caf\xe9'".to_vec(), 2, "Windows-1252"),
    ] {
        let mut apply = operator.applying("", "--yes");
        std::fs::write(operator.folder.path().join("budgets.toml"), bytes).unwrap();
        Outcome::of(&mut apply).await.exits(2).says(&format!("budgets.toml:{line}: ")).says(cause);
    }
    operator.apply("[tenants.acme]\nname = 'Bob\u{2019}s\u{a0}Caf\u{e9}'", "--yes").await.exits(0);
}

#[tokio::test]
async fn a_misspelling_causes_no_second_error() {
    let operator = Operator::start().await;
    let file = "[plans.team.allowances.daily]\namount = '$5'\n\
                [tenants.acme]\nplan = 'team'\nallowances.daily.per = ['agent']";
    for (right, wrong) in [("'team'", "'taem'"), ("amount", "amuont")] {
        let refused = operator.apply(&file.replace(right, wrong), "--yes").await;
        refused.exits(2).says("found 1 problem,").omits("is required");
    }
}
