/// A real program hands this to `cuModuleLoadData`.
const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/saxpy.ptx"));

fn main() {
    print!("{PTX}");
}
