//! The API reference, made from the server's own OpenAPI documents.

use std::sync::LazyLock;

use cyclesd_server::Plane;
use maud::{Markup, html};
use serde_json::Value;

use crate::session::Session;
use crate::ui::show::{items, members, plain};
use crate::ui::{Page, card, show, tabs};

static RUNTIME: LazyLock<Markup> = LazyLock::new(|| describe(Plane::Runtime));
static ADMIN: LazyLock<Markup> = LazyLock::new(|| describe(Plane::Admin));

pub(super) async fn show(session: Session) -> Page {
    let (chosen, description) = match session.param("api") {
        "admin" => ("admin", &*ADMIN),
        _ => ("runtime", &*RUNTIME),
    };
    Page {
        actions: tabs(
            &session,
            "api",
            chosen,
            &[("runtime", "Runtime API"), ("admin", "Admin API")],
        ),
        body: description.clone(),
        live: false,
        ..Page::new("API reference", "Agents call the runtime API, and operators the admin API.")
    }
}

fn describe(plane: Plane) -> Markup {
    let document: Value = plane.describe().parse().expect("the server wrote it");
    let mut paths: Vec<_> = members(&document["paths"]).collect();
    paths.sort_by_key(|(path, _)| (!path.starts_with("/v1"), path.contains("/.")));
    let operations = html! {
        @for (path, methods) in paths {
            @for (method, it) in members(methods) { (operation(method, path, it)) }
        }
    };
    let types = html! {
        @for (name, schema) in members(&document["components"]["schemas"]) {
            details.entry {
                summary { code { (name) } }
                div id={ "type-" (name) } {
                    p { (plain(&schema["description"])) }
                    @if schema["properties"].is_null() { p { (kind(schema)) } }
                    @else { (properties(schema)) }
                }
            }
        }
    };
    html! { (card("Operations", "", operations)) (card("Types", "", types)) }
}

fn operation(method: &str, path: &str, operation: &Value) -> Markup {
    let tone = match method {
        "get" => "info",
        "delete" => "bad",
        _ => "good",
    };
    let keys = items(&operation["security"]).map(|it| match members(it).next() {
        Some((scheme, _)) if scheme == "AdminKeyAuth" => "X-Admin-API-Key",
        Some(_) => "X-Cycles-API-Key",
        None => "none",
    });
    let keys = Some(keys.collect::<Vec<_>>().join(" or ")).filter(|it| !it.is_empty());
    let answer = &operation["responses"]["2XX"];
    html! {
        details.entry {
            summary {
                (show::badge(tone, &method.to_uppercase())) " " code { (path) } " "
                span.muted { (plain(&operation["operationId"])) }
            }
            dl {
                dt { "Key" } dd { (keys.as_deref().unwrap_or("none")) }
                @for it in items(&operation["parameters"]) {
                    (member(&plain(&it["name"]), it["required"] == true, &it["schema"]))
                }
                @for (label, part) in [("Body", &operation["requestBody"]), ("Answer", answer)] {
                    @let schema = &part["content"]["application/json"]["schema"];
                    @if !schema.is_null() {
                        dt { (label) } dd { (kind(schema)) }
                    }
                }
            }
        }
    }
}

fn properties(schema: &Value) -> Markup {
    html! {
        dl { @for (name, it) in members(&schema["properties"]) {
            (member(name, items(&schema["required"]).any(|required| required == name), it))
        } }
    }
}

fn member(name: &str, required: bool, schema: &Value) -> Markup {
    html! {
        dt { code { (name) } @if required { " " (show::badge("quiet", "required")) } }
        dd { (kind(schema)) small { (plain(&schema["description"])) } }
    }
}

/// A schema in a phrase, with links to the types that it names.
fn kind(schema: &Value) -> Markup {
    let alternatives = ["anyOf", "oneOf"].iter().flat_map(|it| items(&schema[it]));
    let alternatives: Vec<_> = alternatives.filter(|it| it["type"] != "null").collect();
    let name = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("any JSON");
    html! {
        @if let Some((_, name)) = plain(&schema["$ref"]).rsplit_once('/') {
            a href={ "#type-" (name) } { (name) }
        } @else if !alternatives.is_empty() {
            @for (index, it) in alternatives.iter().enumerate() {
                @if index > 0 { " or " } (kind(it))
            }
        } @else if schema["enum"].is_array() {
            @for it in items(&schema["enum"]).filter_map(Value::as_str) {
                code.tag { (it) } " "
            }
        } @else if name == "array" { "list of " (kind(&schema["items"])) } @else {
            (name)
            @for limit in ["format", "minimum", "maximum", "minLength", "maxLength", "pattern"] {
                @if !schema[limit].is_null() {
                    " " code.tag { (limit) "=" (plain(&schema[limit])) }
                }
            }
        }
    }
}
