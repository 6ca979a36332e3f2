//! The modifiers of instructions, other than types and sizes.

use crate::keywords::keywords;

keywords! {
    /// A modifier whose meaning ptxgen knows. The table has more, which the validator only has to recognise.
    Modifier {
        // State spaces.
        Global = ".global", Shared = ".shared", SharedCta = ".shared::cta", SharedCluster = ".shared::cluster",
        Const = ".const", Local = ".local", Param = ".param", ParamEntry = ".param::entry", ParamFunc = ".param::func",
        To = ".to",
        // Scopes and memory ordering.
        Warp = ".warp", Cta = ".cta", Cluster = ".cluster", Gpu = ".gpu", Gl = ".gl", Sys = ".sys", Weak = ".weak",
        Relaxed = ".relaxed", Volatile = ".volatile", Acquire = ".acquire", Release = ".release", AcqRel = ".acq_rel",
        Sc = ".sc", Mmio = ".mmio", Proxy = ".proxy", AsyncGeneric = ".async::generic", Read = ".read", ProxyReadonly = ".proxy::readonly",
        // Caches.
        Ca = ".ca", Cg = ".cg", Cs = ".cs", Lu = ".lu", Cv = ".cv", Wb = ".wb", Wt = ".wt", Nc = ".nc",
        L2CacheHint = ".L2::cache_hint", L2Prefetch64 = ".L2::64B", L2Prefetch128 = ".L2::128B",
        L2Prefetch256 = ".L2::256B", L2EvictFirst = ".L2::evict_first", L2EvictLast = ".L2::evict_last",
        L2EvictNormal = ".L2::evict_normal", L2EvictUnchanged = ".L2::evict_unchanged",
        L1EvictFirst = ".L1::evict_first", L1EvictLast = ".L1::evict_last", L1EvictNormal = ".L1::evict_normal",
        L1EvictUnchanged = ".L1::evict_unchanged", L1NoAllocate = ".L1::no_allocate",
        // Rounding, and what else is done to a result.
        Rn = ".rn", Rna = ".rna", Rz = ".rz", Rm = ".rm", Rp = ".rp", Rni = ".rni", Rzi = ".rzi", Rmi = ".rmi",
        Rpi = ".rpi", Approx = ".approx", Full = ".full", Ftz = ".ftz", Noftz = ".noftz", Sat = ".sat",
        Satfinite = ".satfinite", Relu = ".relu", Abs = ".abs", PropagateNan = ".NaN", Xorsign = ".xorsign",
        Pack = ".pack",
        // Integers and bits.
        Lo = ".lo", Hi = ".hi", Wide = ".wide", Cc = ".cc", L = ".l", R = ".r", Wrap = ".wrap", Clamp = ".clamp",
        Shiftamt = ".shiftamt", F4e = ".f4e", B4e = ".b4e", Rc8 = ".rc8", Rc16 = ".rc16", Ecl = ".ecl", Ecr = ".ecr",
        Po = ".po", Shr7 = ".shr7", Shr15 = ".shr15",
        // Comparisons and tests.
        Eq = ".eq", Ne = ".ne", Lt = ".lt", Le = ".le", Gt = ".gt", Ge = ".ge", Ls = ".ls", Hs = ".hs", Equ = ".equ",
        Neu = ".neu", Ltu = ".ltu", Leu = ".leu", Gtu = ".gtu", Geu = ".geu", Num = ".num", Nan = ".nan",
        Finite = ".finite", Infinite = ".infinite", Number = ".number", Notanumber = ".notanumber", Normal = ".normal",
        Subnormal = ".subnormal",
        // Reductions and atomics.
        Add = ".add", Min = ".min", Max = ".max", Inc = ".inc", Dec = ".dec", And = ".and", Or = ".or", Xor = ".xor",
        Exch = ".exch", Cas = ".cas", Popc = ".popc",
        // Warps and barriers.
        Sync = ".sync", Aligned = ".aligned", Uni = ".uni", All = ".all", Any = ".any", Ballot = ".ballot", Up = ".up",
        Down = ".down", Bfly = ".bfly", Idx = ".idx", Arrive = ".arrive", Red = ".red", Wait = ".wait",
        // Mbarriers.
        Mbarrier = ".mbarrier", Init = ".init", Inval = ".inval", PendingCount = ".pending_count",
        ArriveDrop = ".arrive_drop", ExpectTx = ".expect_tx", CompleteTx = ".complete_tx", TestWait = ".test_wait",
        TryWait = ".try_wait", Parity = ".parity", NoComplete = ".noComplete", Noinc = ".noinc",
        LayoutV0 = ".layout::v0",
        // Asynchronous copies.
        Async = ".async", Bulk = ".bulk", BulkGroup = ".bulk_group", CommitGroup = ".commit_group",
        WaitGroup = ".wait_group", WaitAll = ".wait_all", Prefetch = ".prefetch", Reduce = ".reduce",
        CpMask = ".cp_mask", MbarrierCompleteTxBytes = ".mbarrier::complete_tx::bytes",
        MulticastCluster = ".multicast::cluster", MulticastCluster16b = ".multicast::cluster::16b",
        MulticastClusterAll = ".multicast::cluster::all", QueryCancel = ".query_cancel",
        // Matrices.
        Mma = ".mma", Load = ".load", Store = ".store", A = ".a", B = ".b", C = ".c", D = ".d", Row = ".row",
        Col = ".col", Trans = ".trans", M8n8 = ".m8n8", X1 = ".x1", X2 = ".x2", X4 = ".x4", Sp = ".sp",
        SpOrderedMetadata = ".sp::ordered_metadata",
    }
}
