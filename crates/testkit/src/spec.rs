//! Checks responses against the protocol's OpenAPI files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs};

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::{Plane, Request, Response};

static RUNTIME: LazyLock<Option<Spec>> = LazyLock::new(|| Spec::load("cycles-protocol-v0.yaml"));
static ADMIN: LazyLock<Option<Spec>> =
    LazyLock::new(|| Spec::load("cycles-governance-admin-v0.1.25.yaml"));

pub(crate) fn check(
    plane: Plane,
    method: &str,
    path: &str,
    response: &Response,
) -> Result<(), String> {
    check_ids(response)?;
    let spec = match plane {
        Plane::Runtime => &*RUNTIME,
        Plane::Admin => &*ADMIN,
    };
    let is_protocol = path.starts_with("/v1/") && !path.starts_with("/v1/x-cyclesd/");
    let is_preflight = method == "OPTIONS" && response.status < 400;
    match spec {
        Some(spec) if is_protocol && !is_preflight => {
            spec.check_body(method, path, response.status, &response.body)
        }
        _ => Ok(()),
    }
}

/// Every response carries both ids, and an error's body repeats them.
fn check_ids(response: &Response) -> Result<(), String> {
    for (header, field) in [("X-Request-Id", "request_id"), ("X-Cycles-Trace-Id", "trace_id")] {
        let id = response.header(header).filter(|id| !id.is_empty());
        let id = id.ok_or_else(|| format!("no {header} header"))?;
        if response.body.get("error").is_some() && response.body[field] != id {
            return Err(format!("{field} is not {id}, as in {header}"));
        }
    }
    Ok(())
}

fn spec_dir(dir: Option<PathBuf>, required: bool) -> Option<PathBuf> {
    let dir = dir.filter(|dir| dir != Path::new(""));
    assert!(dir.is_some() || !required, "CYCLESD_REQUIRE_SPEC is set, but CYCLESD_SPEC_DIR is not");
    dir
}

/// An OpenAPI document.
pub struct Spec {
    document: Value,
    /// Compiled on first use, by the schema's text.
    validators: Mutex<HashMap<String, Arc<Validator>>>,
}

impl Spec {
    fn load(file: &str) -> Option<Self> {
        let dir = env::var_os("CYCLESD_SPEC_DIR").map(PathBuf::from);
        let path = spec_dir(dir, env::var_os("CYCLESD_REQUIRE_SPEC").is_some())?.join(file);
        let yaml = fs::read_to_string(&path)
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
        Some(Self::parse(&yaml))
    }

    fn parse(yaml: &str) -> Self {
        Self::new(serde_norway::from_str(yaml).expect("an OpenAPI document"))
    }

    pub fn new(document: Value) -> Self {
        Self { document, validators: Mutex::default() }
    }

    pub fn operations(&self) -> impl Iterator<Item = &Value> {
        let items = self.document["paths"].as_object().expect("paths").values();
        items.flat_map(|item| item.as_object().expect("a path item").values())
    }

    /// The operation that would serve the request.
    pub fn operation_of(&self, request: &Request) -> Option<&Value> {
        self.operation(request.method.as_str(), request.url().path())
    }

    pub fn check(&self, request: &Request, response: &Response) -> Result<(), String> {
        let (method, url) = (request.method.as_str(), request.url());
        self.check_body(method, url.path(), response.status, &response.body)
    }

    fn check_body(
        &self,
        method: &str,
        path: &str,
        status: u16,
        body: &Value,
    ) -> Result<(), String> {
        let content = self.response(method, path, status).map(|response| &response["content"]);
        let schema = match content {
            Some(content) if let Some(json) = content.get("application/json") => {
                json["schema"].clone()
            }
            Some(content) if content.get("text/plain").is_some() => json!({ "type": "string" }),
            Some(_) if status < 400 => json!({ "const": "" }),
            _ if status >= 400 => json!({ "$ref": "#/components/schemas/ErrorResponse" }),
            _ => return Err(format!("the spec has no {status} for {method} {path}")),
        };
        let faults: Vec<_> = self
            .validator(&schema)
            .iter_errors(body)
            .map(|fault| format!("{fault} at `{}`", fault.instance_path()))
            .collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }

    fn operation(&self, method: &str, path: &str) -> Option<&Value> {
        // A literal path wins over a template that also fits.
        let (_, item) = self.document["paths"]
            .as_object()?
            .iter()
            .filter(|(template, _)| fits(template, path))
            .min_by_key(|(template, _)| template.matches('{').count())?;
        item.get(method.to_lowercase())
    }

    fn response(&self, method: &str, path: &str, status: u16) -> Option<&Value> {
        let responses = &self.operation(method, path)?["responses"];
        let range = format!("{}XX", status / 100);
        let response = responses.get(status.to_string()).or(responses.get(range))?;
        match response["$ref"].as_str() {
            Some(reference) => self.document.pointer(reference.trim_start_matches('#')),
            None => Some(response),
        }
    }

    fn validator(&self, schema: &Value) -> Arc<Validator> {
        let mut validators = self.validators.lock().expect("the spec's schemas compile");
        let validator = validators.entry(schema.to_string()).or_insert_with(|| {
            let root = json!({ "allOf": [schema], "components": self.document["components"] });
            let options = jsonschema::draft202012::options().should_validate_formats(true);
            Arc::new(options.build(&root).expect("a valid schema"))
        });
        Arc::clone(validator)
    }
}

fn fits(template: &str, path: &str) -> bool {
    template.split('/').count() == path.split('/').count()
        && template.split('/').zip(path.split('/')).all(|(t, p)| t == p || t.starts_with('{'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHOP: &str = r##"
paths:
  /things/{id}:
    get:
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Thing"}}}}
        "204": {description: Nothing}
        "410": {$ref: "#/components/responses/Gone"}
  /things/count:
    get:
      responses:
        "200": {content: {application/json: {schema: {type: integer}}}}
components:
  responses:
    Gone: {content: {application/json: {schema: {const: gone}}}}
  schemas:
    ErrorResponse: {type: object, required: [error]}
    Thing:
      type: object
      required: [made]
      additionalProperties: false
      properties: {made: {type: string, format: date-time}}
"##;

    #[test]
    fn a_body_must_fit_the_schema_of_its_operation_and_status() {
        let spec = Spec::parse(SHOP);
        let (made, error) = ("2027-01-15T08:00:00Z", json!({ "error": "NO" }));
        for (method, path, status, body, valid) in [
            ("GET", "/things/1", 200, json!({ "made": made }), true),
            ("GET", "/things/1", 200, json!({ "made": made, "extra": 1 }), false),
            ("GET", "/things/1", 200, json!({ "made": "yesterday" }), false),
            ("GET", "/things/1", 200, json!({ "made": null }), false),
            ("GET", "/things/1", 200, json!({}), false),
            ("GET", "/things/1", 201, json!({ "made": made }), false),
            ("GET", "/things/1", 204, json!(""), true),
            ("GET", "/things/1", 204, json!({}), false),
            ("GET", "/things/1", 410, json!("gone"), true),
            ("GET", "/things/1", 410, error.clone(), false),
            ("GET", "/things/1", 503, error.clone(), true),
            ("GET", "/things/1", 503, json!("unavailable"), false),
            ("GET", "/things/count", 200, json!(3), true),
            ("PUT", "/things/1", 405, error.clone(), true),
            ("GET", "/nowhere", 404, error.clone(), true),
            ("GET", "/nowhere", 200, error.clone(), false),
        ] {
            let verdict = spec.check_body(method, path, status, &body);
            assert_eq!(verdict.is_ok(), valid, "{method} {path} {status} {body}: {verdict:?}");
        }
    }

    #[test]
    fn the_published_specs_reject_wrong_bodies() {
        let (Some(runtime), Some(admin)) = (&*RUNTIME, &*ADMIN) else { return };

        let decide = |body| runtime.check_body("POST", "/v1/decide", 200, &body);
        assert_eq!(decide(json!({ "decision": "ALLOW" })), Ok(()));
        assert!(decide(json!({ "decision": "ALLOW", "caps": null })).is_err());

        // Each plane has its own error codes.
        let error = json!({ "error": "TENANT_NOT_FOUND", "message": "", "request_id": "1" });
        assert_eq!(admin.check_body("GET", "/v1/admin/tenants/acme", 404, &error), Ok(()));
        assert!(admin.check_body("GET", "/v1/admin/tenants/acme", 200, &error).is_err());
        assert!(runtime.check_body("GET", "/v1/reservations/1", 404, &error).is_err());
    }

    #[test]
    fn both_ids_must_be_in_the_headers_and_in_an_error() {
        let both = [("x-request-id", "r"), ("x-cycles-trace-id", "t")];
        for (headers, body, valid) in [
            (&both[..], json!({}), true),
            (&both[..1], json!({}), false),
            (&both[1..], json!({}), false),
            (&both[..], json!({ "error": "NO", "request_id": "r", "trace_id": "t" }), true),
            (&both[..], json!({ "error": "NO", "request_id": "x", "trace_id": "t" }), false),
            (&both[..], json!({ "error": "NO", "request_id": "r" }), false),
        ] {
            let headers = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
            let response =
                Response { status: 400, body, headers: headers.collect(), request: String::new() };
            assert_eq!(check_ids(&response).is_ok(), valid, "{response:?}");
        }
    }

    #[test]
    #[should_panic(expected = "CYCLESD_SPEC_DIR is not")]
    fn required_validation_cannot_be_skipped() {
        spec_dir(None, true);
    }
}
