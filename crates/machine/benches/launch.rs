//! Times 10,000 launches of one warp: from a tiny module alone, and from a module of 2 MB beside an allocation of 1 GB.
//! `scripts/bench launches` runs it beside PoCL.

#![expect(clippy::print_stdout, reason = "it reports its figures")]

use std::time::{Duration, Instant};

use ptxgen_machine::{Device, DeviceOptions, Error, Kernel, KernelArgument, LaunchConfig, Module, Silent};

const LAUNCHES: u32 = 10_000;
/// The two take turns, and the median of this many counts.
const ROUNDS: usize = 9;

/// The kernel of `scripts/opencl/launches.c`.
fn kernel(number: usize) -> String {
    format!(
        ".visible .entry k{number}(.param .u64 data) {{
            .reg .b32 %r<2>;
            .reg .b64 %rd<2>;
            ld.param.u64 %rd0, [data];
            mov.u32 %r0, %tid.x;
            mad.wide.u32 %rd1, %r0, 4, %rd0;
            ld.global.u32 %r1, [%rd1];
            add.u32 %r1, %r1, 1;
            st.global.u32 [%rd1], %r1;
            ret;
        }}\n"
    )
}

struct Case {
    device: Device,
    kernel: Kernel,
    data: u64,
    times: Vec<Duration>,
}

impl Case {
    fn new(module_bytes: usize, other_bytes: u64, checked: bool) -> Result<Self, Error> {
        let mut text = ".version 7.0\n.target sm_80\n.address_size 64\n".to_owned() + &kernel(0);
        for number in (1..).take(module_bytes / kernel(0).len()) {
            text += &kernel(number);
        }
        let module = Module::new("launch.ptx", &text)?;
        let mut options = DeviceOptions::for_module(&module);
        options.checked = checked;
        let mut device = Device::new(options);
        let other = device.allocate(other_bytes)?;
        device.write(other, &vec![1; other_bytes as usize])?;
        let data = device.allocate(32 * 4)?;
        Ok(Self { device, kernel: module.kernel(Some("k0"))?, data, times: Vec::new() })
    }

    fn round(&mut self) -> Result<(), Error> {
        let config = LaunchConfig::new([1; 3], [32, 1, 1]);
        let start = Instant::now();
        for _ in 0..LAUNCHES {
            let report = self.device.launch(&self.kernel, &config, &[KernelArgument::Address(self.data)], &Silent)?;
            assert!(report.faults().is_empty());
        }
        self.times.push(start.elapsed() / LAUNCHES);
        let mut last = [0; 4];
        self.device.read(self.data + 31 * 4, &mut last)?;
        assert_eq!(u32::from_le_bytes(last), self.times.len() as u32 * LAUNCHES);
        Ok(())
    }

    fn median_microseconds(mut self) -> f64 {
        self.times.sort();
        self.times[ROUNDS / 2].as_secs_f64() * 1e6
    }
}

fn main() -> Result<(), Error> {
    for checked in [true, false] {
        let mut cases = [Case::new(0, 0, checked)?, Case::new(2 << 20, 1 << 30, checked)?];
        for _ in 0..ROUNDS {
            cases.iter_mut().try_for_each(Case::round)?;
        }
        let [tiny, large] = cases.map(Case::median_microseconds);
        let mode = if checked { "checked" } else { "unchecked" };
        println!("{mode:9} {tiny:6.2} us alone, {large:6.2} us from 2 MB beside 1 GB: {:.2}-fold", large / tiny);
    }
    Ok(())
}
