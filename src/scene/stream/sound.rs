//! Turns the sound up to a time into the spectra and waveforms that each dialect has.

use std::f32::consts::TAU;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use wgpu::TextureViewDimension as Dimension;

use super::output;
use crate::scene::Error;
use crate::scene::files::MAX_DATA_BYTES;
use crate::scene::picture::Picture;

pub const SAMPLE_RATE: f64 = 44100.0;
/// The samples that one spectrum is made from.
const WINDOW: usize = 2048;
const BINS: usize = WINDOW / 2;
/// The texels across Shadertoy's and ISF's textures, which have the lower half of the spectrum.
const WIDTH: usize = 512;
/// Live programs smooth from frame to frame. Here they do so at this rate, whatever that of the frames is.
const STEPS_A_SECOND: f64 = 60.0;

#[derive(Debug)]
pub struct Sound {
    pub path: PathBuf,
    /// Of one channel.
    samples: Vec<i16>,
}

impl Sound {
    pub fn load(path: &Path) -> Result<Sound, Error> {
        let bytes =
            output("ffmpeg", path, &format!("-map 0:a:0 -ac 1 -ar {SAMPLE_RATE} -fs {MAX_DATA_BYTES} -f s16le -"))?;
        match bytes.len() as u64 {
            ..2 => Err(Error::file(path, "it holds no sound")),
            MAX_DATA_BYTES.. => Err(Error::file(path, "its sound is longer than the limit of 6 hours")),
            _ => Ok(Sound {
                path: path.into(),
                samples: bytes.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair)).collect(),
            }),
        }
    }

    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / SAMPLE_RATE
    }

    /// The samples that end at `time`. There is silence before the start.
    fn window(&self, time: f64) -> [f32; WINDOW] {
        let end = (time * SAMPLE_RATE).round() as usize;
        let sample = |at: usize| f32::from(self.samples[at % self.samples.len()]) / 32768.0;
        std::array::from_fn(|at| end.checked_sub(WINDOW - at).map_or(0.0, sample))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Analysis {
    /// Shadertoy's two rows: `Decibels`, then `Waveform`.
    Both,
    /// As Web Audio gives it: smoothed, with -100 dB at 0 and -30 dB at 1.
    Decibels,
    /// Silence is 0.5.
    Waveform,
    /// Bonzomatic's three. A sine wave at full scale has the amplitude 1.
    Amplitudes,
    Smoothed,
    Integrated,
}

impl Analysis {
    pub(super) fn size(self) -> [u32; 3] {
        match self {
            Analysis::Both => [WIDTH as u32, 2, 1],
            Analysis::Decibels | Analysis::Waveform => [WIDTH as u32, 1, 1],
            Analysis::Amplitudes | Analysis::Smoothed | Analysis::Integrated => [BINS as u32, 1, 1],
        }
    }

    pub fn dimension(self) -> Dimension {
        if self.size()[0] == BINS as u32 { Dimension::D1 } else { Dimension::D2 }
    }

    /// How much of the last step's spectrum each step keeps.
    fn memory(self) -> f32 {
        match self {
            Analysis::Waveform | Analysis::Amplitudes => 0.0,
            Analysis::Integrated => 0.6,
            Analysis::Both | Analysis::Decibels => 0.8,
            Analysis::Smoothed => 0.9,
        }
    }

    /// Blackman's for Web Audio and Hann's for Bonzomatic, with the scale that each gives its spectrum.
    fn taper(self) -> &'static [f32; WINDOW] {
        fn cosines([a, b, c]: [f32; 3], scale: f32) -> [f32; WINDOW] {
            let cosine = |turns: usize| libm::cosf(TAU * turns as f32 / WINDOW as f32);
            std::array::from_fn(|at| (a - b * cosine(at) + c * cosine(2 * at)) * scale / WINDOW as f32)
        }
        static BLACKMAN: LazyLock<[f32; WINDOW]> = LazyLock::new(|| cosines([0.42, 0.5, 0.08], 1.0));
        static HANN: LazyLock<[f32; WINDOW]> = LazyLock::new(|| cosines([0.5, 0.5, 0.0], 4.0));
        if self.dimension() == Dimension::D2 { &BLACKMAN } else { &HANN }
    }
}

/// The state after every whole step before some time.
#[derive(Clone)]
pub struct Analyser {
    steps: u64,
    smoothed: Vec<f32>,
    integrated: Vec<f32>,
}

impl Default for Analyser {
    fn default() -> Analyser {
        Analyser { steps: 0, smoothed: vec![0.0; BINS], integrated: vec![0.0; BINS] }
    }
}

impl Analyser {
    pub fn picture(&mut self, sound: &Sound, analysis: Analysis, time: f64) -> Picture {
        // Each time that the sound starts again, so does its analysis.
        let time = time.max(0.0) % sound.seconds();
        let steps = if analysis.memory() > 0.0 { (time * STEPS_A_SECOND - 1e-6).ceil() as u64 } else { 0 };
        if steps < self.steps {
            *self = Analyser::default();
        }
        while self.steps < steps {
            self.step(sound, analysis, self.steps as f64 / STEPS_A_SECOND);
        }
        let mut now = self.clone();
        now.step(sound, analysis, time);

        let decibels = now.smoothed[..WIDTH].iter().map(|&level| (20.0 * libm::log10f(level) + 100.0) / 70.0);
        let decibels = decibels.map(|level| level.clamp(0.0, 1.0));
        let waveform = sound.window(time).into_iter().skip(WINDOW - WIDTH).map(|sample| 0.5 + 0.5 * sample);
        let levels = match analysis {
            Analysis::Both => decibels.chain(waveform).collect(),
            Analysis::Decibels => decibels.collect(),
            Analysis::Waveform => waveform.collect(),
            Analysis::Amplitudes | Analysis::Smoothed => now.smoothed,
            Analysis::Integrated => now.integrated,
        };
        let grey = Vec::from_iter(levels.into_iter().map(|level| [level, level, level, 1.0]));
        let texels = bytemuck::cast_slice(&grey).to_vec();
        Picture {
            dimension: analysis.dimension(),
            format: wgpu::TextureFormat::Rgba32Float,
            size: analysis.size(),
            texels,
        }
    }

    fn step(&mut self, sound: &Sound, analysis: Analysis, time: f64) {
        let mut samples = sound.window(time);
        samples.iter_mut().zip(analysis.taper()).for_each(|(sample, weight)| *sample *= weight);
        let spectrum = microfft::real::rfft_2048(&mut samples);
        // The highest frequency is packed in here.
        spectrum[0].im = 0.0;
        for ((bin, smoothed), integrated) in spectrum.iter().zip(&mut self.smoothed).zip(&mut self.integrated) {
            *smoothed = analysis.memory() * *smoothed + (1.0 - analysis.memory()) * bin.norm_sqr().sqrt();
            *integrated = (*integrated + *smoothed) % 1024.0;
        }
        self.steps += 1;
    }
}
