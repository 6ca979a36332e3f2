//! Lanes that part at a branch are together again at its post-dominator, in whatever order the blocks stand.

use super::*;

/// Makes a structured program, as blocks that each end in a branch.
struct Generator {
    random: fastrand::Rng,
    blocks: Vec<String>,
    labels: usize,
}

impl Generator {
    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn block(&mut self, label: &str, code: String) {
        self.blocks.push(format!("{label}: {code}\n"));
    }

    /// Sets `%p0` in some lanes, and in others each time.
    fn divide(&mut self) -> String {
        format!("mad.lo.u32 %r0, %r0, 1664525, {}; setp.lt.s32 %p0, %r0, 0;", self.random.u32(..))
    }

    /// Code from one label to another, which traps unless the lanes that leave it together are those that have come.
    fn region(&mut self, entry: &str, exit: &str, depth: usize) {
        let [one, two, three, join] = [(); 4].map(|()| self.label());
        let mask = format!("%r{}", 2 + 2 * depth);
        let turns = format!("%r{}", 3 + 2 * depth);
        let start = format!("activemask.b32 {mask}; {}", self.divide());
        match if depth == 4 { 0 } else { self.random.u8(1..6) } {
            0 => self.block(entry, format!("{start} bra {join};")),
            1 => {
                self.block(entry, format!("{start} @%p0 bra {one}; bra {join};"));
                self.region(&one, &join, depth + 1);
            }
            2 => {
                self.block(entry, format!("{start} @%p0 bra {one}; bra {two};"));
                self.region(&one, &join, depth + 1);
                self.region(&two, &join, depth + 1);
            }
            3 => {
                self.block(entry, format!("{start} bra {one};"));
                self.region(&one, &two, depth + 1);
                self.region(&two, &join, depth + 1);
            }
            // A loop that lanes leave at different times.
            4 => {
                let again = self.divide();
                self.block(entry, format!("{start} bra {one};"));
                self.region(&one, &two, depth + 1);
                self.block(&two, format!("{again} @%p0 bra {one}; bra {join};"));
            }
            // One with two ways back, whose lanes must be together in each turn.
            _ => {
                let again = self.divide();
                self.block(entry, format!("{start} mov.u32 {turns}, 0; bra {one};"));
                let count = format!("add.u32 {turns}, {turns}, 1; setp.gt.u32 %p1, {turns}, 2; @%p1 bra {join};");
                self.block(&one, format!("{} {count} bra {two};", together(&mask)));
                self.block(&two, format!("{again} @%p0 bra {one}; bra {three};"));
                self.region(&three, &one, depth + 1);
            }
        }
        self.block(&join, format!("{} bra {exit};", together(&mask)));
    }
}

fn together(mask: &str) -> String {
    format!("activemask.b32 %r1; setp.ne.u32 %p1, %r1, {mask}; @%p1 trap;")
}

#[test]
fn lanes_meet_at_each_join_of_shuffled_blocks() {
    for seed in 0..200 {
        let mut generator = Generator { random: fastrand::Rng::with_seed(seed), blocks: Vec::new(), labels: 0 };
        generator.region("start", "end", 0);
        generator.block("end", "red.add.u32 [%out], 1; ret;".to_owned());
        generator.random.shuffle(&mut generator.blocks);
        let body = format!("mul.lo.u32 %r0, %t, 0x9e3779b9; bra start;\n{}", generator.blocks.concat());
        let (report, [ended]) = run(&module(&kernel("k", &body)), shape(1, 32), 1);
        assert!(report.faults().is_empty() && ended == 32, "seed {seed}: {report:?}\n{body}");
    }
}

#[test]
fn lanes_meet_after_a_loop_with_two_entries_a_long_arm_and_a_few_volatile_reads() {
    let irreducible = "and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; mov.u32 %r2, %t; @%p0 bra second; bra first;
        join: activemask.b32 %r1; not.b32 %r1, %r1; red.or.b32 [%out], %r1; ret;
        first: add.u32 %r2, %r2, 1;
        second: add.u32 %r2, %r2, 2; setp.lt.u32 %p1, %r2, 40; @%p1 bra first; bra join;";
    let long = "setp.eq.u32 %p0, %t, 5; mov.u32 %r2, 0; @%p0 bra arm;
        join: activemask.b32 %r1; not.b32 %r1, %r1; red.or.b32 [%out], %r1; ret;
        arm: atom.add.u32 %r2, [%out+4], 1; setp.lt.u32 %p1, %r2, 50000; @%p1 bra arm; bra join;";
    let polling = "setp.eq.u32 %p0, %t, 5; mov.u32 %r2, 0; @%p0 bra arm;
        join: activemask.b32 %r1; not.b32 %r1, %r1; red.or.b32 [%out], %r1; ret;
        arm: ld.volatile.u32 %r3, [%out+4]; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 20; @%p1 bra arm; bra join;";
    for body in [irreducible, long, polling] {
        let [absent, _] = results(&module(&kernel("k", body)), shape(1, 32), 1);
        assert_eq!(absent, 0);
    }
}
