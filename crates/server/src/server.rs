use std::net::SocketAddr;
use std::sync::Arc;

use cyclesd_protocol::ApiError;
use cyclesd_store::Store;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::app::App;
use crate::http::{self, Port};
use crate::{Settings, admin, demo, runtime, sweep};

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {addr}: {cause}")]
pub struct StartError {
    addr: String,
    cause: std::io::Error,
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
        let (runtime_listener, runtime_addr) = listen(&settings.runtime_addr).await?;
        let (admin_listener, admin_addr) = listen(&settings.admin_addr).await?;
        let app = Arc::new(App::new(store, settings));
        let (stopping, tasks) = (CancellationToken::new(), TaskTracker::new());
        for (listener, routes) in
            [(runtime_listener, runtime::routes()), (admin_listener, admin::routes())]
        {
            tasks.spawn(http::serve(listener, Port::new(app.clone(), routes), stopping.clone()));
        }
        if let Some(interval) = app.settings.sweep_interval {
            let sweeps = sweep::keep_sweeping(app.clone(), interval);
            tasks.spawn(stopping.clone().run_until_cancelled_owned(sweeps));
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

    /// Expires every lapsed hold and deletes everything that is past its retention.
    pub async fn sweep(&self) -> Result<(), ApiError> {
        sweep::expire_holds(&self.app).await?;
        sweep::delete_old_rows(&self.app).await
    }

    /// Creates the tenant `demo` with a budget and a key, and returns a request to try them with.
    pub async fn set_up_demo(&self) -> Result<String, ApiError> {
        demo::set_up(&self.app, self.runtime_addr).await
    }

    /// Stops accepting, and answers the requests that have begun.
    pub async fn shutdown(self) {
        self.stopping.cancel();
        self.tasks.wait().await;
        self.app.writer.finish().await;
    }
}

async fn listen(addr: &str) -> Result<(TcpListener, SocketAddr), StartError> {
    let failed = |cause| StartError { addr: addr.into(), cause };
    let listener = TcpListener::bind(addr).await.map_err(failed)?;
    // Listening again only lengthens the backlog, so that a fleet can reconnect at once.
    socket2::SockRef::from(&listener).listen(4_096).map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    Ok((listener, bound))
}
