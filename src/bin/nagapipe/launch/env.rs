//! `nagapipe env`: prints the variables that `run` sets.

use std::{collections::BTreeMap, io::Read, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use nagapipe::settings::Overrides;

use super::{chain, driver::Driver, variables::Variables};
use crate::report;

/// Print the variables that make nagapipe the only GPU of every program that inherits them
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  eval "$(nagapipe env)"
  nagapipe env --format fish | source
  nagapipe env --format plain >> "$GITHUB_ENV"
  nagapipe env --format dotenv > ~/.config/environment.d/nagapipe.conf"#)]
pub struct Arguments {
    /// What will read them
    #[arg(long, value_enum, default_value_t = Format::Sh)]
    format: Format,
    /// They are for a running process, whose /proc/self/maps is on standard input
    #[arg(long, hide = true)]
    running: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// sh, bash and zsh
    Sh,
    /// fish
    Fish,
    /// NAME=VALUE, quoted where needed: for .env files and systemd
    Dotenv,
    /// NAME=VALUE, never quoted: for $GITHUB_ENV and docker --env-file
    Plain,
    /// An object, with null for a variable to remove
    Json,
}

/// Parts of the names of drivers' libraries. Once one is loaded, its API has read the environment.
const DRIVERS: [(&str, &[&str]); 2] = [
    ("OpenGL", &["_dri.so", "libgallium", "libOSMesa", "libEGL_nvidia", "libGLX_nvidia"]),
    ("Vulkan", &["libvulkan_", "libvk_swiftshader", "amdvlk", "libnagapipe_vulkan"]),
];

pub fn run(arguments: &Arguments, flags: &Overrides) -> Result<ExitCode> {
    let variables = Variables::new(&Driver::find()?, flags)?;
    chain::LOADER.require()?;
    if arguments.running {
        let mut maps = Vec::new();
        std::io::stdin().read_to_end(&mut maps)?;
        if !variables.are_in_force() {
            refuse_if_started(&String::from_utf8_lossy(&maps))?;
        }
    }
    let mut texts = BTreeMap::new();
    for (name, value) in &variables.0 {
        let text =
            value.as_ref().map(|value| value.to_str().with_context(|| format!("{name} is not UTF-8: {value:?}")));
        texts.insert(*name, text.transpose()?);
    }
    report::result(arguments.format.print(&texts)?)?;
    Ok(ExitCode::SUCCESS)
}

fn refuse_if_started(maps: &str) -> Result<()> {
    let libraries = maps.lines().filter_map(|line| line.rsplit_once('/')).map(|(_, name)| name);
    for (api, marks) in DRIVERS {
        if let Some(library) = libraries.clone().find(|name| marks.iter().any(|mark| name.contains(mark))) {
            bail!(
                "{api} has already started in this process, with {library}, so it is too late to choose its driver or \
                 settings. Enable nagapipe before importing anything that draws; in a notebook, restart the kernel first"
            );
        }
    }
    Ok(())
}

impl Format {
    fn print(self, variables: &BTreeMap<&str, Option<&str>>) -> Result<String> {
        let line: fn(&str, Option<&str>) -> String = match self {
            Self::Json => return Ok(serde_json::to_string_pretty(variables)?),
            Self::Sh => |name, value| match value {
                Some(value) => format!("export {name}='{}'", value.replace('\'', r"'\''")),
                None => format!("unset {name}"),
            },
            Self::Fish => |name, value| match value {
                Some(value) => format!("set -gx {name} '{}';", escape(value, r"\'")),
                None => format!("set -e {name};"),
            },
            // These two cannot remove a variable, but to those that read it an empty one is the same.
            Self::Dotenv => |name, value| format!("{name}={}", dotenv_value(value.unwrap_or_default())),
            Self::Plain => {
                let broken = variables.values().flatten().find(|value| value.contains(['\n', '\r']));
                ensure!(broken.is_none(), "the plain format cannot hold a line break: {:?}", broken.unwrap_or(&""));
                |name, value| format!("{name}={}", value.unwrap_or_default())
            }
        };
        Ok(Vec::from_iter(variables.iter().map(|(name, value)| line(name, *value))).join("\n"))
    }
}

/// Readers of dotenv files agree on bare words and on single quotes, but cannot join quoted parts as a shell does.
fn dotenv_value(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+,@:=".contains(c)) {
        text.into()
    } else if text.contains(['\'', '\\']) {
        format!("\"{}\"", escape(text, "\\\"$`"))
    } else {
        format!("'{text}'")
    }
}

/// Puts a backslash before each of the `special` characters.
fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
