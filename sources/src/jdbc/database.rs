//! A database as its URL and the options describe it.

use std::fmt;
use std::time::Duration;

use firesteel_functions::{Environment, EvalMode};
use firesteel_types::{Error, Result, Settings};
use percent_encoding::percent_decode_str;

use super::connection::{Connection, Purpose};
use super::dialect::Dialect;
use crate::options::{Options, invalid};
use crate::redact;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// Options that would change the outcome, each with the values that do not.
const MISSING_OPTIONS: [(&str, &str); 9] = [
    ("customSchema", ""),
    ("createTableColumnTypes", ""),
    ("prepareQuery", ""),
    ("keytab", ""),
    ("sslcert", ""),
    ("sslkey", ""),
    ("trustCertificateKeyStoreUrl", ""),
    ("zeroDateTimeBehavior", "exception"),
    ("yearIsDateType", "true"),
];

pub struct Database {
    pub dialect: Dialect,
    /// The hosts with their ports, or the path of a file.
    pub address: String,
    #[cfg_attr(not(any(feature = "mysql", feature = "postgres")), expect(dead_code))]
    pub name: Option<String>,
    /// The options, and then the parameters of the URL, which therefore prevail.
    properties: Vec<(String, String)>,
    /// In the zone that timestamps without one are taken to be in.
    pub environment: Environment,
    pub prefers_ntz: bool,
    pub connect_limit: Duration,
    pub query_limit: Option<Duration>,
}

impl Database {
    pub fn new(given: &[(String, String)], settings: &Settings) -> Result<Self> {
        let url = Options::alone(given).get("url").ok_or_else(|| {
            Error::new("INVALID_OPTIONS", "The format jdbc needs the option url.")
        })?;
        let (dialect, rest) = Dialect::of_url(url.trim())?;
        let (place, parameters) = rest.split_once('?').unwrap_or((rest, ""));
        let parameters = parameters.split('&').map(|it| it.split_once('=').unwrap_or((it, "true")));
        let mut properties = given.to_vec();
        properties.extend(parameters.map(|(key, value)| (key.to_owned(), decoded(value))));

        let (address, name) = match (dialect, place.strip_prefix("//")) {
            (Dialect::Sqlite, _) => (place, ""),
            (_, None) => ("", place),
            (_, Some(place)) => {
                let (account, place) = place.rsplit_once('@').unwrap_or(("", place));
                let account = ["user", "password"].into_iter().zip(account.splitn(2, ':'));
                let account = account.filter(|(_, value)| !value.is_empty());
                properties.extend(account.map(|(key, value)| (key.to_owned(), decoded(value))));
                place.split_once('/').unwrap_or((place, ""))
            }
        };
        // The address is shown in messages, and other drivers' URLs have passwords in it.
        if dialect != Dialect::Sqlite && [address, name].iter().any(|it| it.contains([';', '='])) {
            return Err(bad_url("parameters follow a ? and have & between them"));
        }
        let options = Options::alone(&properties);
        options.require_defaults(&MISSING_OPTIONS)?;
        let limit = |name, unit: fn(u64) -> Duration| {
            Ok::<_, Error>(count(&options, name)?.filter(|it| *it > 0).map(unit))
        };
        let connect_unit =
            if dialect == Dialect::MySql { Duration::from_millis } else { Duration::from_secs };
        Ok(Self {
            dialect,
            address: if address.is_empty() && dialect != Dialect::Sqlite {
                "localhost"
            } else {
                address
            }
            .to_owned(),
            name: (!name.is_empty()).then(|| decoded(name)),
            environment: Environment { mode: EvalMode::Ansi, ..Environment::new(settings)? },
            prefers_ntz: options.flag("preferTimestampNTZ")?.unwrap_or(false),
            connect_limit: limit("connectTimeout", connect_unit)?.unwrap_or(CONNECT_LIMIT),
            query_limit: limit("queryTimeout", Duration::from_secs)?,
            properties,
        })
    }

    pub fn options(&self) -> Options<'_> {
        Options::alone(&self.properties)
    }

    #[cfg(any(feature = "mysql", feature = "postgres"))]
    pub fn servers(&self, default_port: u16) -> Result<Vec<(String, u16)>> {
        let servers = self.address.split(',');
        let servers = servers.map(|it| crate::network::host_and_port(it, default_port));
        servers.collect::<Option<_>>().ok_or_else(|| bad_url("a server is host or host:port"))
    }

    #[allow(unused_variables, reason = "only SQLite minds the purpose")]
    pub fn connect(&self, purpose: Purpose) -> Result<Box<dyn Connection + '_>> {
        match self.dialect {
            #[cfg(feature = "mysql")]
            Dialect::MySql => Ok(Box::new(super::mysql::MySql::connect(self)?)),
            #[cfg(feature = "postgres")]
            Dialect::Postgres => Ok(Box::new(super::postgres::Postgres::connect(self)?)),
            #[cfg(feature = "sqlite")]
            Dialect::Sqlite => Ok(Box::new(super::sqlite::Sqlite::open(self, purpose)?)),
            #[allow(unreachable_patterns, reason = "a build may have all drivers")]
            other => Err(crate::missing_feature(&self.to_string(), other.feature())),
        }
    }

    pub fn unreachable(&self, cause: impl fmt::Display) -> Error {
        self.error("FAILED_JDBC.CONNECTION", format!("Cannot connect to {self}: {cause}"))
    }

    pub fn failure(&self, cause: impl fmt::Display) -> Error {
        self.error("FAILED_JDBC.UNCLASSIFIED", format!("The request to {self} failed: {cause}"))
    }

    fn error(&self, class: &'static str, message: String) -> Error {
        let message = redact::without(self.options().get("password"), &message);
        Error::new(class, format!("{}.", message.trim_end_matches('.')))
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.dialect.name(), self.address)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub fn count(options: &Options, name: &str) -> Result<Option<u64>> {
    let parse = |text: &str| match text.trim().parse::<u32>() {
        Ok(number) => Ok(number.into()),
        Err(_) => Err(invalid(name, text, "a whole number that is not negative")),
    };
    options.get(name).map(parse).transpose()
}

/// The URL itself stays out of the message, since it may have a password.
pub fn bad_url(rule: &str) -> Error {
    Error::new("INVALID_OPTIONS", format!("The option url is malformed: {rule}."))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
