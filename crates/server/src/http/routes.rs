//! A port's table of routes, which both serves them and describes them.

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, on};

use super::openapi::{Described, Document, Operation};

/// An extractor that decides who may call. Every handler begins with one.
pub(crate) trait Caller {
    /// The security schemes, any one of which admits a request. None means that anyone may call.
    const SCHEMES: &[&str];
}

/// Implemented by the functions that can be routes. `T` is the arguments as axum names them.
pub(crate) trait Endpoint<T> {
    fn describe(operation: &mut Operation<'_>);
}

macro_rules! endpoint {
    ($($argument:ident),*) => {
        impl<F, Fut, M, C: Caller, $($argument: Described),*> Endpoint<(M, C, $($argument,)*)> for F
        where
            F: FnOnce(C, $($argument),*) -> Fut,
            Fut: Future<Output: Described>,
        {
            fn describe(operation: &mut Operation<'_>) {
                operation.secured_by(C::SCHEMES);
                $($argument::describe(operation);)*
                Fut::Output::describe(operation);
            }
        }
    };
}

endpoint!();
endpoint!(A1);
endpoint!(A1, A2);
endpoint!(A1, A2, A3);
endpoint!(A1, A2, A3, A4);

pub(super) struct Route {
    pub method: Method,
    pub path: &'static str,
    pub id: &'static str,
    pub describe: fn(&mut Operation<'_>),
}

#[derive(Default)]
pub(crate) struct Routes {
    pub(super) router: Router,
    pub(super) table: Vec<Route>,
}

impl Routes {
    /// `id` is the OpenAPI `operationId`.
    pub fn add<H, T: 'static>(
        mut self,
        method: Method,
        path: &'static str,
        id: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, ()> + Endpoint<T>,
    {
        let filter = MethodFilter::try_from(method.clone()).expect("a standard method");
        self.router = self.router.route(path, on(filter, handler));
        self.table.push(Route { method, path, id, describe: H::describe });
        self
    }

    pub(super) fn document(&self, title: &str) -> Document {
        Document::of(title, &self.table)
    }
}
