//! A cluster within the test's process, whose workers can be killed at a chosen message, or be slow.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use firesteel::cluster::{Answer, Network, Reply, Worker, WorkerInfo, start_worker};

use crate::extensions::OnEachWorker;

pub struct Machines {
    this: Weak<Self>,
    memory_limit: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    alive: BTreeMap<String, (Arc<Worker>, WorkerInfo)>,
    started: usize,
    traffic: Traffic,
    /// The worker to kill, and after how many more messages.
    doom: Option<(String, usize)>,
    slow_worker: Option<String>,
    /// The driver's calls to the others hold a clone each.
    open_calls: Arc<()>,
}

/// A slow worker answers once the driver has waited for nothing else so many times.
const LONELY_WAITS: u32 = 4;

#[derive(Clone, Default)]
pub struct Traffic {
    /// By worker, the answers that the driver has got, but for those to its farewells.
    pub answers: BTreeMap<String, u64>,
    pub bytes_to_driver: usize,
    pub messages_between_workers: usize,
    pub bytes_between_workers: usize,
}

impl Machines {
    pub fn start(count: usize, memory_limit: u64) -> Arc<Self> {
        let machines = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            memory_limit,
            state: Mutex::default(),
        });
        (0..count).for_each(|_| drop(machines.add()));
        machines
    }

    /// Their names are `w0`, `w1` and so on.
    pub fn add(&self) -> String {
        let mut state = self.state.lock().unwrap();
        let (name, peers) = (format!("w{}", state.started), Arc::new(Peers(self.this.clone())));
        let (memory, extensions) = (Some(self.memory_limit), Arc::new(OnEachWorker));
        let (worker, info) = start_worker(&name, 2, memory, peers, Some(extensions)).unwrap();
        state.started += 1;
        state.alive.insert(name.clone(), (Arc::new(worker), info));
        name
    }

    pub fn kill(&self, worker: &str) {
        self.state.lock().unwrap().alive.remove(worker);
    }

    pub fn kill_after(&self, worker: &str, messages: usize) {
        self.state.lock().unwrap().doom = Some((worker.to_owned(), messages));
    }

    /// It does its work, but any other attempt that the driver has started answers first.
    pub fn slow_down(&self, worker: &str) {
        self.state.lock().unwrap().slow_worker = Some(worker.to_owned());
    }

    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.state.lock().unwrap().traffic)
    }

    pub fn memory_used(&self) -> u64 {
        self.state.lock().unwrap().alive.values().map(|(worker, _)| worker.memory_used()).sum()
    }

    fn deliver(&self, name: &str, message: &[u8], is_from_driver: bool) -> Box<dyn Reply> {
        let (sender, receiver) = channel();
        let mut state = self.state.lock().unwrap();
        match state.doom.take() {
            Some((doomed, 0)) => drop(state.alive.remove(&doomed)),
            doom => state.doom = doom.map(|(doomed, left)| (doomed, left - 1)),
        }
        if let Some((worker, _)) = state.alive.get(name).cloned() {
            let (machines, name, message) = (self.this.clone(), name.to_owned(), message.to_vec());
            std::thread::spawn(move || {
                let (answer, machines) = (worker.handle(&message), machines.upgrade()?);
                let State { alive, traffic, .. } = &mut *machines.state.lock().unwrap();
                alive.get(&name)?;
                if is_from_driver {
                    *traffic.answers.entry(name).or_default() += u64::from(!answer.is_empty());
                    traffic.bytes_to_driver += answer.len();
                } else {
                    traffic.messages_between_workers += 1;
                    traffic.bytes_between_workers += answer.len();
                }
                sender.send(answer).ok()
            });
        }
        let turn = match is_from_driver {
            false => Turn::Now { _open_call: None },
            true if state.slow_worker.as_deref() == Some(name) => {
                Turn::Last { others: Arc::downgrade(&state.open_calls), lonely_waits: 0 }
            }
            true => Turn::Now { _open_call: Some(Arc::clone(&state.open_calls)) },
        };
        Box::new(Awaited(receiver, turn))
    }
}

impl Network for Machines {
    fn workers(&self) -> firesteel::Result<Vec<WorkerInfo>> {
        Ok(self.state.lock().unwrap().alive.values().map(|(_, info)| info.clone()).collect())
    }

    fn send(&self, worker: &str, message: &[u8]) -> Box<dyn Reply> {
        self.deliver(worker, message, true)
    }

    fn dismiss(&self, worker: &str) {
        self.kill(worker);
    }
}

/// A worker's way to the others.
struct Peers(Weak<Machines>);

impl Network for Peers {
    fn workers(&self) -> firesteel::Result<Vec<WorkerInfo>> {
        unreachable!("only the driver asks")
    }

    fn send(&self, worker: &str, message: &[u8]) -> Box<dyn Reply> {
        match self.0.upgrade() {
            Some(machines) => machines.deliver(worker, message, false),
            None => Box::new(Awaited(channel().1, Turn::Now { _open_call: None })),
        }
    }

    fn dismiss(&self, _: &str) {
        unreachable!("only the driver does")
    }
}

struct Awaited(Receiver<Vec<u8>>, Turn);

enum Turn {
    Now { _open_call: Option<Arc<()>> },
    Last { others: Weak<()>, lonely_waits: u32 },
}

impl Reply for Awaited {
    fn wait(&mut self, patience: Duration) -> Result<Option<Answer>, String> {
        if let Turn::Last { others, lonely_waits: lonely_waits @ ..LONELY_WAITS } = &mut self.1 {
            *lonely_waits = if others.strong_count() > 1 { 0 } else { *lonely_waits + 1 };
            std::thread::sleep(patience);
            return Ok(None);
        }
        match self.0.recv_timeout(patience) {
            Ok(answer) => Ok(Some(Box::new(answer))),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err("it was killed".into()),
        }
    }
}
