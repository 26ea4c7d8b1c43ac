//! How a device runs. No setting changes a single output byte.
//!
//! Each value parses from the text of its flag or `NAGAPIPE_*` variable, and prints as that text.

use std::{
    env,
    ffi::OsString,
    fmt,
    num::NonZeroUsize,
    path::{self, PathBuf},
    str::FromStr,
    thread,
    time::Duration,
};

/// Everything that can be chosen about a device.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `NAGAPIPE_VECTOR_WIDTH`
    pub vector_width: VectorWidth,
    /// `NAGAPIPE_REGISTERS`
    pub registers: Registers,
    /// `NAGAPIPE_THREADS`
    pub threads: Threads,
    /// `NAGAPIPE_CPU`
    pub cpu: Cpu,
    /// `NAGAPIPE_CACHE`
    pub cache: Cache,
    /// `NAGAPIPE_TIMEOUT`
    pub timeout: Timeout,
    /// `NAGAPIPE_PERF_MAP`
    pub perf_map: PerfMap,
    /// For tests: tests occluded blocks, shades hidden fragments, leaves lanes idle and flushes passes in small parts. The
    /// bytes are the same.
    #[doc(hidden)]
    pub no_shortcuts: bool,
    #[doc(hidden)]
    pub tier: Tier,
    /// For tools that describe another CPU than the one in use: whether `auto` takes that to have registers to spare.
    #[doc(hidden)]
    pub has_spare_registers: Option<bool>,
}

/// For tests: what runs a routine. The bytes are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub enum Tier {
    /// The baseline's code, and LLVM's once the routine has proved hot.
    #[default]
    Best,
    Llvm,
    /// Where the CPU has one.
    Baseline,
}

impl Settings {
    /// The defaults, changed by each `NAGAPIPE_*` variable that is set and not empty.
    pub fn from_env() -> Result<Self, VariableError> {
        Overrides::default().over_env()
    }

    /// The variables that give a program these settings, whichever folder it works in.
    pub fn to_env(&self) -> [(&'static str, OsString); 7] {
        [
            ("NAGAPIPE_VECTOR_WIDTH", self.vector_width.to_string().into()),
            ("NAGAPIPE_REGISTERS", self.registers.to_string().into()),
            ("NAGAPIPE_THREADS", self.threads.to_string().into()),
            ("NAGAPIPE_CPU", self.cpu.to_string().into()),
            ("NAGAPIPE_CACHE", self.cache.to_env()),
            ("NAGAPIPE_TIMEOUT", self.timeout.to_string().into()),
            ("NAGAPIPE_PERF_MAP", self.perf_map.to_string().into()),
        ]
    }
}

/// Settings that win over their variables, as a command's flags do.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Overrides {
    pub vector_width: Option<WidthChoice>,
    pub registers: Option<Registers>,
    pub threads: Option<Threads>,
    pub cpu: Option<Cpu>,
    pub cache: Option<PathBuf>,
    pub timeout: Option<Timeout>,
    pub perf_map: Option<PerfMap>,
}

impl Overrides {
    /// A variable that is overridden is not read, so it may hold anything.
    pub fn over_env(self) -> Result<Settings, VariableError> {
        let cpu = setting(self.cpu, "NAGAPIPE_CPU")?;
        Ok(Settings {
            vector_width: setting(self.vector_width, "NAGAPIPE_VECTOR_WIDTH")?.on(cpu),
            registers: setting(self.registers, "NAGAPIPE_REGISTERS")?,
            threads: setting(self.threads, "NAGAPIPE_THREADS")?,
            cpu,
            cache: self.chosen_cache().unwrap_or_default(),
            timeout: setting(self.timeout, "NAGAPIPE_TIMEOUT")?,
            perf_map: setting(self.perf_map, "NAGAPIPE_PERF_MAP")?,
            no_shortcuts: false,
            tier: Tier::Best,
            has_spare_registers: None,
        })
    }

    /// The variables that give a program these overrides, whichever folder it works in. All else is left for the
    /// machine that runs it to decide.
    pub fn to_env(&self) -> Vec<(&'static str, OsString)> {
        fn text(value: Option<impl ToString>) -> Option<OsString> {
            value.map(|value| value.to_string().into())
        }
        let variables = [
            ("NAGAPIPE_VECTOR_WIDTH", text(self.vector_width)),
            ("NAGAPIPE_REGISTERS", text(self.registers)),
            ("NAGAPIPE_THREADS", text(self.threads)),
            ("NAGAPIPE_CPU", text(self.cpu)),
            ("NAGAPIPE_CACHE", self.chosen_cache().as_ref().map(Cache::to_env)),
            ("NAGAPIPE_TIMEOUT", text(self.timeout)),
            ("NAGAPIPE_PERF_MAP", text(self.perf_map)),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn chosen_cache(&self) -> Option<Cache> {
        // A folder's name need not be text.
        self.cache.clone().or_else(|| env::var_os("NAGAPIPE_CACHE").map(PathBuf::from)).map(Cache::from)
    }
}

fn setting<T: FromStr<Err = InvalidValue> + Default>(given: Option<T>, name: &'static str) -> Result<T, VariableError> {
    match env::var_os(name).filter(|text| given.is_none() && !text.is_empty()) {
        Some(text) => text.to_string_lossy().parse().map_err(|cause| VariableError { name, cause }),
        None => Ok(given.unwrap_or_default()),
    }
}

/// Text that is not a value of its setting.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not valid: use {valid}")]
pub struct InvalidValue {
    text: String,
    valid: String,
}

impl InvalidValue {
    fn new(text: &str, valid: impl Into<String>) -> Self {
        Self { text: text.to_owned(), valid: valid.into() }
    }
}

/// A variable that holds an [`InvalidValue`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct VariableError {
    name: &'static str,
    cause: InvalidValue,
}

/// Declares a setting that has a few named values.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $value:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $(#[$attribute])* $value,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$value),+];

            /// The text that chooses this value.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$value => $text,)+
                }
            }
        }

        impl FromStr for $name {
            type Err = InvalidValue;

            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                let found = Self::ALL.iter().find(|value| value.name().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| InvalidValue::new(text, format!("one of {}", [$($text),+].join(", "))))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

choice! {
    /// The size of the vector registers that code is generated for.
    VectorWidth { Bits128 = "128", #[default] Bits256 = "256", Bits512 = "512", }
}

choice! {
    /// A [`VectorWidth`] as its flag or variable gives it, which may leave it to the CPU.
    WidthChoice { Bits128 = "128", #[default] Bits256 = "256", Bits512 = "512", Native = "native", }
}

choice! {
    /// How many registers hold one value of a shader. More hide latency, until they spill.
    Registers { #[default] Auto = "auto", One = "1", Two = "2", Four = "4", }
}

choice! {
    /// The instruction set that code is generated for.
    Cpu { #[default] Native = "native", V1 = "x86-64", V2 = "x86-64-v2", V3 = "x86-64-v3", V4 = "x86-64-v4", }
}

choice! {
    /// Whether generated functions are listed in `/tmp/perf-PID.map`, which gives them names in `perf report`.
    PerfMap { #[default] Off = "0", On = "1", }
}

impl VectorWidth {
    /// The width in bits.
    pub fn bits(self) -> u32 {
        128 << self as u32
    }
}

impl WidthChoice {
    /// The width, where code is generated for this instruction set.
    pub fn on(self, cpu: Cpu) -> VectorWidth {
        match (self, cpu.level()) {
            (Self::Bits512, _) | (Self::Native, Cpu::V4) => VectorWidth::Bits512,
            (Self::Bits256, _) | (Self::Native, Cpu::V3) => VectorWidth::Bits256,
            (Self::Bits128 | Self::Native, _) => VectorWidth::Bits128,
        }
    }
}

impl Cpu {
    /// Replaces `Native` with the x86-64 level whose vectors this machine has, if they are wider than 128 bits.
    fn level(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        match self {
            Self::Native if is_x86_feature_detected!("avx512vl") => return Self::V4,
            Self::Native if is_x86_feature_detected!("avx2") => return Self::V3,
            _ => {}
        }
        self
    }
}

impl Registers {
    /// The number of registers, unless it is chosen for each shader.
    pub fn count(self) -> Option<u32> {
        match self {
            Self::Auto => None,
            Self::One => Some(1),
            Self::Two => Some(2),
            Self::Four => Some(4),
        }
    }
}

/// The number of threads that draw; by default, the cores that the process may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Threads(NonZeroUsize);

impl Threads {
    const MAX: usize = 1024;

    /// `None` unless `count` is from 1 to 1024.
    pub fn new(count: usize) -> Option<Self> {
        NonZeroUsize::new(count).filter(|_| count <= Self::MAX).map(Self)
    }

    /// The number of threads.
    pub fn get(self) -> usize {
        self.0.get()
    }
}

impl Default for Threads {
    fn default() -> Self {
        Self(thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
    }
}

impl FromStr for Threads {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let invalid = || InvalidValue::new(text, format!("a whole number from 1 to {}", Self::MAX));
        text.trim().parse().ok().and_then(Self::new).ok_or_else(invalid)
    }
}

impl fmt::Display for Threads {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Where compiled code is kept between runs; by default, `nagapipe` in the user's cache folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cache {
    /// `off`
    Off,
    /// A folder, made when it is first needed.
    Folder(PathBuf),
}

impl Cache {
    fn to_env(&self) -> OsString {
        match self {
            Self::Folder(folder) => path::absolute(folder).unwrap_or_else(|_| folder.clone()).into(),
            Self::Off => self.to_string().into(),
        }
    }
}

impl Default for Cache {
    fn default() -> Self {
        dirs::cache_dir().map_or(Self::Off, |folder| Self::Folder(folder.join("nagapipe")))
    }
}

impl From<PathBuf> for Cache {
    fn from(path: PathBuf) -> Self {
        match path.as_os_str() {
            name if name.is_empty() => Self::default(),
            name if name.eq_ignore_ascii_case("off") => Self::Off,
            _ => Self::Folder(path),
        }
    }
}

impl FromStr for Cache {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(PathBuf::from(text).into())
    }
}

impl fmt::Display for Cache {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Off => f.pad("off"),
            Self::Folder(path) => path.display().fmt(f),
        }
    }
}

/// How long one shader invocation may run; by default, 10 seconds. `None`, written `0`, is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout(pub Option<Duration>);

impl Default for Timeout {
    fn default() -> Self {
        Self(Some(Duration::from_secs(10)))
    }
}

impl FromStr for Timeout {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let limit = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let limit = limit.ok_or_else(|| InvalidValue::new(text, "a number of seconds, or 0 for no limit"))?;
        Ok(Self((!limit.is_zero()).then_some(limit)))
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.unwrap_or_default().as_secs_f64().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_choice_lists_the_right_ones() {
        let error = "64".parse::<VectorWidth>().unwrap_err();
        assert_eq!(error.to_string(), "`64` is not valid: use one of 128, 256, 512");
    }

    #[test]
    fn widths_are_named_by_their_bits() {
        for width in VectorWidth::ALL {
            assert_eq!(width.bits().to_string().parse(), Ok(*width));
        }
    }

    #[test]
    fn senseless_numbers_are_refused() {
        for text in ["0", "-1", "1.5", "100000", "many"] {
            assert!(text.parse::<Threads>().is_err(), "{text}");
        }
        for text in ["-1", "nan", "inf", "soon"] {
            assert!(text.parse::<Timeout>().is_err(), "{text}");
        }
    }

    #[test]
    fn limits_can_be_turned_off() {
        assert_eq!("0".parse(), Ok(Timeout(None)));
        assert_eq!("OFF".parse(), Ok(Cache::Off));
    }
}
