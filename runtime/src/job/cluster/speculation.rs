//! Runs one share on a worker, and on a second one too if the first is slow.
//!
//! The scheduler sees one task with one block: that of the attempt which has answered first. The
//! other is stopped, and nothing ever reads its output. So a write's receipts count once.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use firesteel_plan::stages::Delivery;
use firesteel_types::settings::{
    SPECULATION, SPECULATION_LEAST_TIME, SPECULATION_MULTIPLIER, SPECULATION_QUANTILE,
};
use firesteel_types::{CancelToken, Error, Result, Settings};
use parking_lot::Mutex;

use super::driver::ClusterRun;
use super::engagements::{Engagement, Place};
use super::protocol::{Assignment, CANCEL_POLL, Call, Failure, Report, Request, open_answer};
use crate::PreparedJob;
use crate::lineage::Helpers;

/// While two attempts run, each is waited for this long in turn.
const POLL_OF_TWO: Duration = Duration::from_millis(5);
/// Each look for an answer costs the network's Python some time, so with more threads each looks
/// less often.
const POLL_FOR_EACH_THREAD: Duration = Duration::from_micros(250);
/// A writer that is stopped gets this long to remove its files, before the commit may begin.
const TIME_TO_TIDY_UP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct SpeculationPolicy {
    /// `None` leaves it to each stage's operators.
    is_wanted: Option<bool>,
    multiplier: f64,
    quantile: f64,
    least_time: Duration,
}

impl SpeculationPolicy {
    pub fn new(settings: &Settings) -> Self {
        let mut time = settings.get(SPECULATION_LEAST_TIME);
        if time.ends_with(|last: char| last.is_ascii_digit()) {
            time.push_str("ms");
        }
        // The table has checked it, so only days or an immense number fail here.
        let least_time = Settings::parse_time_limit(SPECULATION_LEAST_TIME.key(), &time);
        Self {
            is_wanted: settings.get(SPECULATION),
            multiplier: settings.get(SPECULATION_MULTIPLIER),
            quantile: settings.get(SPECULATION_QUANTILE),
            least_time: least_time.map_or(Duration::MAX, Option::unwrap_or_default),
        }
    }

    fn applies_to(&self, prepared: &PreparedJob, stage: usize) -> bool {
        let is_safe = |delivery: &Delivery| match delivery {
            Delivery::Operator(call) => {
                let operator = prepared.resources.operator(call.operator);
                operator.is_ok_and(|operator| operator.allows_concurrent_attempts())
            }
            _ => true,
        };
        let mut targets = prepared.pipelines(stage).map(|(it, _)| prepared.delivery(it.target));
        self.is_wanted.unwrap_or_else(|| targets.all(is_safe))
    }
}

/// How long the shares of one stage have taken.
#[derive(Default)]
pub(super) struct Pace {
    started: usize,
    /// Of those that have ended, each list in order.
    seconds: Vec<f64>,
    seconds_of_a_row: Vec<f64>,
}

impl Pace {
    fn add(&mut self, taken: Duration, rows: u64) {
        let insert = |sorted: &mut Vec<f64>, new: f64| {
            sorted.insert(sorted.partition_point(|known| *known < new), new);
        };
        insert(&mut self.seconds, taken.as_secs_f64());
        insert(&mut self.seconds_of_a_row, taken.as_secs_f64() / rows.max(1) as f64);
    }

    /// A share with more `rows` than the others gets more time, and one with fewer gets no less.
    fn is_slow(&self, policy: &SpeculationPolicy, taken: Duration, rows: u64) -> bool {
        let (ended, needed) = (self.seconds.len(), policy.quantile * self.started as f64);
        if ended < (needed as usize).max(1) || taken < policy.least_time {
            return false;
        }
        let usual = self.seconds[ended / 2].max(self.seconds_of_a_row[ended / 2] * rows as f64);
        taken.as_secs_f64() > policy.multiplier * usual
    }
}

/// One attempt at a share, on one worker.
pub(super) struct Contender {
    pub engagement: Engagement,
    pub block: u64,
    pub started: Instant,
    call: Call,
    /// How many names of workers it has once it has answered.
    known_names: usize,
}

pub(super) struct Race<'a> {
    pub run: &'a ClusterRun,
    /// Lacks what depends on the worker.
    pub assignment: Assignment,
    pub pace: &'a Mutex<Pace>,
    /// About those of the share.
    pub rows: u64,
}

impl Race<'_> {
    /// The first attempt that succeeds. `on_start` hears of the first that starts.
    pub fn run(
        &self,
        place: &Place,
        on_start: impl FnOnce(&Contender),
    ) -> Result<(Contender, Report)> {
        let first = self.start(self.run.engagements.engage(&self.run.cluster, place)?)?;
        on_start(&first);
        self.pace.lock().started += 1;
        let mut running = vec![first];
        let outcome = self.await_winner(&mut running, !matches!(place, Place::Only(_)));
        if outcome.is_err() {
            self.pace.lock().started -= 1;
        }
        for loser in running {
            let winner = outcome.as_ref().ok().map(|(winner, _)| winner);
            if winner.is_some_and(|winner| winner.started > loser.started) {
                self.run.cluster.rest(&loser.engagement.member, loser.started.elapsed());
            }
            self.stop(loser, winner.is_some());
        }
        outcome
    }

    /// Leaves those in `running` that have not answered.
    fn await_winner(
        &self,
        running: &mut Vec<Contender>,
        can_move: bool,
    ) -> Result<(Contender, Report)> {
        let (run, prepared) = (self.run, &self.run.run.prepared);
        let policy = &prepared.description.speculation;
        let mut may_start_second = can_move && policy.applies_to(prepared, self.assignment.stage);
        let usual_poll =
            CANCEL_POLL.max(POLL_FOR_EACH_THREAD * run.cluster.waiters.threads() as u32);
        loop {
            CancelToken::check_current()?;
            let patience = if running.len() == 1 { usual_poll } else { POLL_OF_TWO };
            let Some(answer) = running[0].call.poll(patience).transpose() else {
                if may_start_second
                    && self.pace.lock().is_slow(policy, running[0].started.elapsed(), self.rows)
                    && let Some(other) = run.engagements.engage_if_any_is_free(&run.cluster)
                {
                    may_start_second = false;
                    run.second_attempts.fetch_add(1, Relaxed);
                    running.push(self.start(other)?);
                }
                running.rotate_left(1);
                continue;
            };
            let contender = running.remove(0);
            let (member, taken) = (&contender.engagement.member, contender.started.elapsed());
            let report = answer.and_then(|answer| open_answer::<Report>((*answer).as_ref()));
            let report = report.map_err(|failure| self.error_of(failure));
            run.engagements.release(member, report.as_ref().ok().map(|report| report.stats));
            match report {
                Ok(report) => {
                    member.known_names.fetch_max(contender.known_names, Relaxed);
                    let pace = &mut *self.pace.lock();
                    if taken >= policy.least_time && !pace.is_slow(policy, taken, self.rows) {
                        member.note_kept_pace();
                    }
                    pace.add(taken, self.rows);
                    return Ok((contender, report));
                }
                Err(error) if running.is_empty() => return Err(error),
                // The fault may be that of its machine.
                Err(_) => {}
            }
        }
    }

    fn error_of(&self, failure: Failure) -> Error {
        match failure {
            Failure::Error(error) => error,
            Failure::Unreachable { worker, cause } => self.run.cluster.lose(&worker, &cause),
        }
    }

    fn start(&self, engagement: Engagement) -> Result<Contender> {
        let (cluster, member) = (&self.run.cluster, &engagement.member);
        let (block, new_workers) = (cluster.new_id(), cluster.news_for(member));
        let known_names = new_workers.first_number + new_workers.names.len();
        member.last_assignment.store(block, Relaxed);
        let request = Request::Compute(Box::new(Assignment {
            opening: (!engagement.knows_run).then(|| self.run.opening()),
            new_workers,
            unneeded: std::mem::take(&mut engagement.leftovers.to_free.lock()),
            block,
            ..self.assignment.clone()
        }));
        let call = Call::start(&*cluster.network, &member.info.name, &request);
        let call = call.inspect_err(|_| self.run.engagements.release(member, None))?;
        Ok(Contender { engagement, block, started: Instant::now(), call, known_names })
    }

    fn stop(&self, mut loser: Contender, has_winner: bool) {
        let (run, member) = (self.run, &loser.engagement.member);
        run.cluster.tell(&Request::Stop { run: self.assignment.run, block: loser.block }, [member]);
        if has_winner && run.run.prepared.written_row_bytes(self.assignment.stage).is_some() {
            loser.call.poll(TIME_TO_TIDY_UP).ok();
        }
        run.engagements.release(member, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_slow_once_most_have_ended_and_it_has_taken_longer_than_its_rows_explain() {
        let (policy, millis) =
            (SpeculationPolicy::new(&Settings::default()), Duration::from_millis);
        let mut pace = Pace { started: 4, ..Pace::default() };
        pace.add(millis(1000), 100);
        pace.add(millis(900), 100);
        assert!(!pace.is_slow(&policy, millis(60_000), 100));
        pace.add(millis(5000), 100);
        let is_slow = |taken, rows| pace.is_slow(&policy, millis(taken), rows);
        assert_eq!([is_slow(1400, 100), is_slow(1600, 100)], [false, true]);
        assert_eq!(
            [is_slow(2900, 200), is_slow(3100, 200), is_slow(1400, 1)],
            [false, true, false]
        );

        let mut quick = Pace { started: 2, ..Pace::default() };
        quick.add(millis(1), 100);
        assert_eq!([99, 100].map(|it| quick.is_slow(&policy, millis(it), 100)), [false, true]);
    }
}
