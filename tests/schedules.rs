//! `ptxgen run --seed` and `--schedules`.

mod support;

use std::num::NonZeroU32;

use ptxgen::{Argument, Element, Input, Launch, Options, Rule, Status};
use regex::Regex;
use support::{Ran, Scratch, ptxgen, run};

/// Each block draws a ticket from a variable, writes its number plus a half at that place, and prints.
const TICKETS: &str = r#".version 7.0
.target sm_70
.address_size 64
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 list);
.global .u32 next;
.global .b8 text[4] = {104, 105, 10, 0};
.entry k(.param .u64 order, .param .u64 total) {
  .reg .u64 %p; .reg .u32 %block, %ticket; .reg .f32 %value; .reg .pred %is_chosen;
  mov.u32 %block, %ctaid.x;
  atom.global.add.u32 %ticket, [next], 1;
  ld.param.u64 %p, [order];
  mad.wide.u32 %p, %ticket, 4, %p;
  cvt.rn.f32.u32 %value, %block;
  add.f32 %value, %value, 0f3F000000;
  st.global.f32 [%p], %value;
  ld.param.u64 %p, [total];
  red.global.add.u32 [%p], 1;
  cvta.global.u64 %p, text;
  {
    .param .b64 format; .param .b64 list; .param .b32 result;
    st.param.b64 [format], %p;
    st.param.b64 [list], 0;
    call (result), vprintf, (format, list);
  }
  // End
}
"#;

/// The same, with an instruction for the block that draws the first ticket if that is the last block.
fn if_last_is_first(instruction: &str) -> String {
    let test = "setp.eq.u32 %is_chosen, %ticket, 0; setp.eq.and.u32 %is_chosen, %block, 3, %is_chosen;";
    TICKETS.replace("// End", &format!("{test} @%is_chosen {instruction}"))
}

fn launch(text: &str, flags: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write("k.ptx", text);
    let words = format!("run k.ptx --grid 4 --arg f32[4] --arg u32[]:10 {flags}");
    run(ptxgen().current_dir(scratch.path()).args(words.split_whitespace()))
}

fn captured<const N: usize>(pattern: &str, text: &str) -> [String; N] {
    let found = Regex::new(pattern).expect("the pattern is valid").captures(text);
    found.unwrap_or_else(|| panic!("/{pattern}/ is not in:\n{text}")).extract::<N>().1.map(str::to_owned)
}

/// The elements of the first argument.
fn order(ran: &Ran) -> [String; 4] {
    captured(r"f32\[4\]\s+\[0\] +(\S+) +(\S+) +(\S+) +(\S+)", &ran.out)
}

#[test]
fn each_schedule_starts_afresh_and_only_the_first_is_shown() {
    let several =
        launch(TICKETS, "--schedules 30 --seed 5 --trace 0 --allow schedule-dependent").ends(0, "atom.global");
    let first = launch(TICKETS, "--seed 5 --trace 0");
    assert_eq!((&several.out, &several.err), (&first.out, &first.err));
    assert_eq!(several.out.matches("hi\n").count(), 4);
    assert!(several.out.ends_with("[0]  14\n"), "{}", several.out);
}

#[test]
fn a_difference_is_shown_once_with_its_place_and_the_seeds_that_give_each_value() {
    let ran =
        launch(TICKETS, "--schedules 30").ends(0, "warning[schedule-dependent]: argument 0").ends(0, "k.ptx:15:3");
    assert_eq!(ran.err.matches("[schedule-dependent]").count(), 1, "{}", ran.err);
    let pattern = r"element (\d) is (\S+) with `--seed (\d+)`, and (\S+) with `--seed (\d+)`";
    let [index, one, one_seed, other, other_seed] = captured(pattern, &ran.err);
    let index: usize = index.parse().unwrap();
    let [earlier, later] = [one_seed, other_seed].map(|seed| order(&launch(TICKETS, &format!("--seed {seed}"))));
    assert_eq!([&earlier[index], &later[index]], [&one, &other]);
    assert_eq!(earlier[..index], later[..index]);
    let differing = earlier.iter().zip(&later).filter(|(one, other)| one != other).count();
    assert_eq!(order(&ran.ends(0, &format!("in {differing} elements of 4"))), earlier);
    let denied = launch(TICKETS, "--schedules 30 --deny schedule-dependent").ends(1, "error[schedule-dependent]");
    assert_eq!(order(&denied), later);
}

#[test]
fn results_that_do_not_depend_on_the_order_are_quiet() {
    assert_eq!(launch(&TICKETS.replace("%ticket, 4,", "%block, 4,"), "--schedules 30").ends(0, "").err, "");
}

#[test]
fn the_first_error_ends_the_search_and_its_seed_repeats_it() {
    let text = if_last_is_first("trap;");
    launch(&text, "-j1").succeeds();
    let found = launch(&text, "--schedules 200 --allow schedule-dependent").ends(1, "error[trap]");
    let [seed] = captured(r"`--seed (\d+)` repeats this schedule", &found.err);
    let again = launch(&text, &format!("--seed {seed}")).ends(1, &format!("`--seed {seed} --trace 3` follows"));
    assert_eq!((found.out, found.err), (again.out, again.err));
    for earlier in 0..seed.parse().unwrap() {
        launch(&text, &format!("--seed {earlier}")).succeeds();
    }
}

#[test]
fn warnings_are_merged_and_the_results_are_those_of_a_schedule_that_has_any() {
    let text = if_last_is_first("trap;");
    let [seed] = captured(r"`--seed (\d+)` repeats", &launch(&text, "--schedules 200").err);
    let ran = launch(&text, &format!("--seed {seed} --schedules 200 --warn trap")).ends(0, "");
    for rule in ["[trap]", "[ended-early]"] {
        assert_eq!(ran.err.matches(rule).count(), 1, "{}", ran.err);
    }
    assert_ne!(order(&ran)[0], "3.5");
}

#[test]
fn a_time_limit_that_is_allowed_is_waited_for_only_once() {
    let endless = TICKETS.replace("// End", "again: red.global.add.u32 [next], 1; bra again;");
    let start = std::time::Instant::now();
    launch(&endless, "--grid 1 --schedules 1000 --time-limit 0.1 --allow endless-kernel").ends(0, "[ended-early]");
    assert!(start.elapsed().as_secs() < 50);
}

#[test]
fn a_difference_can_be_accepted_by_its_argument() {
    let scratch = Scratch::new();
    scratch.write("k.ptx", TICKETS);
    let launch = |flags: &str| {
        let words = format!("run k.ptx --grid 4 --arg f32[4] --arg u32[1] --schedules 30 --baseline b.json {flags}");
        run(ptxgen().current_dir(scratch.path()).args(words.split_whitespace()))
    };
    launch("--update-baseline").succeeds();
    assert_eq!(launch("--seed 99").ends(0, "").err, "note: 1 finding is excused\n");
    scratch.write("k.ptx", TICKETS.replace("red.global.add.u32 [%p], 1", "atom.global.exch.b32 %block, [%p], %block"));
    launch("").ends(0, "argument 1 depends on the schedule");
}

#[test]
fn the_library_compares_schedules_in_the_type_that_it_is_given() {
    let mut launch = Launch::default();
    launch.grid = Some([4, 1, 1]);
    launch.schedules = NonZeroU32::new(30);
    for noun in ["byte", "element"] {
        let mut order = [0f32; 4];
        let mut total = [0u32];
        let arguments = &mut [Argument::unwritten(&mut order), Argument::buffer(&mut total)];
        let input = Input::new("k.ptx", TICKETS).unwrap();
        let execution = ptxgen::run([input], &launch, arguments, &Options::default()).unwrap();
        let [finding] = execution.outcome().diagnostics() else { panic!("{execution:?}") };
        assert_eq!((finding.rule(), execution.outcome().status()), (Rule::ScheduleDependent, Status::Success));
        assert!(finding.notes()[0].starts_with(noun), "{finding:?}");
        assert!(execution.has_results());
        assert_eq!((order.iter().sum::<f32>(), total, execution.printed().len()), (8.0, [4], 12));
        launch.elements.insert(0, Element::F32);
    }
}

#[test]
fn the_variables_of_the_module_are_results_too() {
    let quiet = launch(TICKETS, "--schedules 30").ends(0, "");
    assert!(!quiet.err.contains("`next`"), "{}", quiet.err);
    let text = TICKETS.replace(".global .u32 next;", ".global .u32 next, last;");
    let text = text.replace("// End", "st.relaxed.gpu.global.u32 [last], %block;");
    launch(&text, "--schedules 30").ends(0, "warning[schedule-dependent]: `last` depends on the schedule");
}
