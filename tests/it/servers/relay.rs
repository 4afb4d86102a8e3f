//! Stands between a client and a real server, to let that server go away.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::thread;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Closes,
    Hangs,
}

pub const ENDINGS: [Ending; 2] = [Ending::Closes, Ending::Hangs];

/// The address of the server at `port`, until that has sent so many `bytes`.
pub fn relay(port: u16, bytes: i64, ending: Ending) -> String {
    let (server, listener) = (super::local(port), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, left) = (listener.local_addr().unwrap(), Arc::new(AtomicI64::new(bytes)));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, left) = (TcpStream::connect(&server).unwrap(), Arc::clone(&left));
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(size @ 1..) = server.read(&mut buffer) {
                    match (left.fetch_sub(size as i64, Relaxed) > 0, ending) {
                        (true, _) => _ = client.write_all(&buffer[..size]),
                        (false, Ending::Hangs) => return,
                        (false, Ending::Closes) => break,
                    }
                }
                client.shutdown(Shutdown::Both).ok();
            });
        }
    });
    address.to_string()
}
