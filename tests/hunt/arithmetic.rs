//! Operations on numbers and vectors, with the guards that keep their results defined.

use crate::program::{Arithmetic, Generator, Value};
use crate::types::{FLOATS, I1, I32, Type, pick, word};

const ON_INTEGERS: &str = "add add sub mul and or xor";
const INTEGER_INTRINSICS: &str = "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat";
const ON_FLOATS: &str = "fadd fadd fsub fmul fmul fdiv frem";
const ROUNDINGS: &str = "fabs sqrt floor ceil trunc rint nearbyint round roundeven";
const FLOAT_INTRINSICS: &str = "minnum maxnum minimum maximum minimumnum maximumnum";

impl Generator {
    pub(crate) fn arithmetic(&mut self) -> Value {
        if self.arithmetic == Arithmetic::Approximate && !self.chance(3) {
            return self.approximation();
        }
        let ty = self.number_type();
        let a = self.value(&ty);
        match self.random.u8(..12) {
            0..2 => self.conversion(&a),
            2 => self.selection(&a),
            3 => self.reinterpretation(a),
            4..6 if matches!(ty, Type::Vector(..)) => self.on_lanes(&a),
            4 => {
                let vector = Type::Vector(pick(&mut self.random, &[2, 3, 4]).min(256 / ty.bits()), ty.into());
                let whole = self.value(&vector);
                let lane = self.below(&I32, vector.lanes());
                self.make(&vector, format_args!("insertelement {whole}, {a}, {lane}"))
            }
            _ if ty.is_float() => self.on_floats(&a),
            _ => self.on_integers(&a),
        }
    }

    pub(crate) fn intrinsic(&mut self, ty: &Type, name: &str, arguments: impl std::fmt::Display) -> Value {
        self.make(ty, format_args!("call {ty} @llvm.{name}({arguments})"))
    }

    fn on_integers(&mut self, a: &Value) -> Value {
        let ty = &a.ty;
        let width = a.ty.lane().bits();
        let b = self.value(ty);
        let flags = ty.with_lane(I1);
        let kind = self.random.u8(..14);
        let mut choose = |words| word(&mut self.random, words);
        match kind {
            0..2 if width > 1 => {
                let shift = choose("shl lshr ashr");
                if self.chance(3) {
                    // As C programs guard a shift.
                    let fits = self.emit(format_args!("icmp ult {b}, {}", ty.splat(width)));
                    let shifted = self.emit(format_args!("{shift} {a}, {}", b.name));
                    return self.make(ty, format_args!("select {flags} {fits}, {ty} {shifted}, {ty} zeroinitializer"));
                }
                let constant = ty.splat(self.random.u32(..width));
                let count =
                    if self.chance(2) { constant } else { self.emit(format_args!("urem {b}, {}", ty.splat(width))) };
                self.make(ty, format_args!("{shift} {a}, {count}"))
            }
            2 if width > 1 => {
                let division = choose("udiv urem sdiv srem");
                let next = self.emit(format_args!("add {b}, {}", ty.splat(1)));
                let is_safe = self.emit(format_args!("icmp ugt {ty} {next}, {}", ty.splat(1)));
                let divisor = self.emit(format_args!("select {flags} {is_safe}, {b}, {ty} {}", ty.splat(1)));
                self.make(ty, format_args!("{division} {a}, {divisor}"))
            }
            3..5 => {
                let name = choose(INTEGER_INTRINSICS);
                self.intrinsic(ty, name, format_args!("{a}, {b}"))
            }
            5 => match choose("ctpop bitreverse bswap ctlz cttz abs") {
                "bswap" if !width.is_multiple_of(16) => b,
                name @ ("ctlz" | "cttz" | "abs") => self.intrinsic(ty, name, format_args!("{a}, i1 false")),
                name => self.intrinsic(ty, name, a),
            },
            6 => {
                let name = choose("fshl fshr");
                let count = self.value(ty);
                self.intrinsic(ty, name, format_args!("{a}, {b}, {count}"))
            }
            7 => {
                let name = choose("sadd uadd ssub usub smul umul");
                let pair = Type::Struct(vec![ty.clone(), flags], false);
                let both = self.intrinsic(&pair, &format!("{name}.with.overflow"), format_args!("{a}, {b}"));
                let index = self.random.usize(..2);
                self.make(&pair.parts()[index], format_args!("extractvalue {both}, {index}"))
            }
            8 => {
                let name = choose("scmp ucmp");
                self.intrinsic(&ty.with_lane(Type::Integer(width.max(2))), name, format_args!("{a}, {b}"))
            }
            _ => {
                let operation = choose(ON_INTEGERS);
                self.make(ty, format_args!("{operation} {a}, {}", b.name))
            }
        }
    }

    fn on_floats(&mut self, a: &Value) -> Value {
        let ty = &a.ty;
        let b = self.value(&a.ty);
        let kind = self.random.u8(..12);
        let mut choose = |words| word(&mut self.random, words);
        match kind {
            0..2 => {
                let name = choose(ROUNDINGS);
                self.intrinsic(ty, name, a)
            }
            // What these make of a signalling NaN is open.
            2..4 => {
                let name = choose(FLOAT_INTRINSICS);
                let a = self.without_nan(a.clone());
                let b = self.quiet(b);
                self.intrinsic(ty, name, format_args!("{a}, {b}"))
            }
            4 => self.make(ty, format_args!("fneg {a}")),
            5 => {
                let b = self.without_nan(b);
                self.intrinsic(ty, "copysign", format_args!("{a}, {b}"))
            }
            6 => {
                let c = self.value(ty);
                self.intrinsic(ty, "fma", format_args!("{a}, {b}, {c}"))
            }
            7 => {
                let classes = self.random.u32(..1024);
                let a = self.without_nan(a.clone());
                self.intrinsic(&ty.with_lane(I1), "is.fpclass", format_args!("{a}, i32 {classes}"))
            }
            _ => {
                let operation = choose(ON_FLOATS);
                self.make(ty, format_args!("{operation} {a}, {}", b.name))
            }
        }
    }

    fn unless_nan(&mut self, value: Value, other: &str) -> Value {
        if !value.ty.is_float() {
            return value;
        }
        let ty = &value.ty;
        let is_number = self.emit(format_args!("fcmp ord {value}, zeroinitializer"));
        self.make(ty, format_args!("select {} {is_number}, {value}, {ty} {}", ty.with_lane(I1), ty.splat(other)))
    }

    /// The bits of a NaN that arithmetic has made are open.
    pub(crate) fn without_nan(&mut self, value: Value) -> Value {
        self.unless_nan(value, "1.0")
    }

    fn quiet(&mut self, value: Value) -> Value {
        self.unless_nan(value, "0x7FF8000000000000")
    }

    fn conversion(&mut self, a: &Value) -> Value {
        let lane = if self.chance(3) { pick(&mut self.random, &FLOATS) } else { Type::integer(&mut self.random) };
        let to = a.ty.with_lane(lane);
        let operation = match (a.ty.is_float(), to.is_float(), a.ty.bits().cmp(&to.bits())) {
            _ if to.bits() > 256 => return a.clone(),
            (true, false, _) => {
                let name = word(&mut self.random, "fptosi fptoui");
                let saturated = self.intrinsic(&to, &format!("{name}.sat"), a);
                if self.chance(2) {
                    return saturated;
                }
                // Where a whole number comes back from the saturating conversion, the plain one is defined.
                let back = self.emit(format_args!("{}itofp {saturated} to {}", &name[4..5], a.ty));
                let whole = self.intrinsic(&a.ty, "trunc", a);
                let flags = to.with_lane(I1);
                let is_same = self.emit(format_args!("fcmp oeq {whole}, {back}"));
                let edge = if name == "fptosi" {
                    (1u128 << (to.lane().bits() - 1)) - 1
                } else {
                    u128::MAX >> (128 - to.lane().bits())
                };
                let is_inside = self.emit(format_args!("icmp ne {saturated}, {}", to.splat(edge)));
                let size = self.intrinsic(&a.ty, "fabs", a);
                let is_finite = self.emit(format_args!("fcmp one {size}, {}", a.ty.splat("0x7FF0000000000000")));
                let both = self.emit(format_args!("and {flags} {is_same}, {is_inside}"));
                let fits = self.emit(format_args!("and {flags} {both}, {is_finite}"));
                let plain = self.emit(format_args!("{name} {a} to {to}"));
                return self.make(&to, format_args!("select {flags} {fits}, {to} {plain}, {to} zeroinitializer"));
            }
            (false, true, _) => word(&mut self.random, "sitofp uitofp"),
            (_, _, std::cmp::Ordering::Equal) => return a.clone(),
            (true, true, order) => {
                if order.is_lt() {
                    "fpext"
                } else {
                    "fptrunc"
                }
            }
            (false, false, order) => {
                if order.is_lt() {
                    word(&mut self.random, "sext zext")
                } else {
                    "trunc"
                }
            }
        };
        self.make(&to, format_args!("{operation} {a} to {to}"))
    }

    fn selection(&mut self, a: &Value) -> Value {
        let b = self.value(&a.ty);
        let flags = a.ty.with_lane(I1);
        let (kind, predicates) = match a.ty.is_float() {
            true => ("fcmp", "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"),
            false => ("icmp", "eq ne ugt uge ult ule sgt sge slt sle"),
        };
        let predicate = word(&mut self.random, predicates);
        let condition = self.make(&flags, format_args!("{kind} {predicate} {a}, {}", b.name));
        let other = self.value(&a.ty);
        match self.random.u8(..4) {
            0 => condition,
            1 => self.make(&a.ty, format_args!("select {condition}, {a}, {other}")),
            2 => self.make(&a.ty, format_args!("select {condition}, {b}, {a}")),
            _ => self.make(&a.ty, format_args!("select {condition}, {a}, {b}")),
        }
    }

    fn reinterpretation(&mut self, a: Value) -> Value {
        let bits = a.ty.bits();
        let a = self.without_nan(a);
        let lanes = (0..20)
            .map(|_| Type::scalar(&mut self.random))
            .filter(|lane| bits.is_multiple_of(lane.bits()) && bits / lane.bits() <= 32);
        let to = match lanes.last() {
            Some(lane) if lane.bits() == bits => lane,
            Some(lane) => Type::Vector(bits / lane.bits(), lane.into()),
            None if bits <= 128 => Type::Integer(bits),
            None => return a,
        };
        self.make(&to, format_args!("bitcast {a} to {to}"))
    }

    fn on_lanes(&mut self, a: &Value) -> Value {
        let lane = a.ty.lane();
        let lanes = a.ty.lanes();
        match self.random.u8(..5) {
            0 => {
                let index = self.below(&I32, lanes);
                self.make(lane, format_args!("extractelement {a}, {index}"))
            }
            1 => {
                let value = self.value(lane);
                let index = self.below(&I32, lanes);
                self.make(&a.ty, format_args!("insertelement {a}, {value}, {index}"))
            }
            2 if lane.is_float() => {
                let name = word(&mut self.random, "fadd fmul");
                let start = self.value(lane);
                self.intrinsic(lane, &format!("vector.reduce.{name}"), format_args!("{start}, {a}"))
            }
            2 => {
                let name = word(&mut self.random, "add mul and or xor smin smax umin umax");
                self.intrinsic(lane, &format!("vector.reduce.{name}"), a)
            }
            _ => {
                let b = self.value(&a.ty);
                let count = pick(&mut self.random, &[lanes, lanes, 2, 3, 4]).min(256 / lane.bits());
                let mask: Vec<_> = (0..count).map(|_| format!("i32 {}", self.random.u32(..2 * lanes))).collect();
                let shuffle = format!("shufflevector {a}, {b}, <{count} x i32> <{}>", mask.join(", "));
                self.make(&Type::Vector(count, lane.clone().into()), shuffle)
            }
        }
    }
}
