//! Modules, and what each device keeps of them.

use ptxgen_machine::{Error, Level};

use super::*;

fn with_counter() -> Module {
    let body = "atom.global.add.u32 %r0, [counter], 1; st.u32 [%out], %r0;";
    module(&(".global .u32 counter = 10;\n".to_owned() + &kernel("k", body)))
}

#[test]
fn variables_last_until_their_module_is_unloaded() {
    let module = with_counter();
    let mut device = Device::new(options(&module, 1));
    let out = device.allocate(4).unwrap();
    let next = |device: &mut Device| {
        launch(device, &module, "k", shape(1, 1), out);
        words::<1>(device, out)[0]
    };
    assert_eq!([next(&mut device), next(&mut device)], [10, 11]);
    let counter = device.variable(&module, "counter").unwrap();
    device.write(counter, &[50]).unwrap();
    assert_eq!(next(&mut device), 50);
    device.unload(&module);
    assert_eq!(next(&mut device), 10);
    assert!(matches!(device.variable(&module, "k"), Err(Error::NoSuchVariable(_))));
}

#[test]
fn devices_on_several_threads_share_a_module_and_not_its_variables() {
    let module = with_counter();
    let count = |padding: u64| {
        let mut device = Device::new(options(&module, 2));
        // The variable then has another address on each.
        (0..padding).for_each(|_| _ = device.allocate(4).unwrap());
        let out = device.allocate(4).unwrap();
        (0..5).for_each(|_| _ = launch(&mut device, &module, "k", shape(1, 1), out));
        words::<1>(&device, out)[0]
    };
    let counts = std::thread::scope(|scope| {
        [0, 1, 2].map(|padding| scope.spawn(move || count(padding))).map(|each| each.join().unwrap())
    });
    assert_eq!(counts, [14; 3]);
}

/// As with an object that one kernel constructs, and whose virtual function another calls.
#[test]
fn a_function_pointer_works_in_another_kernel_with_that_kernels_shared_memory() {
    let text = ".shared .u32 other; .shared .u32 tile;
        .func (.reg .b32 %v) method() { st.shared.u32 [tile], 3; ld.shared.u32 %v, [tile]; }\n"
        .to_owned()
        + &kernel("make", "st.shared.u32 [other], 1; mov.u64 %a0, method; st.u64 [%out], %a0;")
        + &kernel(
            "call",
            "ld.u64 %a0, [%out]; type: .callprototype (.reg .b32 _) _ (); call (%r0), %a0, (), type; st.u32 [%out], %r0;",
        );
    let module = module(&text);
    let mut device = Device::new(options(&module, 1));
    let out = device.allocate(8).unwrap();
    for name in ["make", "call"] {
        let report = launch(&mut device, &module, name, shape(1, 1), out);
        assert!(report.faults().is_empty(), "{report:?}");
    }
    assert_eq!(words(&device, out), [3]);
}

#[test]
fn texts_are_validated_and_linked() {
    let user = format!(
        "{HEADER}.extern .global .u32 answer;\n{}",
        kernel("k", "ld.global.u32 %r0, [answer]; st.u32 [%out], %r0;")
    );
    let library = format!("{HEADER}.visible .global .u32 answer = 42;");
    let linked = Module::link([("user.ptx", &user[..]), ("library.ptx", &library[..])]).unwrap();
    assert_eq!(results(&linked, shape(1, 1), 1), [42]);
    let error = Module::new("bad.ptx", &format!("{HEADER}.entry k() {{ guest %r0, %r1; }}")).unwrap_err();
    assert!(matches!(error, Error::InvalidPtx(_)) && error.to_string().starts_with("bad.ptx:4:"), "{error}");
}

#[test]
fn a_fault_has_its_thread_and_its_place() {
    let module = module(&kernel("k", "setp.eq.u32 %p0, %t, 3;\n@%p0 trap;"));
    let (report, [_]) = run(&module, shape(1, 8), 1);
    let fault = &report.faults()[0];
    assert_eq!((fault.thread.number, module.location(fault.stack[0]).unwrap().line), (3, 7));
}

#[test]
fn the_gpu_decides_the_limits_and_the_special_registers() {
    let body = "mov.u32 %r0, %total_smem_size; mov.u32 %r1, %nwarpid; st.v2.u32 [%out], {%r0, %r1};";
    let module = Module::new("old.ptx", &format!(".version 7.0\n.target sm_70\n{}", kernel("k", body))).unwrap();
    let on = |gpu: &str, config: LaunchConfig| {
        let mut device = Device::new(DeviceOptions::new(gpu.parse().unwrap()));
        let out = device.allocate(8).unwrap();
        let arguments = [KernelArgument::Address(out)];
        device.launch(&module.kernel(None).unwrap(), &config, &arguments, &Silent).map(|_| words::<2>(&device, out))
    };
    let with_shared = |bytes| {
        let mut config = shape(1, 1);
        config.shared = bytes;
        config
    };
    assert_eq!(on("sm_75", with_shared(20)).unwrap(), [256, 32]);
    assert_eq!(on("sm_90", with_shared(20)).unwrap(), [128, 64]);
    for (gpu, most) in [("sm_70", 96), ("sm_75", 64), ("sm_80", 163), ("sm_89", 99), ("sm_90", 227), ("sm_120", 99)] {
        assert!(on(gpu, with_shared(most << 10)).is_ok());
        assert!(matches!(on(gpu, with_shared((most << 10) + 1)), Err(Error::SharedLimit { .. })));
    }
    let mut clusters = shape(2, 1);
    clusters.cluster = Some([2, 1, 1]);
    assert!(matches!(on("sm_80", clusters), Err(Error::GpuLimit { level: Level::Cluster, .. })));
    assert!(matches!(on("sm_60", shape(1, 1)), Err(Error::OtherGpu { .. })));
}
