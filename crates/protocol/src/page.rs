use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::admin::{
    Allowance, ApiKey, AuditEntry, BudgetLedger, Delivery, Event, Policy, Subscription, Tenant,
};
use crate::{Balance, ReservationDetail};

/// One page of any list.
#[derive(Clone, Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}

/// A response that holds a page.
pub trait List: DeserializeOwned {
    type Item;

    fn into_page(self) -> Page<Self::Item>;
}

/// Defines responses that differ only in what they call their items.
macro_rules! lists {
    ($($name:ident { $(#[$meta:meta])* $field:ident: $item:ty })+) => {$(
        #[skip_serializing_none]
        #[derive(Debug, Serialize, Deserialize, JsonSchema)]
        pub struct $name {
            $(#[$meta])*
            pub $field: Vec<$item>,
            pub has_more: bool,
            pub next_cursor: Option<String>,
        }

        impl<T: Into<$item>> From<Page<T>> for $name {
            fn from(page: Page<T>) -> Self {
                let Page { items, next_cursor } = page.map(T::into);
                Self { $field: items, has_more: next_cursor.is_some(), next_cursor }
            }
        }

        impl List for $name {
            type Item = $item;

            fn into_page(self) -> Page<$item> {
                Page { items: self.$field, next_cursor: self.next_cursor }
            }
        }
    )+};
}

lists! {
    ReservationList { reservations: ReservationDetail }
    BalanceList { balances: Balance }
    TenantList { tenants: Tenant }
    KeyList { keys: ApiKey }
    BudgetList { #[serde(alias = "balances")] ledgers: BudgetLedger }
    LedgerBalanceList { balances: BudgetLedger }
    PolicyList { policies: Policy }
    AllowanceList { allowances: Allowance }
    AuditList { logs: AuditEntry }
    EventList { events: Event }
    WebhookList { subscriptions: Subscription }
    DeliveryList { deliveries: Delivery }
}
