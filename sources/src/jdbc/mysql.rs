//! MySQL and MariaDB.

use std::path::PathBuf;

use firesteel_functions::cast::to_text;
use firesteel_types::{Batch, DataType, Datum, Result};
use mysql::consts::{ColumnFlags, ColumnType};
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, OptsBuilder, SslOpts, Value};

use super::connection::{
    Comparison, Connection, Interrupt, RemoteColumn, Target, decimal_type, wall_clock_type,
};
use super::database::{Database, count};
use super::dialect::Dialect;
use super::rows::Rows;
use crate::tls::{self, Security};

const NO_SUCH_TABLE: u16 = 1146;
const BINARY_CHARACTER_SET: u16 = 63;
const MAX_PARAMETERS: usize = 65_535;
/// Well below the smallest `max_allowed_packet` in use.
const STATEMENT_BYTES: usize = 1 << 20;

/// Values that do not fit must be errors, and a reader that is slow must not be cut off.
const SESSION: [&str; 2] = [
    "SET NAMES utf8mb4",
    "SET time_zone = '+00:00', net_write_timeout = 31536000, \
     sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
];

const SECURITY_MODES: [(&str, Security); 9] = [
    ("DISABLED", Security::Off),
    ("PREFERRED", Security::Preferred),
    ("REQUIRED", Security::Required),
    ("VERIFY_CA", Security::KnownIssuer),
    ("VERIFY_IDENTITY", Security::KnownHost),
    ("disable", Security::Off),
    ("trust", Security::Required),
    ("verify-ca", Security::KnownIssuer),
    ("verify-full", Security::KnownHost),
];

pub struct MySql<'a> {
    database: &'a Database,
    server: OptsBuilder,
    connection: Conn,
    /// Whether a `TINYINT(1)` is a boolean.
    tiny_is_bit: bool,
}

impl<'a> MySql<'a> {
    pub fn connect(database: &'a Database) -> Result<Self> {
        let options = database.options();
        let tiny_is_bit = options.flag("tinyInt1isBit")?.unwrap_or(true);
        let root = options.get("serverSslCert").map(PathBuf::from);
        let security = match (options.choice("sslMode", &SECURITY_MODES)?, options.flag("useSSL")?)
        {
            (Some(mode), _) => mode,
            (None, Some(false)) => Security::Off,
            _ if root.is_some() => Security::KnownHost,
            _ if options.flag("verifyServerCertificate")? == Some(true) => Security::KnownIssuer,
            (None, None) if options.flag("requireSSL")? != Some(true) => Security::Preferred,
            _ => Security::Required,
        };
        tls::install_provider();
        let encryption = SslOpts::default()
            .with_root_cert_path(root)
            .with_danger_accept_invalid_certs(security < Security::KnownIssuer)
            .with_danger_skip_domain_validation(security < Security::KnownHost);
        let account = OptsBuilder::new()
            .user(options.get("user"))
            .pass(options.get("password"))
            .db_name(database.name.as_ref())
            .prefer_socket(false)
            .tcp_connect_timeout(Some(database.connect_limit))
            .tcp_keepalive_time_ms(Some(15_000))
            .init(SESSION.to_vec());
        let mut failure = String::new();
        for (host, port) in database.servers(3306)? {
            let plain = account.clone().ip_or_hostname(Some(host)).tcp_port(port);
            let encrypted =
                plain.clone().ssl_opts((security > Security::Off).then(|| encryption.clone()));
            let (server, outcome) = match Conn::new(encrypted.clone()) {
                Err(mysql::Error::DriverError(DriverError::TlsNotSupported))
                    if security == Security::Preferred =>
                {
                    (plain.clone(), Conn::new(plain))
                }
                outcome => (encrypted, outcome),
            };
            match outcome {
                Ok(connection) => return Ok(Self { database, server, connection, tiny_is_bit }),
                Err(cause) => failure = explained(cause),
            }
        }
        Err(database.unreachable(failure))
    }

    fn column(&self, column: &mysql::Column) -> RemoteColumn {
        use ColumnType::*;
        let (name, length, scale) = (column.name_str(), column.column_length(), column.decimals());
        let quoted = Dialect::MySql.quoted(&name);
        let is_signed = !column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
        let is_binary = column.character_set() == BINARY_CHARACTER_SET;
        let of = |data_type, selected, how| RemoteColumn::new(&name, data_type, selected, how);
        let (exact, loose) = (Some(Comparison::Exact), Some(Comparison::Loose));
        let plain = |data_type| of(data_type, quoted.clone(), exact);
        let wall_clock = |selected| RemoteColumn {
            is_wall_clock: true,
            ..of(wall_clock_type(self.database.prefers_ntz), selected, loose)
        };
        match (column.column_type(), is_signed) {
            (MYSQL_TYPE_BIT, _) | (MYSQL_TYPE_TINY, true)
                if length == 1 && (self.tiny_is_bit || column.column_type() == MYSQL_TYPE_BIT) =>
            {
                of(DataType::Boolean, format!("({quoted} <> 0)"), exact)
            }
            (MYSQL_TYPE_TINY, true) => plain(DataType::Byte),
            (MYSQL_TYPE_TINY, false) | (MYSQL_TYPE_SHORT, true) => plain(DataType::Short),
            (MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24, _) | (MYSQL_TYPE_LONG, true) => {
                plain(DataType::Int)
            }
            (MYSQL_TYPE_LONG, false) | (MYSQL_TYPE_LONGLONG, true) => plain(DataType::Long),
            (MYSQL_TYPE_LONGLONG, false) => plain(DataType::decimal(20, 0)),
            // The text of a FLOAT itself has only six digits.
            (MYSQL_TYPE_FLOAT, true) => of(DataType::Float, format!("({quoted} + 0e0)"), loose),
            (MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE, _) => {
                of(DataType::Double, format!("({quoted} + 0e0)"), loose)
            }
            (MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL, _) => {
                // The length counts the sign and the point.
                let precision = length as i32 - i32::from(is_signed) - i32::from(scale > 0);
                let data_type = decimal_type(Some((precision, scale.into())));
                let is_rounded =
                    !matches!(data_type, DataType::Decimal { scale: kept, .. } if kept == scale);
                of(data_type, quoted.clone(), exact.filter(|_| !is_rounded))
            }
            (MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE, _) => of(DataType::Date, quoted.clone(), loose),
            (MYSQL_TYPE_YEAR, _) => of(DataType::Date, format!("CONCAT({quoted}, '-01-01')"), None),
            (MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIMESTAMP2, _) => {
                of(DataType::Timestamp, quoted.clone(), loose)
            }
            (MYSQL_TYPE_DATETIME | MYSQL_TYPE_DATETIME2, _) => wall_clock(quoted.clone()),
            (MYSQL_TYPE_TIME | MYSQL_TYPE_TIME2, _) => {
                wall_clock(format!("TIMESTAMP(DATE '1970-01-01', {quoted})"))
            }
            (MYSQL_TYPE_JSON | MYSQL_TYPE_NULL, _) => of(DataType::String, quoted.clone(), None),
            (MYSQL_TYPE_BIT | MYSQL_TYPE_GEOMETRY, _) => of(DataType::Binary, quoted.clone(), None),
            _ if is_binary => plain(DataType::Binary),
            (kind, _) => {
                let is_choice =
                    column.flags().intersects(ColumnFlags::ENUM_FLAG | ColumnFlags::SET_FLAG);
                // The length is in bytes, four for each character.
                let padded_to = (kind == MYSQL_TYPE_STRING && !is_choice).then_some(length / 4);
                RemoteColumn { padded_to, ..plain(DataType::String) }
            }
        }
    }

    fn bound(&self, value: Datum, data_type: &DataType, to: &RemoteColumn) -> Value {
        let text = |data_type| to_text(value, data_type, &self.database.environment).into();
        match (value, data_type) {
            (Datum::Null, _) => Value::NULL,
            (Datum::Bytes(bytes), _) => bytes.into(),
            (Datum::Float(real), _) if real.is_finite() => real.into(),
            (_, DataType::Timestamp) if to.field.data_type == *data_type && !to.is_wall_clock => {
                text(&DataType::TimestampNtz)
            }
            _ if data_type.is_integral() || *data_type == DataType::Boolean => {
                value.as_i64().into()
            }
            _ => text(data_type),
        }
    }
}

/// Without the names of the driver's own types.
fn explained(cause: mysql::Error) -> String {
    match cause {
        mysql::Error::MySqlError(cause) => cause.message,
        mysql::Error::IoError(cause) => crate::network::explained(cause),
        mysql::Error::DriverError(cause) => cause.to_string(),
        mysql::Error::CodecError(cause) => cause.to_string(),
        cause => cause.to_string(),
    }
}

fn check<T>(database: &Database, outcome: mysql::Result<T>) -> Result<T> {
    outcome.map_err(|cause| database.failure(explained(cause)))
}

impl Connection for MySql<'_> {
    fn interrupt(&self) -> Interrupt {
        let (server, id) = (self.server.clone(), self.connection.connection_id());
        Box::new(move || {
            Conn::new(server).and_then(|mut it| it.query_drop(format!("KILL QUERY {id}"))).ok();
        })
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        check(self.database, self.connection.query_drop(sql))
    }

    fn has_table(&mut self, table: &str) -> Result<bool> {
        match self.connection.query_drop(format!("SELECT 1 FROM {table} LIMIT 0")) {
            Err(mysql::Error::MySqlError(cause)) if cause.code == NO_SUCH_TABLE => Ok(false),
            outcome => check(self.database, outcome).map(|()| true),
        }
    }

    fn columns(&mut self, relation: &str) -> Result<Vec<RemoteColumn>> {
        let statement = self.connection.prep(format!("SELECT * FROM {relation}"));
        Ok(check(self.database, statement)?.columns().iter().map(|it| self.column(it)).collect())
    }

    fn read(&mut self, query: &str, rows: &mut Rows) -> Result<()> {
        for row in check(self.database, self.connection.query_iter(query))? {
            let row = check(self.database, row)?;
            for at in 0..rows.columns.len() {
                match row.as_ref(at) {
                    Some(Value::Bytes(text)) => rows.push_text(at, text)?,
                    _ => rows.push(at, Datum::Null),
                }
            }
            rows.end_row()?;
        }
        Ok(())
    }

    fn insert(
        &mut self,
        target: &Target,
        batches: &mut dyn Iterator<Item = Result<Batch>>,
    ) -> Result<()> {
        let width = target.columns.len().max(1);
        let max_rows = count(&self.database.options(), "batchsize")?.unwrap_or(1000) as usize;
        let max_values = max_rows.min(MAX_PARAMETERS / width).max(1) * width;
        let places = format!("({})", vec!["?"; width].join(", "));
        for batch in batches {
            let (batch, mut values, mut bytes) = (batch?, Vec::new(), 0);
            for row in 0..batch.rows {
                for (column, (data_type, to)) in batch.columns.iter().zip(&target.columns) {
                    bytes += column.get(row).as_bytes().len();
                    values.push(self.bound(column.get(row), data_type, to));
                }
                if values.len() == max_values || bytes > STATEMENT_BYTES || row + 1 == batch.rows {
                    let places = vec![&*places; values.len() / width].join(", ");
                    let sql = format!("INSERT INTO {} VALUES {places}", target.clause);
                    check(
                        self.database,
                        self.connection.exec_drop(sql, std::mem::take(&mut values)),
                    )?;
                    bytes = 0;
                }
            }
        }
        Ok(())
    }
}
