//! Connects to PostgreSQL, with the properties of its JDBC driver.

use std::io;
use std::time::Duration;

use firesteel_types::Result;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Driver, Postgres, explained};
use crate::jdbc::connection::Connection;
use crate::jdbc::database::Database;
use crate::tls::{Security, client_config};

const KEEPALIVE: Duration = Duration::from_secs(5);

const SECURITY_MODES: [(&str, Security); 6] = [
    ("disable", Security::Off),
    ("allow", Security::Preferred),
    ("prefer", Security::Preferred),
    ("require", Security::Required),
    ("verify-ca", Security::KnownIssuer),
    ("verify-full", Security::KnownHost),
];

pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

impl<'a> Postgres<'a> {
    pub fn connect(database: &'a Database) -> Result<Self> {
        let options = database.options();
        let usual = match options.flag("ssl")? {
            Some(true) => Security::KnownHost,
            _ => Security::Preferred,
        };
        let security = options.choice("sslmode", &SECURITY_MODES)?.unwrap_or(usual);
        let tls = client_config(security, options.get("sslrootcert"));
        let tls = MakeRustlsConnect::new(tls.map_err(|cause| database.unreachable(cause))?);

        let mut config = Config::new();
        for (host, port) in database.servers(5432)? {
            config.host(host).port(port);
        }
        options.get("user").map(|user| config.user(user));
        options.get("password").map(|password| config.password(password));
        options.get("options").map(|settings| config.options(settings));
        database.name.as_ref().map(|name| config.dbname(name));
        config
            .application_name(options.get("ApplicationName").unwrap_or("firesteel"))
            .connect_timeout(database.connect_limit)
            .keepalives_idle(3 * KEEPALIVE)
            .keepalives_interval(KEEPALIVE)
            .keepalives_retries(3)
            .ssl_mode(match security {
                Security::Off => SslMode::Disable,
                Security::Preferred => SslMode::Prefer,
                _ => SslMode::Require,
            });

        let runtime = runtime().map_err(|cause| database.unreachable(cause))?;
        let connected = runtime.block_on(config.connect(tls.clone()));
        let (client, connection) =
            connected.map_err(|cause| database.unreachable(explained(cause)))?;
        // If it fails, so does the request that is waiting.
        runtime.spawn(connection);
        let mut postgres = Self { database, client, tls, runtime: Driver(runtime) };
        postgres.execute("SET TimeZone = 'UTC'")?;
        if let Some(schemas) = options.get("currentSchema") {
            let set = "SELECT set_config('search_path', $1, false)";
            postgres.wait(postgres.client.execute(set, &[&schemas]))?;
        }
        Ok(postgres)
    }
}
