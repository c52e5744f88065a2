//! The OpenAPI document, made from the types in the handlers' signatures.

use axum::http::{HeaderName, StatusCode};
use cyclesd_protocol::{ErrorResponse, RawJson};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::routes::Route;
use super::{Body, Failure, Id, Ids, Json, OptionalBody, Query};
use crate::auth::Admin;

pub(super) struct Document(pub RawJson);

impl Document {
    pub fn of(title: &str, routes: &[Route]) -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        let mut answers = settings.clone().for_serialize().into_generator();
        let mut requests = settings.into_generator();
        let mut paths = json!({});
        for Route { method, path, id, describe } in routes {
            let json = json!({"operationId": id, "parameters": []});
            let mut operation =
                Operation { path, json, requests: &mut requests, answers: &mut answers };
            describe(&mut operation);
            paths[path][method.as_str().to_lowercase()] = operation.json;
        }
        // A type that travels both ways is described as it is accepted, which is the laxer.
        let mut schemas = answers.take_definitions(true);
        schemas.extend(requests.take_definitions(true));
        let key_in = |header| json!({"type": "apiKey", "in": "header", "name": header});
        Self(RawJson::of(&json!({
            "openapi": "3.1.0",
            "info": {"title": title, "version": env!("CARGO_PKG_VERSION")},
            "paths": paths,
            "components": {
                "schemas": schemas,
                "securitySchemes": {
                    "AdminKeyAuth": key_in("X-Admin-API-Key"),
                    "AdminBearerAuth": {"type": "http", "scheme": "bearer"},
                    "ApiKeyAuth": key_in("X-Cycles-API-Key"),
                },
            },
        })))
    }
}

pub(crate) struct Operation<'a> {
    path: &'static str,
    json: Value,
    requests: &'a mut SchemaGenerator,
    answers: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    pub(super) fn secured_by(&mut self, schemes: &[&str]) {
        self.json["security"] = schemes.iter().map(|&scheme| json!({scheme: []})).collect();
    }

    pub fn takes_body<T: JsonSchema>(&mut self, required: bool) {
        self.json["requestBody"] =
            json!({"required": required, "content": content::<T>(self.requests)});
    }

    pub fn takes_parameter(&mut self, place: &str, name: &str, required: bool, schema: &Value) {
        let parameter = json!({"in": place, "name": name, "required": required, "schema": schema});
        self.json["parameters"].as_array_mut().expect("set at the start").push(parameter);
    }

    fn succeeds_with(&mut self, content: Value) {
        self.json["responses"]["2XX"] = json!({"description": "Success", "content": content});
    }
}

fn content<T: JsonSchema>(types: &mut SchemaGenerator) -> Value {
    json!({"application/json": {"schema": types.subschema_for::<T>()}})
}

/// What an argument or a result of a handler adds to the description of its operation.
pub(crate) trait Described {
    fn describe(operation: &mut Operation<'_>);
}

impl Described for Id {
    fn describe(operation: &mut Operation<'_>) {
        for name in operation.path.split(['{', '}']).skip(1).step_by(2) {
            operation.takes_parameter("path", name, true, &json!({"type": "string"}));
        }
    }
}

impl Described for Ids {
    fn describe(operation: &mut Operation<'_>) {
        Id::describe(operation);
    }
}

impl<T: JsonSchema> Described for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = T::json_schema(operation.requests).to_value();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let required =
                schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            operation.takes_parameter("query", name, required, field);
        }
    }
}

impl<T: JsonSchema> Described for Body<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_body::<T>(true);
    }
}

impl<T: JsonSchema> Described for OptionalBody<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_body::<T>(false);
    }
}

impl Described for Option<Admin> {
    fn describe(operation: &mut Operation<'_>) {
        operation.json["security"] = json!([{}, {"AdminKeyAuth": []}]);
    }
}

impl<T: JsonSchema> Described for Json<T> {
    fn describe(operation: &mut Operation<'_>) {
        let content = content::<T>(operation.answers);
        operation.succeeds_with(content);
    }
}

impl Described for String {
    fn describe(operation: &mut Operation<'_>) {
        operation.succeeds_with(json!({"text/plain": {}}));
    }
}

impl Described for StatusCode {
    fn describe(operation: &mut Operation<'_>) {
        operation.succeeds_with(json!({}));
    }
}

impl<T: Described> Described for (StatusCode, T) {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<T: Described, V, const N: usize> Described for ([(HeaderName, V); N], T) {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<T: Described> Described for Result<T, Failure> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
        let content = content::<ErrorResponse<'_>>(operation.answers);
        operation.json["responses"]["default"] =
            json!({"description": "Refusal", "content": content});
    }
}
