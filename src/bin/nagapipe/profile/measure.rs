//! Draws a scene with shaders that count their own cost.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use image::DynamicImage;
use indicatif::ProgressBar;
use nagapipe::Settings;
use nagapipe::internal::ir::{Cost, SourceLine};
use nagapipe::internal::observer::{Observer, Purpose};
use nagapipe::internal::scene::{Gpu, Origin, Player, Scene};
use nagapipe::settings::Threads;

use crate::options::SceneOptions;
use crate::shaders;

/// A scene's own shaders at one width. Costs are in simple vector instructions.
#[derive(serde::Serialize)]
pub struct Profile {
    pub scene: String,
    pub size: [u32; 2],
    pub vector_width: u32,
    /// Those of the largest shader.
    pub lanes: u32,
    /// Of one frame.
    pub cost: f64,
    pub active_share: f64,
    /// Of the cost that no line has.
    pub other_share: f64,
    /// The hottest first.
    pub lines: Vec<Line>,
    /// The last frame, if the scene has a picture.
    #[serde(skip)]
    pub picture: Option<DynamicImage>,
    /// The cost of each pixel in one frame, in rows from the top.
    #[serde(skip)]
    pub heat: Vec<f32>,
}

#[derive(serde::Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    pub share: f64,
    pub active_share: f64,
    /// Empty if the source is not at hand.
    pub text: String,
}

impl Profile {
    /// Draws `frames`, and takes the mean of those from `first` on.
    pub fn measure(
        scene: &Arc<Scene>,
        options: &SceneOptions,
        settings: &Settings,
        frames: Range<u32>,
        first: u32,
        progress: &ProgressBar,
    ) -> anyhow::Result<Profile> {
        let canvas = options.canvas();
        let purpose = Purpose::Profile { size: canvas.size, width: settings.vector_width };
        let observer = Arc::new(Observer::new(purpose, None));
        let settings = Settings { threads: Threads::new(1).expect("one is a count"), ..settings.clone() };
        let instance = nagapipe::internal::observed_instance(settings.clone(), Some(observer.clone()));
        let mut player = Player::new(&Gpu::open(&instance)?, scene.clone(), canvas)?;

        let [width, height] = canvas.size.map(|side| side as usize);
        let mut costs = BTreeMap::<Option<SourceLine>, Cost>::new();
        let mut heat = vec![0.0; width * height];
        let counted = (first.max(frames.start)..frames.end).len();
        for frame in frames {
            player.draw(&options.moment(frame))?;
            progress.inc(1);
            let mut shaders = observer.take_profiles();
            shaders.retain(|_| frame >= first);
            for shader in shaders::own(shaders, |shader| Some(&shader.name)) {
                shader.costs.into_iter().for_each(|(line, cost)| *costs.entry(line).or_default() += cost);
                if !shaders::draws_cube(&shader.name) {
                    heat.iter_mut().zip(shader.heat).for_each(|(sum, cost)| *sum += cost / counted as f32);
                }
            }
        }
        if scene.origin == Origin::BottomLeft {
            heat = heat.rchunks(width).flatten().copied().collect();
        }

        let mut whole = Cost::default();
        costs.values().for_each(|cost| whole += *cost);
        let share = |cost: Cost| if whole.total > 0.0 { cost.total / whole.total } else { 0.0 };
        let other_share = costs.remove(&None).map_or(0.0, share);
        let texts = Texts::of(scene);
        let line = |(place, cost): (Option<SourceLine>, Cost)| {
            let SourceLine { file, line } = place?;
            let (file, text) = texts.find(&file, line);
            Some(Line { file, line, share: share(cost), active_share: cost.active_share()?, text })
        };
        let mut lines = Vec::from_iter(costs.into_iter().filter_map(line));
        lines.sort_by(|a, b| b.share.total_cmp(&a.share));
        Ok(Profile {
            scene: scene.name.clone(),
            size: canvas.size,
            vector_width: settings.vector_width.bits(),
            lanes: shaders::lanes(&shaders::own_records(observer.take_records()?)).unwrap_or(0),
            cost: whole.total / counted as f64,
            active_share: whole.active_share().unwrap_or(1.0),
            other_share,
            lines,
            picture: scene.has_picture().then(|| player.read()).transpose()?,
            heat,
        })
    }

    pub fn cost_of_a_pixel(&self) -> f64 {
        self.cost / f64::from(self.size[0]) / f64::from(self.size[1])
    }

    pub fn headline(&self) -> String {
        match self.picture {
            Some(_) => format!("{:.1} vector instructions a pixel", self.cost_of_a_pixel()),
            None => format!("{:.0} vector instructions a frame", self.cost),
        }
    }
}

/// The name and the lines of each of a scene's sources.
struct Texts<'a>(Vec<(&'a str, Vec<&'a str>)>);

impl<'a> Texts<'a> {
    fn of(scene: &'a Scene) -> Self {
        Self(scene.sources.iter().map(|source| (&*source.name, source.text.lines().collect())).collect())
    }

    /// A file's real name, and one of its lines. GLSL's `#line` has `_` for each character that it cannot hold.
    fn find(&self, file: &str, line: u32) -> (String, String) {
        let stands_for = |name: &str| {
            name.chars().count() == file.chars().count()
                && name.chars().zip(file.chars()).all(|(a, b)| a == b || b == '_')
        };
        let found = self.0.iter().filter(|(name, _)| stands_for(name)).max_by_key(|(name, _)| *name == file);
        let text = found.and_then(|(_, lines)| lines.get(line as usize - 1)).copied();
        (found.map_or(file, |(name, _)| name).into(), text.unwrap_or_default().into())
    }
}
