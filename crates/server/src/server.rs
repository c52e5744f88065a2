use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use cyclesd_protocol::ApiError;
use cyclesd_store::Store;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::app::App;
use crate::http::{self, FrontEnd, Plane, Port};
use crate::{Settings, demo};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {addr}: {cause}")]
    Listen { addr: String, cause: std::io::Error },
    #[error(transparent)]
    Engine(#[from] cyclesd_engine::StartError),
}

pub struct Server {
    app: Arc<App>,
    runtime_addr: SocketAddr,
    admin_addr: SocketAddr,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Server {
    pub async fn start(store: Store, settings: Settings) -> Result<Self, StartError> {
        Self::start_with_pages(store, settings, None).await
    }

    /// `pages` answers the admin port's requests outside the API. Each of them carries a
    /// [`crate::Loopback`] as an extension.
    pub async fn start_with_pages(
        store: Store,
        settings: Settings,
        pages: Option<Router>,
    ) -> Result<Self, StartError> {
        let (runtime_listener, runtime_addr) = listen(&settings.runtime_addr).await?;
        let (admin_listener, admin_addr) = listen(&settings.admin_addr).await?;
        let app = Arc::new(App::start(store, settings).await?);
        let (stopping, tasks) = (CancellationToken::new(), TaskTracker::new());
        let front_end = pages.map(|pages| FrontEnd::new(&app, pages, runtime_addr));
        for (listener, port) in [
            (runtime_listener, Port::new(app.clone(), Plane::Runtime)),
            (admin_listener, Port::new(app.clone(), Plane::Admin).with_front_end(front_end)),
        ] {
            tasks.spawn(http::serve(listener, port, stopping.clone()));
        }
        if let Some(interval) = app.settings.sweep_interval {
            let app = app.clone();
            let jobs = async move { app.keep_running_jobs(interval).await };
            tasks.spawn(stopping.clone().run_until_cancelled_owned(jobs));
        }
        tasks.close();
        Ok(Self { app, runtime_addr, admin_addr, stopping, tasks })
    }

    pub fn runtime_addr(&self) -> SocketAddr {
        self.runtime_addr
    }

    pub fn admin_addr(&self) -> SocketAddr {
        self.admin_addr
    }

    /// Runs each background job once. The deliveries that are due have begun when it returns.
    pub async fn sweep(&self) -> Result<(), ApiError> {
        self.app.run_each_job().await
    }

    /// Waits until this server is sending no webhook.
    pub async fn deliveries_settled(&self) {
        self.app.dispatcher.idle().await;
    }

    /// Creates the tenant `demo` with a budget and a key, and returns a request to try them with.
    pub async fn set_up_demo(&self) -> Result<String, ApiError> {
        demo::set_up(&self.app, self.runtime_addr).await
    }

    /// Stops accepting, and answers the requests that have begun.
    pub async fn shutdown(self) {
        self.stopping.cancel();
        self.tasks.wait().await;
        self.app.shutdown().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.cancel();
        self.app.stop();
    }
}

async fn listen(addr: &str) -> Result<(TcpListener, SocketAddr), StartError> {
    let failed = |cause| StartError::Listen { addr: addr.into(), cause };
    let listener = TcpListener::bind(addr).await.map_err(failed)?;
    // Listening again only lengthens the backlog, so that a fleet can reconnect at once.
    socket2::SockRef::from(&listener).listen(4_096).map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    Ok((listener, bound))
}
