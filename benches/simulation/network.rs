//! A cluster that has many stand-ins, or for a while one real worker.

use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use firesteel::Result;
use firesteel::cluster::{Answer, Network, Reply, Worker, WorkerInfo, start_worker};
use firesteel_runtime::cluster::simulation::{JobCosts, Load, StandIns};
use parking_lot::Mutex;

use crate::model::Machine;

/// The driver looks at its workers once a second.
const TIME_TO_BE_NOTICED: Duration = Duration::from_millis(1100);
/// A stand-in takes this long, so that the driver has a task running on each.
const TASK_TIME: Duration = Duration::from_millis(40);
const REAL_WORKER: &str = "real";

pub struct SimulatedCluster {
    count: usize,
    machine: Machine,
    growth: f64,
    real: (Worker, WorkerInfo),
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Present while the real worker is the only one.
    costs: Option<JobCosts>,
    stand_ins: Option<StandIns>,
    /// Is part of the stand-ins' names, since the name of a worker that has left is not used again.
    generation: usize,
}

impl SimulatedCluster {
    pub fn new(count: usize, machine: Machine, growth: f64) -> Result<Self> {
        let real = start_worker(REAL_WORKER, 1, None, Arc::new(NoPeers), None)?;
        Ok(Self { count, machine, growth, real, state: Mutex::default() })
    }

    pub fn begin_measuring(&self) {
        self.state.lock().costs = Some(JobCosts::for_growth(self.growth));
        sleep(TIME_TO_BE_NOTICED);
    }

    /// Of all that has run since the last call.
    pub fn take_costs(&self) -> JobCosts {
        self.state.lock().costs.replace(JobCosts::for_growth(self.growth)).unwrap_or_default()
    }

    pub fn end_measuring(&self) {
        let generation = self.state.lock().generation + 1;
        *self.state.lock() = State { generation, ..State::default() };
        sleep(TIME_TO_BE_NOTICED);
    }

    /// For the next query.
    pub fn stand_in_with(&self, costs: Arc<JobCosts>) {
        self.state.lock().stand_ins = Some(StandIns::new(costs, self.count));
    }

    pub fn take_loads(&self) -> Vec<Load> {
        self.state.lock().stand_ins.take().map(|it| it.loads).unwrap_or_default()
    }
}

impl Network for SimulatedCluster {
    fn workers(&self) -> Result<Vec<WorkerInfo>> {
        let state = self.state.lock();
        let stand_in = |number| WorkerInfo {
            name: format!("10.0.0.0-{:06}{number:06}", state.generation),
            threads: self.machine.threads,
            memory_limit: (self.machine.memory * f64::from(1 << 30)) as u64,
        };
        Ok(match state.costs {
            Some(_) => vec![self.real.1.clone()],
            None => (0..self.count).map(stand_in).collect(),
        })
    }

    fn send(&self, _: &str, message: &[u8]) -> Box<dyn Reply> {
        let (answer, delay) = match &mut *self.state.lock() {
            State { costs: Some(costs), .. } => {
                (costs.measure(&self.real.0, message), Duration::ZERO)
            }
            State { stand_ins: Some(all), .. } => (all.handle(message), TASK_TIME),
            _ => (vec![], Duration::ZERO),
        };
        Box::new(Delayed { answer, delay })
    }

    fn dismiss(&self, _: &str) {}
}

struct Delayed {
    answer: Vec<u8>,
    delay: Duration,
}

impl Reply for Delayed {
    fn wait(&mut self, _: Duration) -> Result<Option<Answer>, String> {
        sleep(self.delay);
        Ok(Some(Box::new(std::mem::take(&mut self.answer))))
    }
}

struct NoPeers;

impl Network for NoPeers {
    fn workers(&self) -> Result<Vec<WorkerInfo>> {
        unreachable!("only the driver asks")
    }

    fn send(&self, _: &str, _: &[u8]) -> Box<dyn Reply> {
        unreachable!("the real worker holds all blocks")
    }

    fn dismiss(&self, _: &str) {}
}
