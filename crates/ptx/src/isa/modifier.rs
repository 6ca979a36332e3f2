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
        Pack = ".pack", Rs = ".rs", Pzo = ".pzo", ScaledByOne = ".scaled::n1::ue8m0", ScaledByTwo = ".scaled::n2::ue8m0",
        TwoPi = ".2pi",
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
        LayoutV0 = ".layout::v0", LayoutV1 = ".layout::v1", CheckLayout = ".check_layout",
        PhasePrimary = ".phase_type::primary", PhaseConditional = ".phase_type::conditional",
        ReportDisabled = ".mbarrier::report::disabled", ReportAllOnes = ".mbarrier::report::validity::per_element::ff",
        ReportZero32 = ".mbarrier::report::validity::per_16bytes::80000000",
        ReportZero16 = ".mbarrier::report::validity::per_16bytes::8000",
        ReportZero8 = ".mbarrier::report::validity::per_16bytes::80",
        ReportZero4 = ".mbarrier::report::validity::per_16bytes::8",
        // Asynchronous copies.
        Async = ".async", Bulk = ".bulk", BulkGroup = ".bulk_group", CommitGroup = ".commit_group",
        WaitGroup = ".wait_group", WaitAll = ".wait_all", Prefetch = ".prefetch", Reduce = ".reduce",
        CpMask = ".cp_mask", MbarrierCompleteTxBytes = ".mbarrier::complete_tx::bytes",
        MulticastCluster = ".multicast::cluster", MulticastCluster16b = ".multicast::cluster::16b",
        MulticastClusterAll = ".multicast::cluster::all", MulticastCluster32b = ".multicast::cluster::32b",
        IgnoreOob = ".ignore_oob",
        // Cluster launch control.
        QueryCancel = ".query_cancel", IsCanceled = ".is_canceled", GetFirstCtaid = ".get_first_ctaid",
        GetFirstCtaidX = ".get_first_ctaid::x", GetFirstCtaidY = ".get_first_ctaid::y",
        GetFirstCtaidZ = ".get_first_ctaid::z",
        // Matrices.
        Mma = ".mma", Load = ".load", Store = ".store", A = ".a", B = ".b", C = ".c", D = ".d", Row = ".row",
        Col = ".col", Trans = ".trans", M8n8 = ".m8n8", X1 = ".x1", X2 = ".x2", X4 = ".x4", Sp = ".sp",
        SpOrderedMetadata = ".sp::ordered_metadata", X8 = ".x8", X16 = ".x16", X32 = ".x32", X64 = ".x64",
        X128 = ".x128", M8n16 = ".m8n16", M16n16 = ".m16n16", M16n8 = ".m16n8", B8x16 = ".b8x16",
        B6x16P32 = ".b6x16_p32", B4x16P64 = ".b4x16_p64", MmaAsync = ".mma_async", Fence = ".fence",
        // Kinds of products, and their scale factors.
        KindF16 = ".kind::f16", KindTf32 = ".kind::tf32", KindF8f6f4 = ".kind::f8f6f4", KindI8 = ".kind::i8",
        KindTi16 = ".kind::ti16", DecompressLut = ".decompress::lut::b",
        KindMxf8f6f4 = ".kind::mxf8f6f4", KindMxf4 = ".kind::mxf4", KindMxf4nvf4 = ".kind::mxf4nvf4",
        BlockScale = ".block_scale", ScaleVec1 = ".scale_vec::1X", ScaleVec2 = ".scale_vec::2X",
        ScaleVec4 = ".scale_vec::4X", Block16 = ".block16", Block32 = ".block32", Ws = ".ws", Ashift = ".ashift",
        // Tensor memory.
        Alloc = ".alloc", Dealloc = ".dealloc", RelinquishAllocPermit = ".relinquish_alloc_permit",
        Exclusive = ".exclusive", CtaGroup1 = ".cta_group::1", CtaGroup2 = ".cta_group::2", Ld = ".ld", St = ".st",
        Cp = ".cp", Shift = ".shift", Commit = ".commit", WaitLd = ".wait::ld", WaitSt = ".wait::st",
        FenceBeforeThreadSync = ".fence::before_thread_sync", FenceAfterThreadSync = ".fence::after_thread_sync",
        MbarrierArriveOne = ".mbarrier::arrive::one", Shape16x64b = ".16x64b", Shape16x128b = ".16x128b",
        Shape16x256b = ".16x256b", Shape32x32b = ".32x32b", Shape16x32bx2 = ".16x32bx2", Pack16b = ".pack::16b",
        Unpack16b = ".unpack::16b", Shape128x256b = ".128x256b", Shape128x128b = ".128x128b", Shape4x256b = ".4x256b",
        Shape64x128b = ".64x128b", Shape32x128b = ".32x128b", Warpx2Apart = ".warpx2::02_13",
        Warpx2Together = ".warpx2::01_23", Warpx4 = ".warpx4",
        SyncRestrictMmaA = ".sync_restrict::shared::read::mma::a",
        // Sparse vectors.
        Spcompress = ".spcompress", Sp1Of2 = ".sp::1:2", Sp1Of4 = ".sp::1:4", Sp1Of8 = ".sp::1:8", Sp1Of16 = ".sp::1:16",
        Sp2Of4 = ".sp::2:4", Sp2Of8 = ".sp::2:8", Sp2Of16 = ".sp::2:16", Sp4Of8 = ".sp::4:8", Sp4Of16 = ".sp::4:16",
        // Tensor copies and their maps.
        Tensor = ".tensor", Dim1 = ".1d", Dim2 = ".2d", Dim3 = ".3d", Dim4 = ".4d", Dim5 = ".5d", Tile = ".tile",
        TileGather4 = ".tile::gather4", TileScatter4 = ".tile::scatter4", Im2col = ".im2col",
        Im2colNoOffs = ".im2col_no_offs", Im2colW = ".im2col::w", Im2colW128 = ".im2col::w::128", Oob = ".oob",
        Im2colNoOffsW = ".im2col_no_offs::w", OverrideAddress = ".override::global_address",
        OverrideSize = ".override::global_dim", OverrideSizesAndStrides = ".override::global_dim_stride",
        Replace = ".replace", B1024 = ".b1024", GlobalAddress = ".global_address", Rank = ".rank", BoxDim = ".box_dim",
        GlobalDim = ".global_dim", GlobalStride = ".global_stride", ElementStride = ".element_stride",
        Elemtype = ".elemtype", InterleaveLayout = ".interleave_layout", SwizzleMode = ".swizzle_mode",
        SwizzleAtomicity = ".swizzle_atomicity", FillMode = ".fill_mode", CpFenceproxy = ".cp_fenceproxy",
        TensormapGeneric = ".tensormap::generic",
        // Textures and surfaces.
        A1d = ".a1d", A2d = ".a2d", Cube = ".cube", Acube = ".acube", Dim2ms = ".2dms", A2dms = ".a2dms", Base = ".base",
        Level = ".level", Grad = ".grad", G = ".g", P = ".p", Trap = ".trap", Zero = ".zero", Width = ".width",
        Height = ".height", Depth = ".depth", ArraySize = ".array_size", ChannelDataType = ".channel_data_type",
        ChannelOrder = ".channel_order", NormalizedCoords = ".normalized_coords", NumMipmapLevels = ".num_mipmap_levels",
        NumSamples = ".num_samples", ForceUnnormalizedCoords = ".force_unnormalized_coords", FilterMode = ".filter_mode",
        AddrMode0 = ".addr_mode_0", AddrMode1 = ".addr_mode_1", AddrMode2 = ".addr_mode_2",
        MemoryLayout = ".memory_layout", Texref = ".texref", Samplerref = ".samplerref", Surfref = ".surfref",
    }
}
