//! What came of verifying, as the library's caller gets it.

use crate::diagnostic::text::{count, short_symbol};
use crate::driver::outcome::{Outcome, Status};
use crate::verify::{Share, Summary, Verdict};

/// What came of comparing kernels with their PTX.
#[derive(Debug)]
pub struct Verification {
    pub(crate) outcome: Outcome,
    pub(super) kernels: Vec<KernelVerdict>,
}

/// Whether the PTX of a kernel means what its IR means, on the launches that were tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agreement {
    /// No launch on which the IR is defined has shown a difference that it does not allow, and enough of the kernel ran.
    Agrees,
    /// There is a finding of the rule `wrong-code`.
    Differs,
    /// A difference could not be judged, or too little ran. A finding of the rule `unverified` says why.
    Unknown,
}

/// The verdict on one kernel, and what it rests on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelVerdict {
    /// Its name in the IR.
    pub name: String,
    /// The verdict.
    pub agreement: Agreement,
    /// On how many launches the two have agreed.
    pub agreeing: u32,
    /// How many launches have proved nothing, as when the IR is undefined on them.
    pub inconclusive: u32,
    /// The instructions of the kernel and of the inputs' functions that it can reach, but for those that lead only to a
    /// trap.
    pub instructions: u32,
    /// Those of them that have run. The launches that proved nothing count only if there is no other.
    pub executed: u32,
    /// The instructions of its PTX, and of the functions there that it can reach. There are none without a launch.
    pub ptx_instructions: u32,
    /// Those of them that have run.
    pub ptx_executed: u32,
}

impl Verification {
    /// The findings on the inputs and on the kernels.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// In the order of the IR. There are none if an input is refused.
    pub fn kernels(&self) -> &[KernelVerdict] {
        &self.kernels
    }

    /// [`Status::Success`] only if there is a kernel and each agrees. If none differs, but some have no verdict, it is
    /// [`Status::Unexplained`].
    pub fn status(&self) -> Status {
        let has = |agreement| self.kernels.iter().any(|kernel| kernel.agreement == agreement);
        match self.outcome.status() {
            _ if has(Agreement::Differs) => Status::Rejected,
            Status::Success if has(Agreement::Unknown) || self.kernels.is_empty() => Status::Unexplained,
            status => status,
        }
    }
}

impl KernelVerdict {
    pub(super) fn new(name: String, summary: &Summary) -> Self {
        let Summary { ref verdict, agreeing, inconclusive, ir, ptx } = *summary;
        let agreement = match verdict {
            Verdict::Agrees(_) => Agreement::Agrees,
            Verdict::Differs(_) => Agreement::Differs,
            Verdict::Unknown(_) => Agreement::Unknown,
        };
        Self {
            name,
            agreement,
            agreeing,
            inconclusive,
            instructions: ir.instructions,
            executed: ir.executed,
            ptx_instructions: ptx.instructions,
            ptx_executed: ptx.executed,
        }
    }
}

impl std::fmt::Display for KernelVerdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = match (self.agreement, self.inconclusive) {
            (Agreement::Agrees, 0) => format!("agrees on {}", launches(self.agreeing)),
            (Agreement::Agrees, others) => {
                format!("agrees on {}, and {others} more proved nothing", launches(self.agreeing))
            }
            (Agreement::Differs, _) => "differs".to_owned(),
            (Agreement::Unknown, _) => "could not tell".to_owned(),
        };
        let ir = Share { instructions: self.instructions, executed: self.executed };
        let ptx = Share { instructions: self.ptx_instructions, executed: self.ptx_executed };
        let name = short_symbol(&self.name);
        write!(f, "{name}: {verdict}; {}% of its {} ran", ir.percent(), count(ir.instructions, "instruction"))?;
        if ptx.instructions > 0 {
            write!(f, ", and {}% of the PTX's {}", ptx.percent(), ptx.instructions)?;
        }
        Ok(())
    }
}

fn launches(number: u32) -> String {
    format!("{number} launch{}", if number == 1 { "" } else { "es" })
}
