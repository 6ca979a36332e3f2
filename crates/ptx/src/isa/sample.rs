//! Makes an instruction that a row says is valid.

use fastrand::Rng;

use crate::isa::Table;
use crate::isa::data_type::Class;
use crate::isa::pattern::{Access, Numbers, Pattern, Role, Selectors, Value, Variables};
use crate::isa::row::{Filling, Row};
use crate::keywords::{Space, Type};
use crate::requirement::Requirement;
use crate::target::{Cuda, Gpu, PtxVersion};

pub(crate) type Header = (PtxVersion, Gpu);

#[derive(Clone)]
#[cfg_attr(not(test), expect(dead_code, reason = "only the proof reads `opcode` and `change`"))]
pub(crate) struct Sample {
    /// Of the row that it was made from.
    pub(crate) opcode: &'static str,
    pub(crate) header: Header,
    pub(crate) words: Vec<String>,
    pub(crate) operands: Vec<String>,
    /// How it was spoilt, if it was.
    pub(crate) change: String,
}

impl Sample {
    pub(crate) fn text(&self) -> String {
        format!("{} {};", self.words.concat(), self.operands.join(","))
    }
}

/// The module up to its instructions, on one line. A register is named after its type, and a variable after its space.
pub(crate) fn prelude((version, target): Header) -> String {
    let has_b128 = version >= PtxVersion::new(8, 3) && target.number() >= 70;
    let has_f16x2 = version >= PtxVersion::new(4, 2) && target.number() >= 53;
    let has = |&&ty: &&Type| !ty.is_opaque() && (ty != Type::B128 || has_b128) && (ty != Type::F16x2 || has_f16x2);
    let types = Type::ALL.iter().filter(has);
    let registers: String = types.map(|ty| format!(".reg {} {}; ", ty.text(), &ty.text()[1..])).collect();
    format!(
        ".version {version} .target {target} .address_size 64 \
         .global .b32 global[64]; .const .b32 const[64]; .shared .b32 shared[64]; \
         .global .texref texref; .global .surfref surfref; \
         .entry k(.param .b32 param[64]) {{ .local .b32 local[64]; {registers} label: ret;\n"
    )
}

/// Every header that the release takes, lowest GPU first. Versions before 3.1 have no relocatable code.
pub(crate) fn headers(cuda: Cuda) -> impl Iterator<Item = Header> {
    let is_known =
        move |gpu: &Gpu| cuda.knows(*gpu) || [20, 30, 32, 35, 50, 53, 60, 61, 70, 72].contains(&gpu.number());
    Gpu::all().filter(is_known).flat_map(move |gpu| {
        let range = gpu.lowest_version().max(PtxVersion::new(3, 1))..=cuda.release().newest_version;
        PtxVersion::all().filter(move |version| range.contains(version)).map(move |version| (version, gpu))
    })
}

pub(crate) fn pick<T: Clone>(items: &[T], random: &mut Rng) -> T {
    items[random.usize(..items.len())].clone()
}

/// `None` if the release has no header for the choices that were drawn.
pub(crate) fn of_row(row: &Row, cuda: Cuda, random: &mut Rng) -> Option<Sample> {
    let mut words: Vec<String> = row.opcode.split('.').map(|part| format!(".{part}")).collect();
    words[0].remove(0);
    let first = words.len();
    for slot in &row.slots {
        if !slot.is_optional || random.bool() {
            words.push(slot.choices[random.usize(..slot.choices.len())].word.to_owned());
        }
    }
    let filling = row.fill(&words.iter().map(String::as_str).collect::<Vec<_>>(), first);
    assert!(filling.is_complete(), "{} does not fit its own row", words.concat());
    let requirements: Vec<Requirement> = filling.requirements().collect();
    let allows = |&(version, target): &Header| {
        requirements.iter().all(|each| {
            version >= each.version
                && each.takes_target(target)
                && each.takes_release(cuda)
                && !each.is_gone(version, target)
        })
    };
    let allowed: Vec<Header> = headers(cuda).filter(allows).collect();
    let lowest = *allowed.first()?;
    let newest = allowed.iter().map(|header| header.0).max()?;
    let latest: Vec<Header> = allowed.iter().copied().filter(|header| header.0 == newest).collect();
    let header = if random.bool() { lowest } else { pick(&latest, random) };
    let operands = list(row.operands, &filling, random);
    Some(Sample { opcode: row.opcode, header, words, operands, change: String::new() })
}

fn list(patterns: &[Pattern], filling: &Filling<'_>, random: &mut Rng) -> Vec<String> {
    let mut operands = Vec::new();
    for pattern in patterns.iter().filter(|pattern| pattern.applies(filling)) {
        if !pattern.is_optional || random.bool() {
            operands.push(operand(&pattern.role, filling, random));
        }
    }
    operands
}

fn operand(role: &Role, filling: &Filling<'_>, random: &mut Rng) -> String {
    match role {
        Role::Value(one) => value(one, filling, random),
        Role::Pair(first, _, true) if random.bool() => value(first, filling, random),
        Role::Pair(first, _, _) => format!("{}|pred", value(first, filling, random)),
        Role::Immediate(numbers) => number(numbers, random),
        Role::Memory(memory) => match (memory.space(filling), random.u8(..3)) {
            (Some(space), 0) if space != Space::Param && memory.variables != Variables::None => {
                format!("[{}]", &space.text()[1..])
            }
            (Some(Space::Shared), 1) => "[b32]".to_owned(),
            (_, 1) => "[u64+128]".to_owned(),
            _ => "[b64]".to_owned(),
        },
        Role::TensorMemory(Some(ty)) => format!("[{}{}]", &ty.text()[1..], pick(&["", "+16"], random)),
        Role::TensorMemory(None) => pick(&["[b32]", "[u32+16]"], random).to_owned(),
        // A sampler of its own needs another texture mode.
        Role::Handle(types) if types[0] != Type::SamplerRef && random.bool() => types[0].text()[1..].to_owned(),
        Role::Handle(_) => "b64".to_owned(),
        Role::Label => "label".to_owned(),
        Role::List(patterns) => format!("[{}]", list(patterns, filling, random).join(",")),
        Role::Sink => "_".to_owned(),
        Role::Any => unreachable!("the operands of a call are not made from the table"),
    }
}

fn value(value: &Value, filling: &Filling<'_>, random: &mut Rng) -> String {
    let ty = value.data_type(filling);
    let register = &pick(&ty.registers(), random)[1..];
    let lengths: Vec<u32> = value.lengths(filling).collect();
    if !lengths.is_empty() {
        let length = pick(&lengths, random);
        if length > 1 || value.braces.unwrap_or_else(|| random.bool()) {
            return format!("{{{}}}", vec![register; length as usize].join(","));
        }
    }
    let selectors: &[&str] = match (value.takes.selectors, value.access) {
        (Selectors::None, _) => &[""],
        (Selectors::One, Access::Write) => &[".b0", ".b3", ".h1"],
        (Selectors::One, _) => &["", ".b0", ".b3", ".h1"],
        (Selectors::Halves, Access::Write) => &["", ".h0", ".h10"],
        (Selectors::Halves, _) => &["", ".h32", ".h00"],
        (Selectors::Bytes, Access::Write) => &["", ".b0", ".b320"],
        (Selectors::Bytes, _) => &["", ".b7654", ".b0031"],
    };
    match (value.access == Access::Read && random.u8(..3) == 0, ty.class, ty.bits) {
        (true, Class::Bits | Class::Integer, _) => number(&value.numbers, random),
        (true, Class::Float, 32 | 64) => "0.5".to_owned(),
        _ => format!("{register}{}", pick(selectors, random)),
    }
}

fn number(numbers: &Numbers, random: &mut Rng) -> String {
    let step = numbers.multiple.unwrap_or(1);
    if numbers.ranges.is_empty() {
        return step.to_string();
    }
    let range = pick(&numbers.ranges, random);
    pick(&[*range.start(), *range.end(), random.i64(range) / step * step], random).to_string()
}

/// Valid instructions from each row but those of `call` and `brx.idx`, each with a kernel that contains only it.
pub fn samples(each: usize) -> Vec<(String, String)> {
    let table = Table::built_in();
    let cuda = "13.5".parse().expect("13.5 is a release of CUDA");
    let mut random = fastrand::Rng::with_seed(1);
    let mut opcodes: Vec<_> = table.opcodes().collect();
    opcodes.sort_unstable();
    let rows =
        opcodes.iter().flat_map(|opcode| table.rows(opcode)).filter(|row| !matches!(row.opcode, "call" | "brx.idx"));
    let made = rows.flat_map(|row| std::iter::repeat_n(row, each)).filter_map(|row| of_row(row, cuda, &mut random));
    let kernel =
        |sample: &Sample| prelude(sample.header).replace("label: ret;", &format!("{} label: ret; }}", sample.text()));
    made.map(|sample| (sample.text(), kernel(&sample))).collect()
}
