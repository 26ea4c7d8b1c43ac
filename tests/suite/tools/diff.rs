use super::{Folder, assert_has};
use serde_json::json;
use std::fs;

fn two_pictures() -> Folder {
    let folder = Folder::with(&[]);
    folder.spotted("a.png", 0);
    folder.spotted("b.png", 2);
    folder
}

#[test]
fn pictures_are_exact_unless_a_tolerance_is_given() {
    let folder = two_pictures();
    assert_has(&folder.run("diff a.png b.png", 1).out, "2 of 100 pixels differ, by up to 3 of 255, first at 0,0");
    let cases = [("--tolerance 3", 0), ("--tolerance 2", 1), ("--max-pixels 2%", 0), ("--max-pixels 1", 1)];
    for (options, status) in cases.into_iter().chain([("--tolerance 256", 2), ("--max-pixels 101%", 2)]) {
        folder.run(&format!("diff a.png b.png {options}"), status);
    }
}

#[test]
fn pixels_are_compared_and_not_files() {
    let folder = two_pictures();
    let picture = image::open(folder.path("a.png")).unwrap();
    picture.to_luma8().save(folder.path("grey.PNG")).unwrap();
    picture.to_rgb16().save(folder.path("deep.png")).unwrap();
    picture.save(folder.path("palette.gif")).unwrap();
    for other in ["grey.PNG", "deep.png", "palette.gif"] {
        folder.run(&format!("diff a.png {other}"), 0);
    }
    picture.crop_imm(0, 0, 10, 9).save(folder.path("short.png")).unwrap();
    assert_has(&folder.run("diff a.png short.png", 1).out, "the size is 10x9, and 10x10 was expected");
}

#[test]
fn a_file_that_cannot_be_compared_is_an_error_that_names_it() {
    let folder = two_pictures();
    fs::write(folder.path("cut.png"), &fs::read(folder.path("a.png")).unwrap()[..60]).unwrap();
    fs::write(folder.path("lfs.png"), "version https://git-lfs.github.com/spec/v1\n").unwrap();
    let frames = ["a.png", "b.png"].map(|name| image::Frame::new(image::open(folder.path(name)).unwrap().into()));
    image::codecs::gif::GifEncoder::new(fs::File::create(folder.path("film.gif")).unwrap())
        .encode_frames(frames)
        .unwrap();
    for (name, cause) in
        [("none.png", "No such file"), ("cut.png", ""), ("lfs.png", "Git LFS"), ("film.gif", "animation")]
    {
        let said = folder.run(&format!("diff a.png {name}"), 2);
        assert_has(&said.err, name);
        assert_has(&said.err, cause);
    }
}

#[test]
fn the_difference_is_drawn_but_never_over_an_input() {
    let folder = two_pictures();
    folder.run("diff a.png b.png -o where.png", 1);
    let drawn = image::open(folder.path("where.png")).unwrap().into_rgb8();
    assert_eq!(drawn.pixels().filter(|pixel| pixel[0] != pixel[1]).count(), 2);
    folder.run("diff a.png b.png -o ./a.png", 2);
    folder.run("diff a.png b.png --report b.png", 2);
    folder.run("diff a.png b.png --tolerance 3", 0);
}

#[test]
fn folders_are_compared_by_name_and_a_lone_picture_fails() {
    let folder = Folder::with(&[("old/notes.txt", ""), ("empty/notes.txt", "")]);
    for (name, spots) in [("old/same.png", 0), ("new/same.png", 0), ("old/deep/x.png", 0), ("new/deep/x.png", 1)] {
        folder.spotted(name, spots);
    }
    ["old/gone.png", "new/added.png", "old/same.diff.png"].into_iter().for_each(|name| folder.spotted(name, 0));
    let json = folder.run("diff old new --json", 1).json();
    let results = json["results"].as_array().unwrap();
    assert_eq!(
        json!(Vec::from_iter(results.iter().map(|case| [&case["name"], &case["status"]]))),
        json!([["added.png", "missing"], ["deep/x.png", "different"], ["gone.png", "missing"], ["same.png", "passed"]]),
    );
    assert_eq!(
        json!([json["passed"], results[1]["differing_pixels"], results[1]["max_difference"]]),
        json!([false, 1, 3.0])
    );
    assert_has(&folder.run("diff empty empty", 2).err, "holds a picture");
    assert_has(&folder.run("diff old old/same.png", 2).err, "only one is a folder");
}

#[test]
fn the_report_holds_its_pictures_and_keeps_names_as_text() {
    let folder = Folder::with(&[]);
    folder.spotted("shots/<script>&.png", 0);
    folder.spotted("shots/<script>&.new.png", 5);
    folder.spotted("shots/fine.png", 0);
    folder.run("diff --new shots --report report.html", 1);
    let page = fs::read_to_string(folder.path("report.html")).unwrap();
    assert_has(&page, "&lt;script&gt;&amp;.png");
    assert_eq!(
        ["<script>", "src=", "src=\"data:image/png", "type=\"range\""].map(|part| page.matches(part).count()),
        [1, 3, 3, 1]
    );
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let (folder, (reader, writer)) = (two_pictures(), std::io::pipe().unwrap());
    drop(reader);
    let output = folder.command("diff a.png b.png").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b""[..]));
}

#[test]
fn a_report_is_written_into_a_pipe_and_does_not_replace_it() {
    let folder = Folder::with(&[]);
    folder.spotted("a.png", 0);
    std::os::unix::fs::symlink("/proc/self/fd/1", folder.path("pipe")).unwrap();
    assert_has(&folder.run("diff a.png a.png --report pipe", 0).out, "<!DOCTYPE html>");
    assert!(folder.path("pipe").is_symlink());
}
