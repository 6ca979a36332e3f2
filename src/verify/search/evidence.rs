//! Adds up what the launches of a kernel have shown, and says whether that is enough.

use std::collections::BTreeSet;

use super::summary::{Counterexample, Share, Summary, Verdict};
use crate::machine::{Coverage, Report};
use crate::verify::compare::{Comparison, Matches};
use crate::verify::doubt::DoubtKind;
use crate::verify::judge::Judgement;
use crate::verify::outcome::{Obstacle, Remedy};
use crate::verify::program::{Operation, Program};
use crate::verify::side::{IrRun, KernelPair};

/// For each instruction of the IR, whether some launch has run it.
#[derive(Clone)]
struct Executed(Vec<bool>);

impl Executed {
    /// Returns whether the launch has run any instruction for the first time.
    fn add(&mut self, has_run: &[bool]) -> bool {
        let mut is_new = false;
        for (covered, &has_run) in self.0.iter_mut().zip(has_run) {
            is_new |= has_run && !*covered;
            *covered |= has_run;
        }
        is_new
    }

    /// Of the instructions that count, or of the others.
    fn share(&self, is_counted: &[bool], of_counted: bool) -> Share {
        let each = || self.0.iter().zip(is_counted).filter(|&(_, &is_counted)| is_counted == of_counted);
        Share { instructions: each().count() as u32, executed: each().filter(|&(&has_run, _)| has_run).count() as u32 }
    }
}

/// Of some of the launches.
#[derive(Clone)]
struct Tally {
    agreeing: u32,
    /// These two are of the launches that agree or differ.
    ir: Executed,
    ptx: Coverage,
    has_result: bool,
    confirmed: BTreeSet<u32>,
    loose: BTreeSet<u32>,
    /// The first difference that could not be judged.
    unjudged: Option<Obstacle>,
    /// How the IR is undefined on one that agrees.
    warning: Option<Obstacle>,
}

impl Tally {
    /// Returns whether it has shown anything new.
    fn add(&mut self, matches: &Matches, has_run: &[bool], report: &Report) -> bool {
        let confirmed = self.confirmed.len();
        self.agreeing += 1;
        self.has_result |= matches.has_result;
        self.confirmed.extend(&matches.confirmed);
        self.loose.extend(&matches.loose);
        self.ir.add(has_run) | self.ptx.add(report) | (self.confirmed.len() > confirmed)
    }

    fn ptx_share(&self) -> Share {
        Share { instructions: self.ptx.instructions() as u32, executed: self.ptx.executed() as u32 }
    }
}

pub(super) struct Evidence<'a> {
    program: &'a Program,
    is_counted: Vec<bool>,
    least_coverage: u8,
    /// Whether the user has given the arguments.
    is_given: bool,
    launches: u32,
    /// Of the launches without a reservation, and of all.
    sound: Tally,
    all: Tally,
    /// By any launch.
    reached: Executed,
    /// Of the launches that have proved nothing, that of the one with the most to tell, and how far that got.
    obstacle: Option<(Obstacle, usize)>,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(kernel: &KernelPair<'a>, least_coverage: u8, is_given: bool) -> Self {
        let program = kernel.program;
        let reached = Executed(vec![false; program.instructions.len()]);
        let tally = Tally {
            agreeing: 0,
            ir: reached.clone(),
            ptx: Coverage::new(&kernel.ptx),
            has_result: false,
            confirmed: BTreeSet::new(),
            loose: BTreeSet::new(),
            unjudged: None,
            warning: None,
        };
        let is_counted = program.counted_instructions();
        Self {
            program,
            is_counted,
            least_coverage,
            is_given,
            launches: 0,
            sound: tally.clone(),
            all: tally,
            reached,
            obstacle: None,
        }
    }

    /// For a launch without a result. Returns whether it has reached new code.
    pub(super) fn add_obstacle(&mut self, obstacle: Obstacle, has_run: &[bool]) -> bool {
        self.launches += 1;
        self.note_obstacle(obstacle, has_run);
        self.reached.add(has_run)
    }

    /// What no launch can get past tells the most, and then the launch that has got farthest.
    fn note_obstacle(&mut self, obstacle: Obstacle, has_run: &[bool]) {
        let distance = has_run.iter().filter(|&&has_run| has_run).count();
        let rank = |obstacle: &Obstacle, distance: usize| (obstacle.remedy >= Remedy::Definition, distance);
        if self.obstacle.as_ref().is_none_or(|(best, farthest)| rank(&obstacle, distance) > rank(best, *farthest)) {
            self.obstacle = Some((obstacle, distance));
        }
    }

    /// Returns whether the launch has shown anything new.
    pub(super) fn add(&mut self, judgement: &Judgement, ir: &IrRun<'_>) -> bool {
        let Judgement { comparison, reservation, report } = judgement;
        let has_run = &ir.interpreter.has_run;
        let overstated = ir.interpreter.memory.doubts.get(DoubtKind::OverstatedAlignment);
        let overstated = overstated.map(|doubt| self.program.obstacle_of(doubt, Remedy::Nothing));
        let undefined = reservation.as_ref().filter(|each| each.is_undefined).map(|each| each.obstacle.clone());
        let mut is_new = self.reached.add(has_run);
        self.launches += 1;
        let sound = reservation.is_none().then_some(&mut self.sound);
        for tally in sound.into_iter().chain([&mut self.all]) {
            match comparison {
                Comparison::Agrees(matches) => {
                    is_new |= tally.add(matches, has_run, report);
                    tally.warning = tally.warning.take().or_else(|| undefined.clone().or(overstated.clone()));
                }
                Comparison::Differs(_) => {
                    tally.ir.add(has_run);
                    tally.ptx.add(report);
                }
                Comparison::Unjudged(obstacle) => _ = tally.unjudged.get_or_insert_with(|| obstacle.clone()),
                Comparison::NoResult(_) => {}
            }
        }
        if let Comparison::NoResult(obstacle) = comparison {
            self.note_obstacle(obstacle.clone(), has_run);
        }
        is_new
    }

    /// Whether more launches could still turn "could not tell" into "agrees".
    pub(super) fn wants_more(&self) -> bool {
        self.shortfall(&self.sound).is_some()
    }

    /// Why some launches are not enough to say that the kernel agrees.
    fn shortfall(&self, tally: &Tally) -> Option<Obstacle> {
        let program = self.program;
        let whole = |reason: String, remedy| Obstacle { reason, place: program.kernel_place(), remedy };
        let of_launches = self.obstacle.as_ref().map(|(obstacle, _)| obstacle.clone());
        if tally.unjudged.is_some() {
            return tally.unjudged.clone();
        }
        if let Some(&store) = tally.loose.difference(&tally.confirmed).next() {
            let reason =
                "the values of this store differ, and on no launch does the IR give them a tight bound".to_owned();
            return Some(Obstacle { reason, place: program.place(store), remedy: Remedy::ExactLaunch });
        }
        // Launches that agree only because they give no result are no evidence, unless the user has chosen them.
        if tally.agreeing == 0 || !tally.has_result && !self.is_given && self.may_miss_results(&tally.ir) {
            return of_launches
                .or_else(|| Some(whole("no launch gave a result that the IR defines".to_owned(), Remedy::MoreEffort)));
        }
        let (side, share) = self.too_little_coverage(tally)?;
        let reason =
            format!("only {}% of its {side} ran, and the minimum is {}%", share.percent(), self.least_coverage);
        Some(match of_launches.filter(|obstacle| obstacle.remedy >= Remedy::Definition) {
            Some(obstacle) => Obstacle { reason: format!("{reason}: {}", obstacle.reason), ..obstacle },
            None => {
                let missed = (0..).zip(&tally.ir.0).find(|&(pc, &has_run)| !has_run && self.is_counted[pc as usize]);
                let place = missed.map_or_else(|| program.kernel_place(), |(pc, _)| program.place(pc));
                Obstacle { reason, place, remedy: Remedy::MoreCoverage }
            }
        })
    }

    /// The PTX also has the code that does not count in the IR. Its minimum is lowered by as much of that as has not run.
    fn too_little_coverage(&self, tally: &Tally) -> Option<(&'static str, Share)> {
        let ir = tally.ir.share(&self.is_counted, true);
        let uncounted = tally.ir.share(&self.is_counted, false);
        let ptx = tally.ptx_share();
        let least = u32::from(self.least_coverage);
        let in_reach = Share {
            instructions: ir.instructions + uncounted.instructions,
            executed: ir.instructions + uncounted.executed,
        };
        if ir.percent() < least {
            Some(("IR", ir))
        } else {
            (ptx.percent() < least * in_reach.percent() / 100).then_some(("PTX", ptx))
        }
    }

    /// Whether code that has not run could write what the host sees.
    fn may_miss_results(&self, executed: &Executed) -> bool {
        let missed = (0..executed.0.len()).filter(|&pc| self.is_counted[pc] && !executed.0[pc]);
        missed.map(|pc| &self.program.instructions[pc].operation).any(|operation| {
            matches!(
                operation,
                Operation::Memory(_) | Operation::Stub(_) | Operation::Unsupported(_) | Operation::Missing(_)
            )
        })
    }

    /// The launches with a reservation count only where the others fall short, and then all of them must agree.
    pub(super) fn finish(self, counterexample: Option<Counterexample>) -> Summary {
        let (tally, verdict) = match (counterexample, self.shortfall(&self.sound)) {
            (Some(counterexample), _) => (&self.sound, Verdict::Differs(counterexample.into())),
            (None, None) => (&self.sound, Verdict::Agrees(self.sound.warning.clone())),
            (None, Some(_)) => match self.sound.unjudged.clone().or_else(|| self.shortfall(&self.all)) {
                Some(obstacle) => (&self.all, Verdict::Unknown(obstacle)),
                None => (&self.all, Verdict::Agrees(self.all.warning.clone())),
            },
        };
        let executed =
            if tally.agreeing == 0 && matches!(verdict, Verdict::Unknown(_)) { &self.reached } else { &tally.ir };
        let differing = u32::from(matches!(verdict, Verdict::Differs(_)));
        Summary {
            verdict,
            agreeing: tally.agreeing,
            inconclusive: self.launches.saturating_sub(tally.agreeing + differing),
            ir: executed.share(&self.is_counted, true),
            ptx: tally.ptx_share(),
        }
    }
}
