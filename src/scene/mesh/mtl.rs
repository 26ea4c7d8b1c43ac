//! The material libraries of OBJ files.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use glam::{Affine2, Vec2};

use super::statements::{Statement, statements};
use super::{Alpha, Map, Material};
use crate::scene::Error;
use crate::scene::files::decode;
use crate::scene::plan::Sampling;

pub fn read(path: &Path, bytes: &[u8]) -> Result<Vec<(String, Material)>, Error> {
    let text = decode(bytes);
    let mut listed: Vec<(String, Entries)> = Vec::new();
    for statement in statements(&text) {
        match (statement.keyword().to_ascii_lowercase(), listed.last_mut()) {
            (keyword, _) if keyword == "newmtl" => {
                listed.push((statement.name().into(), Entries(path, HashMap::new())))
            }
            (keyword, Some((_, entries))) if !statement.name().is_empty() => _ = entries.1.insert(keyword, statement),
            _ => {}
        }
    }
    let mut seen = HashSet::new();
    if !listed.iter().filter(|(name, _)| name.contains(char::REPLACEMENT_CHARACTER)).all(|(name, _)| seen.insert(name))
    {
        return Err(Error::file(
            path,
            "its names are not UTF-8 and cannot be told apart: save it and the OBJ as UTF-8",
        ));
    }
    listed.into_iter().map(|(name, entries)| Ok((name, entries.material()?))).collect()
}

/// The file of one material, and its statements by their keywords in lower case.
struct Entries<'a>(&'a Path, HashMap<String, Statement<'a>>);

impl Entries<'_> {
    /// One number stands for a grey.
    fn numbers(&self, keyword: &str) -> Result<Option<[f32; 3]>, Error> {
        let is_plain = |statement: &&Statement| !matches!(statement.words().next(), Some("spectral" | "xyz" | "-halo"));
        let Some(statement) = self.1.get(keyword).filter(is_plain) else { return Ok(None) };
        let numbers = statement.numbers(1).map_err(|cause| super::broken(self.0, Some(statement.line), cause))?;
        Ok(Some([0, 1, 2].map(|at| *numbers.get(at).unwrap_or(&numbers[0]) as f32)))
    }

    fn number(&self, keyword: &str) -> Result<Option<f32>, Error> {
        Ok(self.numbers(keyword)?.map(|[first, ..]| first))
    }

    fn color(&self, keyword: &str) -> Result<Option<[f32; 3]>, Error> {
        Ok(self.numbers(keyword)?.map(|color| color.map(|level| libm::powf(level.max(0.0), Material::SRGB_GAMMA))))
    }

    /// From a line such as `-s 2 2 1 -clamp on old wood.png`.
    fn map(&self, keyword: &str) -> Option<Map> {
        let mut rest = self.1.get(keyword)?.name();
        let mut options: Vec<Vec<&str>> = Vec::new();
        while let Some((word, after)) = rest.split_once(char::is_whitespace) {
            let is_value = word.parse::<f32>().is_ok() || ["on", "off", "r", "g", "b", "m", "l", "z"].contains(&word);
            match options.last_mut() {
                Some(option) if is_value => option.push(word),
                _ if word.starts_with('-') => options.push(vec![word]),
                _ => break,
            }
            rest = after.trim_start();
        }
        let option = |name: &str, at: usize| options.iter().find(|option| option[0] == name)?.get(at).copied();
        let pair = |name, unset| {
            Vec2::from([1, 2].map(|at| option(name, at).and_then(|word| word.parse().ok()).unwrap_or(unset)))
        };
        let mut map = Map::named(self.0, rest.trim_matches('"'));
        map.transform = Affine2::from_scale_angle_translation(pair("-s", 1.0), 0.0, pair("-o", 0.0));
        if option("-clamp", 1) == Some("on") {
            map.sampling = Sampling::clamped(map.sampling.filter);
        }
        Some(map)
    }

    fn material(&self) -> Result<Material, Error> {
        let default = Material::default();
        let [grey @ .., _] = default.base_color;
        let [red, green, blue] = self.color("kd")?.unwrap_or(grey);
        // Some exporters write `Tr 1` for what is opaque, and none means a surface to vanish.
        let see_through = self.number("tr")?.filter(|&share| share < 1.0);
        let opacity = self.number("d")?.or(see_through.map(|share| 1.0 - share)).unwrap_or(1.0).clamp(0.0, 1.0);
        // The usual match of a Phong exponent to a microfacet roughness.
        let glossy = self.number("ns")?.map(|exponent| (2.0 / (exponent.max(0.0) + 2.0)).sqrt().sqrt());
        let emissive_map = self.map("map_ke");
        // One picture for both gives its alpha, which the base map has anyway.
        let file = |keyword| self.1.get(keyword).map(Statement::name);
        let opacity_map = self.map("map_d").filter(|_| file("map_d") != file("map_kd"));
        Ok(Material {
            base_color: [red, green, blue, opacity],
            emissive: if emissive_map.is_some() { [1.0; 3] } else { self.color("ke")?.unwrap_or_default() },
            metallic: self.number("pm")?.unwrap_or(0.0),
            roughness: self.number("pr")?.or(glossy).unwrap_or(default.roughness),
            alpha: match file("map_d") {
                _ if opacity < 1.0 => Alpha::Blend,
                Some(_) => Alpha::Cutoff(0.5),
                None => Alpha::Opaque,
            },
            maps: [self.map("map_kd"), None, self.map("norm"), emissive_map, None, None, opacity_map],
            ..default
        })
    }
}
