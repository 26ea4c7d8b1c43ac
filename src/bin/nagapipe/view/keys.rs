//! The viewer's own keys, and the codes by which shaders know keys.

use winit::keyboard::{Key, KeyCode};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Pause,
    Step,
    /// By so many seconds.
    Seek(f64),
    Restart,
    FullScreen,
    Screenshot,
    Help,
}

const ACTIONS: [(Action, [&str; 2], &str); 10] = [
    (Action::Pause, ["Space", "P"], "pause or play"),
    (Action::Step, [".", "N"], "step one frame"),
    (Action::Seek(-1.0), ["Left", "["], "go back a second"),
    (Action::Seek(1.0), ["Right", "]"], "go on a second"),
    (Action::Seek(-10.0), ["PageDown", "{"], "go back ten seconds"),
    (Action::Seek(10.0), ["PageUp", "}"], "go on ten seconds"),
    (Action::Restart, ["R", "F5"], "restart"),
    (Action::FullScreen, ["F", "F11"], "full screen"),
    (Action::Screenshot, ["S", "F12"], "save a screenshot in the current folder"),
    (Action::Help, ["H", "?"], "list these keys"),
];

pub fn help() -> String {
    let rows = ACTIONS.map(|(_, keys, what)| format!("  {:<14}{what}\n", keys.join(", "))).concat();
    format!(
        "Keys (hold Ctrl where the shader reads the keyboard):\n{rows}  Escape        close\n  \
         Drag to orbit a mesh, and scroll to zoom. With --frames or --duration, the window closes at the end.\n  \
         Type NAME=VALUE in the terminal to set a uniform."
    )
}

pub fn action(key: &Key) -> Option<Action> {
    let name = match key {
        Key::Character(text) => text.to_uppercase(),
        Key::Named(named) => format!("{named:?}").replace("Arrow", ""),
        _ => return None,
    };
    ACTIONS.iter().find(|(_, keys, _)| keys.contains(&name.as_str())).map(|(action, ..)| *action)
}

/// Runs of keys whose codes follow one another, each with the code of its first.
#[rustfmt::skip]
const CODES: &[(u8, &[KeyCode])] = {
    use KeyCode::*;
    &[
        (8, &[Backspace, Tab]),
        (13, &[Enter]),
        (13, &[NumpadEnter]),
        (16, &[ShiftLeft, ControlLeft, AltLeft, Pause, CapsLock]),
        (16, &[ShiftRight, ControlRight, AltRight]),
        (32, &[Space, PageUp, PageDown, End, Home, ArrowLeft, ArrowUp, ArrowRight, ArrowDown]),
        (45, &[Insert, Delete]),
        (48, &[Digit0, Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8, Digit9]),
        (65, &[KeyA, KeyB, KeyC, KeyD, KeyE, KeyF, KeyG, KeyH, KeyI, KeyJ, KeyK, KeyL, KeyM]),
        (78, &[KeyN, KeyO, KeyP, KeyQ, KeyR, KeyS, KeyT, KeyU, KeyV, KeyW, KeyX, KeyY, KeyZ]),
        (96, &[Numpad0, Numpad1, Numpad2, Numpad3, Numpad4, Numpad5, Numpad6, Numpad7, Numpad8, Numpad9]),
        (106, &[NumpadMultiply, NumpadAdd, NumpadComma, NumpadSubtract, NumpadDecimal, NumpadDivide]),
        (112, &[F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12]),
        (186, &[Semicolon, Equal, Comma, Minus, Period, Slash, Backquote]),
        (219, &[BracketLeft, Backslash, BracketRight, Quote]),
    ]
};

/// JavaScript's `keyCode`, which for a letter goes by the layout and otherwise by the place.
pub fn code(meaning: &Key, place: KeyCode) -> Option<u8> {
    match meaning.to_text().map(str::as_bytes) {
        Some([letter]) if letter.is_ascii_alphabetic() => Some(letter.to_ascii_uppercase()),
        _ => CODES.iter().find_map(|(first, keys)| Some(first + keys.iter().position(|key| *key == place)? as u8)),
    }
}
