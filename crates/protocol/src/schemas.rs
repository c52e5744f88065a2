//! JSON Schemas of the types that check themselves. The rest derive theirs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

#[doc(hidden)]
pub use schemars;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use crate::admin::{AnyOf, ScopePattern, TenantId, TraceId};
use crate::{
    AffectedScopes, AnyText, AtMost, BudgetScope, Int, Metadata, Name, RawJson, Real,
    ScopeFilterEntry, ScopePath, Text, Timestamp,
};

/// Gives a type an inline schema. Generic parameters go in brackets before it.
#[macro_export]
macro_rules! described {
    ([$($generics:tt)*] $type:ty, |$generator:pat_param| $schema:tt) => {
        impl<$($generics)*> $crate::schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut $crate::schemars::SchemaGenerator) -> $crate::schemars::Schema {
                $crate::schemars::json_schema!($schema)
            }
        }
    };
    ($type:ty => $schema:tt) => { $crate::described!([] $type, |_| $schema); };
}

described!([const MAX: usize, const MIN: usize] Text<MAX, MIN>, |_| {
    "type": "string", "minLength": MIN, "maxLength": MAX.min(1 << 20)
});
described!([const MIN: i64, const MAX: i64] Int<MIN, MAX>, |_| {
    "type": "integer", "format": "int64", "minimum": MIN, "maximum": MAX
});
described!([const MIN: i64, const MAX: i64] Real<MIN, MAX>, |_| {
    "type": "number", "minimum": Self::BOUNDS.0, "maximum": Self::BOUNDS.1
});
described!([const MAX: usize, T: JsonSchema] AtMost<MAX, Vec<T>>, |types| {
    "type": "array", "maxItems": MAX, "items": types.subschema_for::<T>()
});
described!([const MAX: usize, T: JsonSchema] AtMost<MAX, BTreeMap<AnyText, T>>, |types| {
    "type": "object", "maxProperties": MAX, "additionalProperties": types.subschema_for::<T>()
});
described!(AffectedScopes => { "type": "array", "items": { "type": "string" } });
described!(AnyOf => { "type": "string", "description": "Up to 25 values, separated by commas" });
described!(BudgetScope => { "type": "string", "examples": ["tenant:acme/agent:bot"] });
described!(Metadata => { "type": "object" });
described!(Name => { "type": "string", "pattern": "^[A-Za-z0-9_.-]{1,128}$" });
described!(RawJson => { "type": "object" });
described!(ScopeFilterEntry => { "type": "string", "examples": ["workspace:eng", "agent:*"] });
described!(ScopePath => { "type": "string" });
described!(ScopePattern => { "type": "string", "examples": ["tenant:acme/*", "tenant:acme/agent:*"] });
described!(TenantId => { "type": "string", "minLength": 3, "maxLength": 64 });
described!(Timestamp => { "type": "string", "format": "date-time" });
described!(TraceId => { "type": "string", "pattern": "^[0-9a-f]{32}$" });

/// A `T` that serializes as a `Shape` would, such as the stored copy of one.
#[derive(Serialize)]
#[serde(transparent, bound = "T: Serialize")]
pub struct Shaped<Shape, T = RawJson>(T, #[serde(skip)] PhantomData<fn() -> Shape>);

impl<Shape, T> From<T> for Shaped<Shape, T> {
    fn from(value: T) -> Self {
        Self(value, PhantomData)
    }
}

impl<Shape: JsonSchema, T> JsonSchema for Shaped<Shape, T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Shape::schema_name()
    }

    fn json_schema(types: &mut SchemaGenerator) -> Schema {
        types.subschema_for::<Shape>()
    }
}
