//! The dotted words of declarations and directives, each as an enum with its spelling.

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($variant,)*
        }

        #[allow(dead_code, reason = "not every kind of word is listed or spelt")]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub fn of(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use keywords;

keywords! {
    /// Who else can see a symbol.
    Linkage { Extern = ".extern", Visible = ".visible", Weak = ".weak", Common = ".common", }
}

keywords! {
    /// A state space.
    Space {
        Reg = ".reg", Sreg = ".sreg", Const = ".const", Global = ".global", Local = ".local", Param = ".param",
        Shared = ".shared", Tex = ".tex",
    }
}

keywords! {
    /// A type that a variable can have. Instructions know more, such as `.bf16`.
    Type {
        Pred = ".pred",
        B8 = ".b8", B16 = ".b16", B32 = ".b32", B64 = ".b64", B128 = ".b128",
        U8 = ".u8", U16 = ".u16", U32 = ".u32", U64 = ".u64",
        S8 = ".s8", S16 = ".s16", S32 = ".s32", S64 = ".s64",
        F16 = ".f16", F16x2 = ".f16x2", F32 = ".f32", F64 = ".f64",
        TexRef = ".texref", SamplerRef = ".samplerref", SurfRef = ".surfref",
    }
}

impl Type {
    /// A texture, a sampler and a surface are referred to by a handle of 64 bits.
    #[inline]
    pub fn bits(self) -> u16 {
        match self {
            Self::Pred => 1,
            Self::B8 | Self::U8 | Self::S8 => 8,
            Self::B16 | Self::U16 | Self::S16 | Self::F16 => 16,
            Self::B32 | Self::U32 | Self::S32 | Self::F16x2 | Self::F32 => 32,
            Self::B64 | Self::U64 | Self::S64 | Self::F64 | Self::TexRef | Self::SamplerRef | Self::SurfRef => 64,
            Self::B128 => 128,
        }
    }

    pub fn is_opaque(self) -> bool {
        matches!(self, Self::TexRef | Self::SamplerRef | Self::SurfRef)
    }
}

keywords! {
    /// The first word of a [`Directive`](super::tree::Directive).
    Keyword {
        Version = ".version", Target = ".target", AddressSize = ".address_size",
        File = ".file", Loc = ".loc", Section = ".section", Pragma = ".pragma", Alias = ".alias",
        BranchTargets = ".branchtargets", CallTargets = ".calltargets",
        Align = ".align", Ptr = ".ptr", Managed = ".managed", Unified = ".unified",
        MaxNReg = ".maxnreg", MaxNTid = ".maxntid", ReqNTid = ".reqntid", MinNCtaPerSm = ".minnctapersm",
        MaxNCtaPerSm = ".maxnctapersm", LocalMaxNReg = ".local_maxnreg", NoReturn = ".noreturn",
        ReqNCtaPerCluster = ".reqnctapercluster", ExplicitCluster = ".explicitcluster",
        MaxClusterRank = ".maxclusterrank", BlocksAreClusters = ".blocksareclusters",
        AbiPreserve = ".abi_preserve", AbiPreserveControl = ".abi_preserve_control", Language = ".language",
        MinPerCtaMemory = ".minperctamemory", LocIntermediate = ".loc_intermediate",
        B8 = ".b8", B16 = ".b16", B32 = ".b32", B64 = ".b64",
    }
}
