//! The clusters that one core has started and not ended.
//!
//! A core runs one cluster to its end and then takes the next. It doubles their number whenever they have all gone on
//! for a while with none ending, and the sooner the more they seem to wait. So a barrier across the grid opens.
//! With a seed it keeps several at a time from the start.

use super::cluster::{Cluster, Progress};
use super::state::Polling;
use super::{Grid, Schedule};
use crate::fault::Fault;

/// More clusters start when the rounds since the last start have cost this much patience.
const PATIENCE: u32 = 1024;

/// A fault, with the number of its cluster.
type Failure = (u32, Box<Fault>);

pub(super) struct Residents<'g> {
    grid: &'g Grid<'g>,
    cores: usize,
    clusters: Vec<Cluster>,
    fewest_clusters: usize,
    most_clusters: usize,
    /// One that has ended, whose memory the next can use.
    spare: Option<Cluster>,
    spent_patience: u32,
    /// The count of activity at which this core has last said that it is stuck.
    declared_stuck: Option<u64>,
}

impl<'g> Residents<'g> {
    pub(super) fn new(grid: &'g Grid<'g>, cores: usize) -> Self {
        let most_clusters = grid.resident_clusters() / cores as u64;
        Self {
            grid,
            cores,
            clusters: Vec::new(),
            fewest_clusters: grid.schedule.as_ref().map_or(1, Schedule::residents),
            most_clusters: most_clusters.max(1) as usize,
            spare: None,
            spent_patience: 0,
            declared_stuck: None,
        }
    }

    pub(super) fn run(mut self) -> Result<(), Failure> {
        loop {
            if self.spent_patience >= PATIENCE {
                self.start_more(2 * self.clusters.len())?;
            } else if self.clusters.len() < self.fewest_clusters {
                self.start_more(self.fewest_clusters)?;
            }
            if self.clusters.is_empty() || self.grid.has_failed() {
                return Ok(());
            }
            self.round()?;
            self.look_for_deadlock()?;
            let polling = self.clusters.iter().map(Cluster::polling).min().unwrap_or_default();
            self.spent_patience += match polling {
                Polling::No => self.whole_rounds(),
                Polling::Perhaps => self.whole_rounds() * PATIENCE / 16,
                Polling::InVain => PATIENCE / 4,
            };
            if polling == Polling::InVain {
                std::thread::yield_now();
            }
        }
    }

    /// What the last round counts for. With a seed, rounds are short. A serial order must not depend on their number.
    fn whole_rounds(&self) -> u32 {
        (!self.grid.is_serial && self.grid.schedule.as_ref().is_none_or(Schedule::completes_whole_turn)).into()
    }

    fn start_more(&mut self, wanted: usize) -> Result<(), Failure> {
        let grid = self.grid;
        let wanted = wanted.clamp(1, self.most_clusters);
        self.spent_patience = 0;
        self.clusters.iter_mut().for_each(Cluster::forget_polling);
        while self.clusters.len() < wanted
            && (self.clusters.is_empty() || grid.memory.usage.spare() >= 2 * grid.cluster_bytes)
            && let Some(number) = grid.take_cluster()
        {
            let mut cluster = self.spare.take().unwrap_or_else(|| Cluster::new(grid));
            cluster.start(grid, number);
            // Clusters that each end at once can still be too many.
            if number > 0 && grid.is_late() {
                return Err((number, cluster.late(grid)));
            }
            self.clusters.push(cluster);
        }
        Ok(())
    }

    /// Lets each cluster run for a while.
    fn round(&mut self) -> Result<(), Failure> {
        let grid = self.grid;
        let mut index = 0;
        while let Some(cluster) = self.clusters.get_mut(index).filter(|_| !grid.has_failed()) {
            if grid.schedule.as_ref().is_some_and(|schedule| schedule.one_in(2)) {
                index += 1;
                continue;
            }
            match cluster.advance(grid).map_err(|fault| (cluster.number, fault))? {
                Progress::Ended => {
                    grid.note_ended();
                    self.spare = Some(self.clusters.remove(index));
                    self.spent_patience = 0;
                }
                Progress::Running if grid.is_late() && cluster.has_threads() => {
                    return Err((cluster.number, cluster.late(grid)));
                }
                Progress::Running => index += 1,
            }
        }
        Ok(())
    }

    /// It is one if every cluster of every core is sure to poll for ever, and no other can start.
    fn look_for_deadlock(&mut self) -> Result<(), Failure> {
        let grid = self.grid;
        let Some(first) = self.clusters.first() else { return Ok(()) };
        let Some(activity) = first.stuck_since() else { return Ok(()) };
        let may_start_more = grid.unstarted_blocks() > 0 && self.clusters.len() < self.most_clusters;
        if may_start_more || self.clusters.iter().any(|cluster| cluster.stuck_since() != Some(activity)) {
            return Ok(());
        }
        let is_news = self.declared_stuck.replace(activity) != Some(activity);
        if grid.activity.are_all_stuck(activity, is_news, self.cores) {
            return Err((first.number, first.deadlock(grid, grid.unstarted_blocks())));
        }
        Ok(())
    }
}
