//! Kernels that call into `core`: bounds checks, sorting, formatting and parsing.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx;
use core::fmt::Write;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { nvptx::trap() }
}

#[inline(never)]
fn twice(x: f32) -> f32 {
    2.0 * x
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scale(data: *mut f32) {
    let data = unsafe { core::slice::from_raw_parts_mut(data, 4) };
    let index = unsafe { nvptx::_thread_idx_x() } as usize;
    data[index] = twice(data[index]) + 1.0;
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn sort(data: *mut i32, count: usize) {
    unsafe { core::slice::from_raw_parts_mut(data, count) }.sort_unstable();
}

struct Text<'a>(&'a mut [u8], usize);

impl Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.0.get_mut(self.1..self.1 + text.len()).ok_or(core::fmt::Error)?.copy_from_slice(text.as_bytes());
        self.1 += text.len();
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn format(out: *mut u8, x: f64, n: u64) {
    let mut text = Text(unsafe { core::slice::from_raw_parts_mut(out, 32) }, 0);
    write!(text, "{x} {:#x}", u128::from(n) * u128::from(n) / 3).unwrap();
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn parse(text: *const u8, length: usize, out: *mut f64) {
    let text = core::str::from_utf8(unsafe { core::slice::from_raw_parts(text, length) }).unwrap();
    unsafe { *out = text.split(',').map(|word| word.trim().parse::<f64>().unwrap()).sum() };
}
