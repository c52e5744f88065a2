use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::{Edit, members, same_value};
use serde::Serialize;
use serde_json::{Map, Value};

/// Applies an [`Edit`] field by field, to a copy that is thrown away if [`Self::finish`] refuses.
pub struct Patch {
    changed: Vec<&'static str>,
    to_clear: Vec<String>,
    expected: Map<String, Value>,
    before: Value,
}

impl Patch {
    /// `before` is the resource as a read shows it.
    pub fn begin(edit: &Edit<impl Serialize>, before: &impl Serialize) -> Result<Self, ApiError> {
        let mut fields: Vec<_> = edit.fields().collect();
        fields.sort();
        if let Some([name, _]) = fields.array_windows().find(|[one, next]| one == next) {
            return Err(ApiError::invalid(name, "must be set or cleared only once"));
        }
        if let Some(name) = edit.expected.keys().find(|it| fields.binary_search(it).is_err()) {
            let problem = "is no field that this request sets or clears";
            return Err(ApiError::invalid(&format!("expected.{name}"), problem));
        }
        let (to_clear, expected) = (edit.clear.clone(), edit.expected.clone());
        let before = if expected.is_empty() { Value::Null } else { members(before).into() };
        Ok(Self { changed: Vec::new(), to_clear, expected, before })
    }

    /// A field that was not sent stays as it is. `T` is the sent type, or an `Option` of it.
    pub fn set<T: PartialEq>(
        &mut self,
        name: &'static str,
        field: &mut T,
        sent: Option<impl Into<T>>,
    ) -> &mut Self {
        if let Some(value) = sent.map(Into::into).filter(|value| value != field) {
            *field = value;
            self.changed.push(name);
        }
        self
    }

    /// For a field that can be cleared, to `default`.
    pub fn set_or<T: PartialEq>(
        &mut self,
        name: &'static str,
        field: &mut T,
        sent: Option<impl Into<T>>,
        default: T,
    ) -> &mut Self {
        let cleared = self.to_clear.extract_if(.., |it| it == name).next().map(|_| default);
        self.set(name, field, sent.map(Into::into).or(cleared))
    }

    /// For a field that can be cleared, to nothing or to zero.
    pub fn optional<T: PartialEq + Default>(
        &mut self,
        name: &'static str,
        field: &mut T,
        sent: Option<impl Into<T>>,
    ) -> &mut Self {
        self.set_or(name, field, sent, T::default())
    }

    /// Returns the names of the fields that changed. A field that already had its new value is no
    /// conflict, so a retry succeeds.
    pub fn finish(self, after: &impl Serialize) -> Result<Vec<&'static str>, ApiError> {
        if let Some(name) = self.to_clear.first() {
            return Err(ApiError::invalid(name, "cannot be cleared"));
        }
        for (name, expected) in &self.expected {
            let present = &self.before[name];
            let wanted = || members(after).remove(name).unwrap_or_default();
            if !same_value(present, expected) && !same_value(present, &wanted()) {
                return Err(ApiError::conflict(name, present.clone()));
            }
        }
        Ok(self.changed)
    }
}
