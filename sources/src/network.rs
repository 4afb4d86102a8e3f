//! What the clients of servers share.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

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

/// Gives each address of each server in turn the time `limit`.
pub fn connect_to_any(servers: &[(String, u16)], limit: Duration) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("the host has no address");
    for (host, port) in servers {
        let addresses = (host.as_str(), *port).to_socket_addrs().map_err(|cause| failure = cause);
        for address in addresses.into_iter().flatten() {
            match TcpStream::connect_timeout(&address, limit) {
                Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
                Err(cause) => failure = cause,
            }
        }
    }
    Err(failure)
}

/// In other words where the system's would mislead.
pub fn explained(cause: io::Error) -> String {
    match cause.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => "it did not answer in time".to_owned(),
        ErrorKind::UnexpectedEof => "it closed the connection".to_owned(),
        _ => cause.to_string(),
    }
}
