//! What the lanes of a warp do together. Of these, only `bar.warp.sync` orders memory.

use ptxgen_ptx::{Modifier, Opcode};

use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Collective, Control, Exchange, Executor, Fallible};
use crate::fault::FaultKind;
use crate::float::{Format, Rounding};
use crate::memory::{Origin, Undefined};
use crate::registers::{ALL_LANES, LANES, Mask, PATTERN, Value, first_lane, lanes};

/// The operands of an operation of several lanes.
pub(super) struct Operands {
    pub(super) outputs: Vec<Value>,
    pub(super) inputs: Vec<Value>,
    /// How many of the first inputs have an effect.
    pub(super) used_inputs: usize,
}

impl Decoder<'_> {
    /// An effect of the whole warp, which gets its lanes and the values that the first of them has in `uses`.
    pub(super) fn warp_effect<const IN: usize>(
        &mut self,
        uses: [Value; IN],
        effect: impl Fn(&mut Executor<'_>, Mask, [u64; IN]) -> Fallible + Send + Sync + 'static,
    ) {
        self.whole_warp(
            Operands { outputs: Vec::new(), inputs: uses.to_vec(), used_inputs: IN },
            move |executor, exchange| {
                let lane = first_lane(exchange.lanes);
                effect(executor, exchange.lanes, std::array::from_fn(|index| exchange.inputs[index][lane]))
            },
        );
    }

    /// For an operation that needs no other lane, and that passes on by itself what is undefined of its operands.
    pub(super) fn of_own_lanes(
        &mut self,
        operands: Operands,
        perform: impl Fn(&mut Executor<'_>, &mut Exchange) -> Fallible + Send + Sync + 'static,
    ) {
        self.collective(None, operands, perform);
    }

    fn collective(
        &mut self,
        members: Option<Value>,
        operands: Operands,
        perform: impl Fn(&mut Executor<'_>, &mut Exchange) -> Fallible + Send + Sync + 'static,
    ) {
        let Operands { outputs, inputs, used_inputs } = operands;
        let passed = inputs.clone();
        let results = outputs.clone();
        let computes = matches!(
            self.mnemonic.opcode,
            Opcode::Vote | Opcode::Match | Opcode::Redux | Opcode::Mma | Opcode::Wmma | Opcode::Wgmma
        ) && !self.mnemonic.has(Modifier::Load);
        let collective = Collective {
            name: self.mnemonic.text.to_owned(),
            members,
            inputs,
            outputs,
            used_inputs,
            computes,
            perform: Box::new(perform),
        };
        self.control(members.as_slice(), Control::Collective(collective));
        self.passes(passed);
        self.gives(results);
    }

    /// An operation in which all lanes of the warp take part.
    pub(super) fn whole_warp(
        &mut self,
        operands: Operands,
        perform: impl Fn(&mut Executor<'_>, &mut Exchange) -> Fallible + Send + Sync + 'static,
    ) {
        self.mnemonic.has(Modifier::Sync);
        let all = self.constant(ALL_LANES.into());
        let instruction = self.mnemonic.text.to_owned();
        self.collective(Some(all), operands, move |executor, exchange| {
            let lanes = exchange.lanes;
            if lanes != ALL_LANES {
                executor.report(first_lane(lanes), FaultKind::PartialWarp { instruction: instruction.clone(), lanes });
            }
            perform(executor, exchange)
        });
    }

    /// An instruction `d|p, inputs, mask`, which has no mask unless it has `.sync`.
    fn exchange<const IN: usize>(
        &mut self,
        inputs: [Value; IN],
        used_inputs: usize,
        perform: impl Fn(&mut Exchange) + Send + Sync + 'static,
    ) -> Decoded {
        let members = self.mnemonic.has(Modifier::Sync).then(|| self.source(IN + 1, 32)).transpose()?;
        let operands = Operands { outputs: self.destination_pair()?.into(), inputs: inputs.into(), used_inputs };
        self.collective(members, operands, move |executor, exchange| {
            executor.converge(exchange.lanes);
            perform(exchange);
            Ok(())
        });
        Ok(())
    }

    /// One whose results are the same for all lanes, and depend on one operand. `bits_of` gives the bits of them that
    /// depend on a lane.
    fn uniform(
        &mut self,
        bits: u32,
        bits_of: fn(usize) -> u64,
        results: impl Fn(u32, &[u64; LANES]) -> [u64; 2] + Send + Sync + 'static,
    ) -> Decoded {
        let inputs = self.sources([bits])?;
        self.exchange(inputs, 0, move |exchange| {
            let [first, second] = results(exchange.lanes, &exchange.inputs[0]);
            exchange.outputs[0] = [first; LANES];
            exchange.outputs[1] = [second; LANES];
            if exchange.undefined_inputs.any() {
                let each = (0..LANES).map(|lane| exchange.undefined_inputs.get(0, lane).spread_over(bits_of(lane)));
                let undefined = each.fold(Undefined::default(), Undefined::or);
                for lane in lanes(exchange.lanes) {
                    (0..2).for_each(|output| exchange.undefined_outputs.add(output, lane, undefined));
                }
            }
        })
    }

    pub(super) fn warp_barrier(&mut self) -> Decoded {
        let members = self.source(0, 32)?;
        self.collective(
            Some(members),
            Operands { outputs: Vec::new(), inputs: Vec::new(), used_inputs: 0 },
            |executor, exchange| {
                executor.synchronise_lanes(exchange.lanes);
                Ok(())
            },
        );
        Ok(())
    }

    pub(super) fn warp_operation(&mut self) -> Decoded {
        fn holding(mask: u32, test: impl Fn(usize) -> bool) -> u32 {
            lanes(mask).filter(|&lane| test(lane)).fold(0, |holding, lane| holding | 1 << lane)
        }
        match (
            self.mnemonic.opcode,
            self.mnemonic.one_of(&[Modifier::All, Modifier::Any, Modifier::Uni, Modifier::Ballot]),
        ) {
            (Opcode::Activemask, _) => {
                let to = self.destination(0)?;
                self.effect(&[], &[to], move |executor, mask| {
                    executor.frame_mut().write(to.low, &[mask; LANES], mask);
                    Ok(())
                });
                Ok(())
            }
            (Opcode::Elect, _) => self.exchange([], 0, |exchange| {
                let leader = first_lane(exchange.lanes);
                exchange.outputs[0] = [leader as u64; LANES];
                exchange.outputs[1][leader] = 1;
            }),
            (Opcode::Vote, Some(mode)) => {
                let result: fn(u32, u32) -> u32 = match mode {
                    Modifier::All => |holding, all| (holding == all).into(),
                    Modifier::Any => |holding, _| (holding != 0).into(),
                    Modifier::Uni => |holding, all| (holding == 0 || holding == all).into(),
                    _ => |holding, _| holding,
                };
                let bits_of: fn(usize) -> u64 = if mode == Modifier::Ballot { |lane| 1 << lane } else { |_| !0 };
                self.uniform(1, bits_of, move |all, votes| {
                    [result(holding(all, |lane| votes[lane] != 0), all).into(), 0]
                })
            }
            (Opcode::Match, Some(Modifier::All)) => self.uniform(
                self.mnemonic.ty(0)?.bits,
                |_| !0,
                |all, values| {
                    if lanes(all).all(|lane| values[lane] == values[first_lane(all)]) {
                        [all.into(), 1]
                    } else {
                        [0, 0]
                    }
                },
            ),
            (Opcode::Match, _) => {
                let inputs = self.sources([self.mnemonic.ty(0)?.bits])?;
                self.exchange(inputs, 1, |Exchange { lanes: all, inputs, outputs, .. }| {
                    lanes(*all).for_each(|lane| {
                        outputs[0][lane] = holding(*all, |other| inputs[0][other] == inputs[0][lane]).into()
                    });
                })
            }
            (Opcode::Redux, _) => self.warp_reduction(),
            (Opcode::Shfl, _) => self.shuffle(),
            _ => invalid(),
        }
    }

    fn warp_reduction(&mut self) -> Decoded {
        let reduction = self.reduction()?;
        let of_magnitudes = self.mnemonic.has(Modifier::Abs);
        let keeps_nan = self.mnemonic.has(Modifier::PropagateNan);
        self.uniform(
            32,
            |_| !0,
            move |all, values| {
                let value = |lane: usize| values[lane] & if of_magnitudes { Format::F32.nan() } else { !0 };
                let result = lanes(all).map(value).reduce(|a, b| reduction.combine(a, b)).unwrap_or(0);
                if reduction.ty.format().is_none() {
                    return [result, 0];
                }
                let has_nan = keeps_nan && lanes(all).any(|lane| Format::F32.decode(values[lane]).is_nan());
                [Format::F32.encode(if has_nan { f64::NAN } else { Format::F32.decode(result) }, Rounding::Zero), 0]
            },
        )
    }

    fn shuffle(&mut self) -> Decoded {
        // From the lane, the operand, the bits that name a segment and the bound, to the source if it is in range.
        let source: fn(usize, usize, usize, usize) -> Option<usize> =
            match self.mnemonic.one_of(&[Modifier::Up, Modifier::Down, Modifier::Bfly, Modifier::Idx]) {
                Some(Modifier::Up) => |lane, delta, _, bound| lane.checked_sub(delta).filter(|&source| source >= bound),
                Some(Modifier::Down) => |lane, delta, _, bound| Some(lane + delta).filter(|&source| source <= bound),
                Some(Modifier::Bfly) => |lane, flip, _, bound| Some(lane ^ flip).filter(|&source| source <= bound),
                _ => |lane, index, segment, bound| {
                    Some(lane & segment | index & !segment).filter(|&source| source <= bound)
                },
            };
        let [value, operand, bounds] = self.sources([32; 3])?;
        self.exchange([operand, bounds, value], 2, move |exchange| {
            for lane in lanes(exchange.lanes) {
                let [operand, bounds] = [0, 1].map(|index| exchange.inputs[index][lane] as usize);
                let segment = (bounds >> 8) % LANES;
                let found = source(lane, operand % LANES, segment, lane & segment | (bounds % LANES) & !segment);
                let from = found.unwrap_or(lane);
                let (value, undefined) = if exchange.lanes >> from & 1 == 1 {
                    (exchange.inputs[2][from], exchange.undefined_inputs.get(2, from))
                } else {
                    (PATTERN.into(), Undefined { bits: u32::MAX.into(), origin: Origin::ABSENT_LANE })
                };
                exchange.outputs[0][lane] = value;
                exchange.outputs[1][lane] = found.is_some().into();
                exchange.undefined_outputs.add(0, lane, undefined);
            }
        })
    }
}
