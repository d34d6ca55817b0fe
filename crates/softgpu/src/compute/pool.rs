//! The threads that help the command processor with long dispatches.

use std::num::NonZeroUsize;
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use super::{Job, Turn, Workgroups};
use crate::os::{self, Unpoisoned};

/// How long a worker stays with one job. Mapping and unmapping memory may wait for as long.
const TURN: Duration = Duration::from_micros(500);
/// The pause after a round in which no workgroup had anything to do.
const REST: Duration = Duration::from_micros(500);

#[derive(Default)]
struct Board {
    jobs: Mutex<Vec<Arc<Job>>>,
    posted: Condvar,
}

/// Worker threads, started when first needed. They run until the process ends.
pub struct Pool {
    /// Threads that run workgroups, the command processor among them; `None` is one for each core.
    threads: Option<NonZeroUsize>,
    board: Option<Arc<Board>>,
}

impl Pool {
    pub fn new(threads: Option<NonZeroUsize>) -> Self {
        Self {
            threads,
            board: None,
        }
    }

    /// Lets the workers take turns at `job`. The calling thread is unparked when one ends it.
    pub fn share(&mut self, job: &Arc<Job>) {
        let board = self
            .board
            .get_or_insert_with(|| start_workers(self.threads));
        let mut jobs = board.jobs.lock().unpoisoned();
        jobs.retain(|job| !job.is_over());
        jobs.push(Arc::clone(job));
        drop(jobs);
        board.posted.notify_all();
    }
}

fn start_workers(threads: Option<NonZeroUsize>) -> Arc<Board> {
    let board = Arc::new(Board::default());
    for number in 1..threads.map_or_else(os::cores, usize::from) {
        let (board, processor) = (Arc::clone(&board), thread::current());
        if let Err(error) = os::spawn(&number.to_string(), move || work(&board, &processor)) {
            os::report(format_args!("going on with {number} threads: {error}"));
            break;
        }
    }
    board
}

fn work(board: &Board, processor: &Thread) {
    let mut spare = Workgroups::default();
    let mut round = Vec::new();
    let mut best = Turn::Worked;
    loop {
        let mut jobs = board.jobs.lock().unpoisoned();
        jobs.retain(|job| !job.is_over());
        if jobs.is_empty() {
            jobs = board.posted.wait(jobs).unpoisoned();
        } else if best != Turn::Worked {
            jobs = board.posted.wait_timeout(jobs, REST).unpoisoned().0;
        }
        round.clone_from(&jobs);
        drop(jobs);

        best = Turn::Nothing;
        for job in round.drain(..) {
            best = best.max(job.take_turn(TURN, &mut spare));
            if job.is_over() {
                processor.unpark();
            }
        }
    }
}
