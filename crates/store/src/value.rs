//! The four column types that both stores share, and how Rust types map onto them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use cyclesd_ledger::{Attached, Fate, Figures, Parked, Slice};
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{
    ErrorCode, OveragePolicy, RawJson, ReservationStatus, Schedule, ScopeFilter, ScopePath, Text,
    Timestamp, Unit,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// A NULL keeps its type, because PostgreSQL needs one for every parameter. Backups hold values as
/// they serialize, so the order of the variants never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value<'a> {
    Int(Option<i64>),
    Real(Option<f64>),
    Text(Option<Cow<'a, str>>),
    Bytes(Option<Cow<'a, [u8]>>),
}

impl Value<'_> {
    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Int(None) | Self::Real(None) | Self::Text(None) | Self::Bytes(None))
    }

    pub(crate) fn into_owned(self) -> Value<'static> {
        match self {
            Self::Int(int) => Value::Int(int),
            Self::Real(real) => Value::Real(real),
            Self::Text(text) => Value::Text(text.map(|text| text.into_owned().into())),
            Self::Bytes(bytes) => Value::Bytes(bytes.map(|bytes| bytes.into_owned().into())),
        }
    }

    pub(crate) fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Int(int) => Value::Int(*int),
            Self::Real(real) => Value::Real(*real),
            Self::Text(text) => Value::Text(text.as_deref().map(Cow::Borrowed)),
            Self::Bytes(bytes) => Value::Bytes(bytes.as_deref().map(Cow::Borrowed)),
        }
    }

    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { text.as_deref() } else { None }
    }
}

pub trait ToValue {
    const NULL: Value<'static>;

    fn to_value(&self) -> Value<'_>;
}

pub trait FromValue: Sized {
    /// `None` if the column holds something that this type cannot be.
    fn from_value(value: Value<'_>) -> Option<Self>;
}

/// The parameters `?1`, `?2`, … of a statement.
#[macro_export]
macro_rules! params {
    ($($param:expr),* $(,)?) => { &[$($crate::ToValue::to_value(&$param)),*] };
}

impl<T: ToValue + ?Sized> ToValue for &T {
    const NULL: Value<'static> = T::NULL;

    fn to_value(&self) -> Value<'_> {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    const NULL: Value<'static> = T::NULL;

    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(T::NULL, T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'_>) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl ToValue for str {
    const NULL: Value<'static> = Value::Text(None);

    fn to_value(&self) -> Value<'_> {
        Value::Text(Some(self.into()))
    }
}

impl<const MAX: usize, const MIN: usize> ToValue for Text<MAX, MIN> {
    const NULL: Value<'static> = Value::Text(None);

    fn to_value(&self) -> Value<'_> {
        str::to_value(self)
    }
}

impl<const MAX: usize, const MIN: usize> FromValue for Text<MAX, MIN> {
    fn from_value(value: Value<'_>) -> Option<Self> {
        value.text()?.parse().ok()
    }
}

/// Maps each listed type to one kind of column, given the conversion each way.
macro_rules! columns {
    ($kind:ident: $($type:ty),+ => |$it:ident| $write:expr, |$stored:ident| $read:expr) => {$(
        impl ToValue for $type {
            const NULL: Value<'static> = Value::$kind(None);

            fn to_value(&self) -> Value<'_> {
                let $it = self;
                Value::$kind(Some($write.into()))
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::$kind(Some($stored)) = value else { return None };
                $read
            }
        }
    )+};
}

columns!(Int: i64 => |it| *it, |int| Some(int));
columns!(Real: f64 => |it| *it, |real| Some(real));
columns!(Int: bool => |it| *it, |int| Some(int != 0));
columns!(Int: Timestamp => |it| it.0, |ms| Some(Timestamp(ms)));
columns!(Bytes: [u8; 16], [u8; 32] => |it| &it[..], |bytes| (*bytes).try_into().ok());
columns!(Bytes: Vec<u8> => |it| &it[..], |bytes| Some(bytes.into_owned()));
columns!(Bytes: Uuid => |it| &it.as_bytes()[..], |bytes| Uuid::from_slice(&bytes).ok());
columns!(Text: String => |it| &**it, |text| Some(text.into_owned()));
columns!(Text: TenantId => |it| &**it, |text| TenantId::of_owner(&text).ok());
columns!(Text: ScopePattern => |it| it.to_string(), |text| text.parse().ok());
columns!(Text: ScopePath => |it| &**it, |text| Some(ScopePath::from_stored(&text)));
columns!(Text: RawJson => |it| it.as_str(), |text| RawJson::from_text(text.into_owned()).ok());
columns!(
    Text: ActorType, Attached, BudgetStatus, DeliveryStatus, ErrorCode, EventCategory, EventType,
        ExpiryPolicy, Fate, KeyStatus, OveragePolicy, PolicyStatus, ReservationStatus, RolloverPolicy,
        TenantStatus, Unit, WebhookStatus
    => |it| it.as_str(), |text| text.parse().ok()
);
columns!(
    Text: AllowanceRule, BTreeMap<String, String>, Caps, EventActor, RateLimits, RetryPolicy,
        Schedule, ScopeFilter, Thresholds, Trigger, TtlOverride, Vec<EventCategory>, Vec<EventType>,
        Vec<Permission>, Vec<Slice>, WebhookSecurity
    => |it| serde_json::to_string(it).expect("wire types serialize infallibly"),
    |text| serde_json::from_str(&text).ok()
);

// As plain JSON, figures and scopes would be half of a reservation's row.
columns!(
    Bytes: Vec<Figures>, Parked
    => |it| postcard::to_stdvec(it).expect("integers serialize infallibly"),
    |bytes| postcard::from_bytes(&bytes).ok()
);
columns!(Text: Vec<ScopePath> => |it| abridge(it), |text| expand(&text));

/// A JSON array in which a child of the scope before it is only its own part, from the slash on.
pub(crate) fn abridge(scopes: &[ScopePath]) -> String {
    let mut parts = Vec::with_capacity(scopes.len());
    for (index, scope) in scopes.iter().enumerate() {
        let rest = scopes[..index].last().and_then(|before| scope.strip_prefix(&**before));
        parts.push(rest.filter(|rest| rest.starts_with('/')).unwrap_or(scope));
    }
    serde_json::to_string(&parts).expect("strings serialize infallibly")
}

/// Also reads `@` and a path, as that path's lineage.
fn expand(text: &str) -> Option<Vec<ScopePath>> {
    if let Some(path) = text.strip_prefix('@') {
        return Some(ScopePath::from_stored(path).lineage().map(ScopePath::from_stored).collect());
    }
    let mut scope = String::with_capacity(128);
    let whole = |part: String| {
        if !part.starts_with('/') {
            scope.clear();
        }
        scope.push_str(&part);
        ScopePath::from_stored(&scope)
    };
    Some(serde_json::from_str::<Vec<String>>(text).ok()?.into_iter().map(whole).collect())
}
