/// Applies the fields of a PATCH, and remembers which of them changed anything.
#[derive(Default)]
pub struct Patch {
    pub changed: Vec<&'static str>,
}

impl Patch {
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
}
