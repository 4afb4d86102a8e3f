//! How a worker gets the rows that it reads from those that hold them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use firesteel_types::{CancelToken, Error, Result};
use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;

use super::Network;
use super::exchange::{Importer, export};
use super::exports::Chunk;
use super::open_run::OpenRun;
use super::protocol::{
    BlockRange, Call, Failure, NewWorkers, Request, Transfer, Want, open_answer,
};
use crate::job::block::Block;

/// So many holders are asked ahead of those whose answers are being read. More would fill memory
/// with answers, and fewer would leave the network idle.
const REQUESTS_AHEAD: usize = 16;

/// A worker's way to the others.
pub(super) struct Peers {
    pub own_name: String,
    network: Arc<dyn Network>,
    /// By number.
    names: RwLock<Vec<String>>,
}

impl Peers {
    pub fn new(own_name: &str, network: Arc<dyn Network>) -> Self {
        Self { own_name: own_name.to_owned(), network, names: RwLock::default() }
    }

    pub fn learn(&self, new: NewWorkers) {
        let mut names = self.names.write();
        let known = names.len().saturating_sub(new.first_number);
        names.extend(new.names.into_iter().skip(known));
    }

    fn name(&self, number: usize) -> Result<String> {
        let name = self.names.read().get(number).cloned();
        name.ok_or_else(|| Error::internal("a worker has not been told of another"))
    }
}

/// One round of requests, with one to each holder.
pub(super) struct Fetch<'a> {
    pub open: &'a OpenRun,
    /// As in [`Transfer`].
    pub reader: Option<u64>,
    pub importer: Importer<'a>,
    pub cancel: &'a CancelToken,
}

/// What is asked of one holder.
struct Order {
    holder: String,
    transfer: Transfer,
    /// Of its wants among all.
    positions: Vec<usize>,
}

/// The blocks for the want at each position.
type Received = Vec<(usize, Vec<Block>)>;

impl Fetch<'_> {
    /// The blocks for each of `wants`, which come with the numbers of their holders. Those that are
    /// here already may have more partitions.
    pub fn run(&self, wants: &[(usize, Want)]) -> Result<Vec<Vec<Arc<Block>>>, Failure> {
        let (peers, mut blocks) = (&self.open.peers, vec![Vec::new(); wants.len()]);
        let mut by_holder = BTreeMap::<usize, Vec<usize>>::new();
        for (position, (holder, _)) in wants.iter().enumerate() {
            by_holder.entry(*holder).or_default().push(position);
        }
        let mut orders = Vec::new();
        for (holder, mut positions) in by_holder {
            let holder = peers.name(holder)?;
            let is_of_use_as_it_is = |position: &mut usize| {
                let range = &wants[*position].1.block_range;
                holder == peers.own_name
                    && self.importer.second_level.is_none()
                    && matches!(range, BlockRange::All | BlockRange::Partitions(_))
            };
            for position in positions.extract_if(.., is_of_use_as_it_is) {
                blocks[position] = self.open.blocks(&wants[position].1)?;
            }
            if !positions.is_empty() {
                let wants = positions.iter().map(|position| wants[*position].1.clone()).collect();
                let transfer = Transfer { wants, reader: self.reader };
                orders.push(Order { holder, transfer, positions });
            }
        }
        // Otherwise all workers would begin with the same holder.
        fastrand::shuffle(&mut orders);
        for (position, received) in self.receive_all(&orders)? {
            blocks[position] = received.into_iter().map(Arc::new).collect();
        }
        Ok(blocks)
    }

    fn receive_all(&self, orders: &[Order]) -> Result<Received, Failure> {
        let (ahead, later) = orders.split_at(orders.len().min(REQUESTS_AHEAD));
        let started = ahead.iter().map(|order| Ok((order, self.ask(order, 0)?)));
        let queue = Mutex::new((started.collect::<Result<VecDeque<_>>>()?, later.iter()));
        let receive_next = |_| {
            let (order, call) = {
                let (started, later) = &mut *queue.lock();
                if let Some(order) = later.next() {
                    started.push_back((order, self.ask(order, 0)?));
                }
                started.pop_front().ok_or_else(|| Error::internal("no request is left"))?
            };
            self.cancel.enter(|| self.receive(order, call))
        };
        let runtime = &self.open.run.prepared.runtime;
        let received: Result<Vec<Received>, Failure> = match orders.len() {
            count @ ..=1 => (0..count).map(receive_next).collect(),
            count => runtime.install(|| (0..count).into_par_iter().map(receive_next).collect()),
        };
        Ok(received?.into_iter().flatten().collect())
    }

    /// `None` if the holder is this worker.
    fn ask(&self, order: &Order, chunk: usize) -> Result<Option<Call>> {
        let OpenRun { id, peers, .. } = self.open;
        let start = || {
            let request = Request::Export { run: *id, transfer: order.transfer.clone(), chunk };
            Call::start(&*peers.network, &order.holder, &request)
        };
        (order.holder != peers.own_name).then(start).transpose()
    }

    fn receive(&self, order: &Order, mut next: Option<Call>) -> Result<Received, Failure> {
        let (run, wants) = (&self.open.run, &order.transfer.wants);
        let mut blocks = Vec::from_iter(wants.iter().map(|_| Vec::new()));
        let mut add = |records: &[u8]| self.importer.import(wants, records, &mut blocks);
        if next.is_none() {
            export(run, &self.open.with_blocks(wants)?, false, &mut |records| add(&records))?;
        }
        let mut chunk = 0;
        while let Some(call) = next {
            let answer = call.wait(self.cancel)?;
            let Chunk { records, is_last } = open_answer((*answer).as_ref())?;
            chunk += 1;
            next = if is_last { None } else { self.ask(order, chunk)? };
            add(records)?;
        }
        Ok(order.positions.iter().copied().zip(blocks).collect())
    }
}
