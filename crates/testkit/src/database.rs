//! A PostgreSQL database that lives as long as one test.

use std::{env, thread};

use reqwest::Url;
use tokio_postgres::{Client, Error, NoTls};
use uuid::Uuid;

/// Dropping it drops the database, whoever is still connected.
#[derive(Debug)]
pub struct ScratchDatabase {
    cluster_url: String,
    name: String,
    url: String,
}

impl ScratchDatabase {
    /// `None` unless `CYCLESD_TEST_DATABASE_URL` names a cluster.
    ///
    /// The database sorts text as American English does, not by bytes as SQLite does, so a query
    /// that leaves the order to the default collation gives itself away.
    pub async fn create() -> Option<Self> {
        let cluster_url =
            env::var("CYCLESD_TEST_DATABASE_URL").ok().filter(|url| !url.is_empty())?;
        let name = format!("cyclesd_test_{}", Uuid::new_v4().simple());
        let mut url = Url::parse(&cluster_url).expect("CYCLESD_TEST_DATABASE_URL is a URL");
        url.set_path(&name);

        let create = format!(
            "CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8' \
             LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
        );
        execute(&cluster_url, &create).await.expect("a scratch database");
        Some(Self { cluster_url, name, url: url.into() })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A connection of the test's own, to hold locks or look at tables.
    pub async fn connect(&self) -> Client {
        connect(&self.url).await.expect("a connection to the scratch database")
    }
}

impl Drop for ScratchDatabase {
    fn drop(&mut self) {
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let url = self.cluster_url.clone();
        // A runtime cannot be started on a thread that already runs the test's.
        let dropped = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.expect("a runtime").block_on(execute(&url, &statement))
        });
        if let Ok(Err(error)) = dropped.join() {
            eprintln!("could not drop the database {}: {error:?}", self.name);
        }
    }
}

async fn connect(url: &str) -> Result<Client, Error> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn execute(url: &str, statement: &str) -> Result<(), Error> {
    connect(url).await?.batch_execute(statement).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_scratch_database_sorts_by_language_and_is_dropped_while_in_use() {
        let database = ScratchDatabase::create().await.expect("CYCLESD_TEST_DATABASE_URL");
        let (client, url) = (database.connect().await, database.url().to_owned());
        assert!(client.query_one("SELECT 'a' < 'B'", &[]).await.unwrap().get::<_, bool>(0));

        drop(database);
        assert!(connect(&url).await.is_err());
    }
}
