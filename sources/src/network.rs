//! What the clients of servers share.

/// Reads `host`, `host:port` or `[::1]:port`.
pub fn host_and_port(address: &str, default_port: u16) -> Option<(String, u16)> {
    let (host, port) = match address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (address, default_port),
    };
    let is_allowed = |c: char| c.is_alphanumeric() || ".-_:%".contains(c);
    let host = host.trim_start_matches('[').trim_end_matches(']');
    (!host.is_empty() && host.chars().all(is_allowed)).then(|| (host.to_owned(), port))
}

/// In other words where the system's would mislead.
#[cfg(any(feature = "hive", feature = "mysql"))]
pub fn explained(cause: std::io::Error) -> String {
    use std::io::ErrorKind;
    match cause.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => "it did not answer in time".to_owned(),
        ErrorKind::UnexpectedEof => "it closed the connection".to_owned(),
        _ => cause.to_string(),
    }
}
