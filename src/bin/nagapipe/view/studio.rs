//! The drawing thread: keeps time, draws when something has changed, reloads, and sleeps otherwise.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use chrono::{Datelike, Local, Timelike};
use nagapipe::Settings;
use nagapipe::internal::scene::{Canvas, Files, MAX_SIDE, Moment, Player, Request, Scene};
use winit::event::WindowEvent;
use winit::window::{Fullscreen, Window};

use super::controls::{Controls, Effect};
use super::keys::{self, Action};
use super::meter::Meter;
use super::screen::Screen;
use super::watch::Watch;
use crate::options::{self, SceneOptions};
use crate::report;

/// How long files must be left alone before they are read, as one save may take several writes.
const SETTLING: Duration = Duration::from_millis(40);

pub enum Message {
    Window(WindowEvent),
    FilesChanged,
    /// A line in the terminal.
    Typed(String),
}

/// What to play, from before there is a window.
pub struct Script {
    request: Request,
    options: SceneOptions,
    scale: f64,
    settings: Settings,
    messages: Receiver<Message>,
    watch: Watch,
    /// The latest that drew, or else the first.
    scene: Arc<Scene>,
    /// The uniforms that have been set in the terminal.
    typed: BTreeMap<String, Vec<f64>>,
}

impl Script {
    pub fn load(
        request: Request,
        options: SceneOptions,
        scale: f64,
        settings: Settings,
        (sender, messages): (Sender<Message>, Receiver<Message>),
    ) -> anyhow::Result<Script> {
        let mut watch = Watch::new(move || _ = sender.send(Message::FilesChanged));
        let scene = load_watched(&request, &options, &settings, &mut watch)?;
        Ok(Script { request, options, scale, settings, messages, watch, scene, typed: BTreeMap::new() })
    }

    pub fn screen(&self, window: Arc<Window>) -> anyhow::Result<Screen> {
        Screen::new(window, self.settings.clone())
    }

    /// Returns when the last frame that was asked for has been shown.
    pub fn play(self, screen: Screen) -> anyhow::Result<()> {
        let studio = Studio {
            player: self.player(&screen, self.scene.clone())?,
            moment: self.options.moment(0),
            script: self,
            screen,
            controls: Controls::default(),
            need: Need::Redraw,
            paused: false,
            hung: false,
            fresh: true,
            last_frame: Instant::now(),
            meter: Meter::default(),
            title: String::new(),
            mistake: None,
            reload_at: None,
        };
        studio.run()
    }

    fn player(&self, screen: &Screen, scene: Arc<Scene>) -> anyhow::Result<Player> {
        let mut player = Player::new(&screen.gpu, scene, self.canvas(screen))?;
        // An edit may have removed a uniform, and a later one may bring it back.
        self.typed.iter().for_each(|(name, values)| _ = player.set_uniform(name, values));
        Ok(player)
    }

    fn canvas(&self, screen: &Screen) -> Canvas {
        let size = screen.size.map(|side| ((f64::from(side) * self.scale).round() as u32).clamp(1, MAX_SIDE));
        Canvas { size, ..self.options.canvas() }
    }
}

fn load_watched(
    request: &Request,
    options: &SceneOptions,
    settings: &Settings,
    watch: &mut Watch,
) -> anyhow::Result<Arc<Scene>> {
    let (mut files, start) = (Files::default(), SystemTime::now());
    let scene = options.load(request, &mut files, settings);
    watch.set(files.wanted(), start);
    scene
}

/// What is owed to the window, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    /// The same picture again.
    Present,
    /// A new picture of the same time.
    Redraw,
    /// The next frame, although the scene is paused.
    Step,
}

struct Studio {
    script: Script,
    screen: Screen,
    player: Player,
    controls: Controls,
    moment: Moment,
    need: Need,
    paused: bool,
    /// The scene has failed while playing, so nothing is drawn until it is reloaded or restarted.
    hung: bool,
    /// Nothing has been drawn since the buffers were emptied, so the moment has yet to be shown.
    fresh: bool,
    last_frame: Instant,
    meter: Meter,
    title: String,
    /// The first line of the error that stands.
    mistake: Option<String>,
    reload_at: Option<Instant>,
}

impl Studio {
    fn run(mut self) -> anyhow::Result<()> {
        let options = &self.script.options;
        let end = options.frames()?.map(|frames| options.moment(frames.end - 1).time);
        loop {
            self.update_title();
            self.take_messages(end.is_some())?;
            if self.reload_at.take_if(|at| *at <= Instant::now()).is_some() {
                self.reload()?;
            }
            match self.refresh(end.is_some()) {
                Err(error) if end.is_some() => return Err(error),
                Err(error) => {
                    self.hung = true;
                    self.complain(&error);
                }
                Ok(()) if end.is_some_and(|end| !self.fresh && self.moment.time >= end) => return Ok(()),
                Ok(()) => {}
            }
        }
    }

    /// When the next frame is due, if time is passing and it shows.
    fn next_frame(&self, must_end: bool) -> Option<Instant> {
        let moves = must_end || self.player.scene().is_animated() || self.script.options.spin() != 0.0;
        let period = Duration::try_from_secs_f64(1.0 / self.script.options.rate()).ok()?;
        self.last_frame.checked_add(period).filter(|_| moves && !self.paused && !self.hung)
    }

    /// Handles messages, sleeping between them, until there is something to do and none is waiting.
    fn take_messages(&mut self, must_end: bool) -> anyhow::Result<()> {
        loop {
            let next_frame = self.next_frame(must_end);
            let owed = (self.need > Need::Nothing && next_frame.is_none()).then(Instant::now);
            let wake = [owed, next_frame, self.reload_at].into_iter().flatten().min();
            match self
                .script
                .messages
                .recv_timeout(wake.map_or(Duration::MAX, |wake| wake.saturating_duration_since(Instant::now())))
            {
                Ok(Message::FilesChanged) => self.reload_at = Some(Instant::now() + SETTLING),
                Ok(Message::Typed(line)) => self.set_uniform(&line).unwrap_or_else(|error| report::error(&error)),
                Ok(Message::Window(event)) => self.handle(event)?,
                Err(RecvTimeoutError::Timeout) => return Ok(()),
                Err(closed) => return Err(closed.into()),
            }
            if self.need == Need::Step {
                return Ok(());
            }
            self.update_title();
        }
    }

    fn handle(&mut self, event: WindowEvent) -> anyhow::Result<()> {
        let need = match event {
            WindowEvent::RedrawRequested => Need::Present,
            WindowEvent::Resized(size) => {
                self.screen.size = size.into();
                Need::Present
            }
            event => match self.controls.handle(event, self.screen.size, &self.player, &mut self.moment) {
                Effect::None => Need::Nothing,
                Effect::Input => self.need_after_change(),
                Effect::Action(action) => self.act(action)?,
            },
        };
        self.need = self.need.max(need);
        Ok(())
    }

    /// With feedback, to draw again would be to take a step.
    fn need_after_change(&self) -> Need {
        if self.player.scene().has_feedback() { Need::Nothing } else { Need::Redraw }
    }

    /// Takes `NAME=VALUE`, which then outlasts reloads.
    fn set_uniform(&mut self, line: &str) -> anyhow::Result<()> {
        let (name, values) = options::uniform(&line.replace(' ', "")).map_err(anyhow::Error::msg)?;
        self.player.set_uniform(&name, &values)?;
        self.script.typed.insert(name, values);
        self.need = self.need.max(self.need_after_change());
        Ok(())
    }

    fn act(&mut self, action: Action) -> anyhow::Result<Need> {
        match action {
            Action::Pause => (self.paused, self.last_frame) = (!self.paused, Instant::now()),
            Action::Step => {
                self.paused = true;
                return Ok(Need::Step);
            }
            Action::Seek(seconds) => {
                let earliest = self.script.options.moment(0).time.min(0.0);
                let step = seconds.max(earliest - self.moment.time);
                self.moment.time += step;
                self.turn(step);
                return Ok(Need::Redraw);
            }
            Action::Restart => {
                (self.moment.frame, self.moment.time) = (0, self.script.options.moment(0).time);
                self.start_again()?;
            }
            Action::FullScreen => {
                let window = &self.screen.window;
                window.set_fullscreen(window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)));
            }
            Action::Screenshot => match self.screenshot() {
                Ok(path) => report::note(format_args!("saved {}", path.display())),
                Err(error) => report::error(&error),
            },
            Action::Help => report::note(keys::help()),
        }
        Ok(Need::Nothing)
    }

    /// Plays the last good scene from empty buffers, on a new device if the old one is lost.
    fn start_again(&mut self) -> anyhow::Result<()> {
        let canvas = self.script.canvas(&self.screen);
        if self.screen.gpu.is_lost() || self.hung {
            self.screen.recover()?;
            self.player = self.script.player(&self.screen, self.script.scene.clone())?;
        }
        (self.hung, self.fresh, self.need) = (false, true, Need::Redraw);
        // Buffers are set up in frame 0.
        if self.script.scene.has_feedback() {
            self.moment.frame = 0;
        }
        Ok(self.player.restart(canvas.size)?)
    }

    /// The new scene takes over only once it has drawn a frame.
    fn reload(&mut self) -> anyhow::Result<()> {
        self.screen.recover()?;
        let Script { request, options, settings, watch, .. } = &mut self.script;
        let scene = load_watched(request, options, settings, watch);
        let moment = Moment { frame: 0, ..self.moment.clone() };
        let attempt = scene.and_then(|scene| {
            let mut player = self.script.player(&self.screen, scene.clone())?;
            player.draw(&moment)?;
            Ok((scene, player))
        });
        match attempt {
            Ok(playing) => {
                ((self.script.scene, self.player), self.moment) = (playing, moment);
                (self.mistake, self.hung, self.fresh) = (None, false, false);
                (self.last_frame, self.need) = (Instant::now(), self.need.max(Need::Present));
                report::note(format_args!("reloaded {}", self.script.scene.name));
            }
            Err(error) => {
                self.complain(&error);
                if self.screen.gpu.is_lost() && !self.hung {
                    self.start_again()?;
                }
            }
        }
        Ok(())
    }

    /// Draws and presents whatever is due.
    fn refresh(&mut self, must_end: bool) -> anyhow::Result<()> {
        if self.player.size() != self.script.canvas(&self.screen).size && !self.hung {
            self.start_again()?;
        }
        let now = Instant::now();
        let (need, is_due) =
            (std::mem::replace(&mut self.need, Need::Nothing), self.next_frame(must_end).is_some_and(|due| due <= now));
        if self.hung || need == Need::Nothing && !is_due {
            return Ok(());
        }
        if is_due || need >= Need::Redraw {
            if !std::mem::take(&mut self.fresh) && (is_due || need == Need::Step) {
                self.advance(if is_due {
                    (now - self.last_frame).as_secs_f64()
                } else {
                    1.0 / self.script.options.rate()
                });
            }
            let waited = now - std::mem::replace(&mut self.last_frame, now);
            self.draw()?;
            // A still scene shows the rate that it could be drawn at.
            self.meter.count(if is_due { waited } else { now.elapsed() });
        }
        self.screen.present(&self.player)
    }

    fn advance(&mut self, seconds: f64) {
        self.moment.frame = self.moment.frame.wrapping_add(1);
        (self.moment.time, self.moment.delta) = (self.moment.time + seconds, seconds);
        self.turn(seconds);
    }

    fn turn(&mut self, seconds: f64) {
        self.moment.orbit.yaw = (self.moment.orbit.yaw + (self.script.options.spin() * seconds) as f32) % 360.0;
    }

    fn draw(&mut self) -> anyhow::Result<()> {
        let now = Local::now();
        let seconds = f64::from(now.num_seconds_from_midnight()) + f64::from(now.nanosecond()) * 1e-9;
        self.moment.date = [now.year().into(), now.month0().into(), now.day().into(), seconds];
        self.player.draw(&self.moment)?;
        if self.moment.settle() && !self.player.scene().has_feedback() {
            self.need = Need::Redraw;
        }
        Ok(())
    }

    fn screenshot(&self) -> anyhow::Result<PathBuf> {
        let stem = Path::new(&self.player.scene().name).file_stem().unwrap_or_default().display();
        let path = (1..)
            .map(|number| PathBuf::from(format!("{stem}-{number}.png")))
            .find(|path| path.symlink_metadata().is_err());
        let path = path.unwrap_or_default();
        nagapipe::snapshot::file::write(&path, &self.player.read()?)?;
        Ok(path)
    }

    fn complain(&mut self, error: &anyhow::Error) {
        report::error(error);
        self.mistake = error.to_string().lines().next().map(|line| line.replace(char::is_control, " "));
    }

    fn update_title(&mut self) {
        let [width, height] = self.player.size();
        let pace = if self.paused { "paused".into() } else { format!("{:.1} fps", self.meter.frames_a_second()) };
        let clock = clock(self.moment.time);
        let subject = self
            .mistake
            .as_ref()
            .map_or_else(|| self.player.scene().name.clone(), |mistake| format!("error: {mistake}"));
        let title = format!(
            "{subject} - {clock}, {width}x{height}, {pace}, {} bits - nagapipe",
            self.script.settings.vector_width
        );
        if title != self.title {
            self.screen.window.set_title(&title);
            self.title = title;
        }
    }
}

/// As in `1:05.2`.
fn clock(seconds: f64) -> String {
    let tenths = (seconds.abs() * 10.0).round() as u64;
    format!("{}{}:{:02}.{}", if seconds < 0.0 { "-" } else { "" }, tenths / 600, tenths / 10 % 60, tenths % 10)
}
