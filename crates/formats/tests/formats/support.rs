//! One small fabric in every format, and ways to spoil it.

use std::io::Write;

use reweave_fabric::{Fabric, Tables};
use reweave_formats::capture::{self, Capture};
use reweave_formats::tables::{self, Laid};
use reweave_formats::{Diagnostic, lfts};
use reweave_prove::{Forced, Scope, verify};

/// Two switches, with a dual-port host, an aggregation node, a router, a slow cable and a loop.
pub(crate) const LAB: &str = include_str!("../data/lab.topo");
pub(crate) const PORTS: &str = include_str!("../data/lab.ports");
pub(crate) const IBROUTE: &str = include_str!("../data/lab.ibroute");
pub(crate) const FDBS: &str = include_str!("../data/lab.fdbs");

pub(crate) fn try_capture(text: impl AsRef<[u8]>) -> Result<Capture, Diagnostic> {
    capture::read("lab.topo", text.as_ref())
}

#[track_caller]
pub(crate) fn fabric(text: impl AsRef<[u8]>) -> Fabric {
    try_capture(text).unwrap_or_else(|e| panic!("{e}")).fabric
}

pub(crate) fn try_lay(text: impl AsRef<[u8]>, fabric: &Fabric) -> Result<Laid, Diagnostic> {
    tables::read("lab.tables", text.as_ref(), fabric)
}

#[track_caller]
pub(crate) fn lay(text: impl AsRef<[u8]>, fabric: &Fabric) -> Laid {
    try_lay(text, fabric).unwrap_or_else(|e| panic!("{e}"))
}

pub(crate) fn lab_tables() -> Tables {
    lay(IBROUTE, &fabric(LAB)).routing.tables
}

/// A certificate for any tables: these tests are about bytes, not about proofs.
pub(crate) fn waived(fabric: &Fabric, tables: &Tables) -> Forced {
    Forced::despite(verify(fabric, tables, Scope::Adapters), tables.clone())
}

pub(crate) fn lfts_text(fabric: &Fabric, tables: &Tables) -> String {
    let mut text = Vec::new();
    lfts::write(&mut text, &waived(fabric, tables)).unwrap();
    String::from_utf8(text).unwrap()
}

pub(crate) fn capture_text(fabric: &Fabric) -> String {
    let mut text = Vec::new();
    capture::write(&mut text, fabric).unwrap();
    String::from_utf8(text).unwrap()
}

/// As `str::replace`, but the text to replace must be there.
#[track_caller]
pub(crate) fn edit(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "no {from:?} to replace");
    text.replace(from, to)
}

pub(crate) fn without_lines(text: &str, holding: &str) -> String {
    let kept = text.lines().filter(|line| !line.contains(holding));
    kept.map(|line| format!("{line}\n")).collect()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The same text after each thing that terminals, editors and transfers do to it.
pub(crate) fn travelled(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    let marked = format!("\u{feff}{text}");
    let banner = "=~=~= log 2026.03.02 =~=~=\r\r\n[root@sm1 ~]# capture\n[1]+ Done  sleep 5\n\
                  ibwarn: [4021] mad_rpc: _do_madrpc failed; dport (DR path slid 0; 0,1,9)\n";
    let pasted = format!("{banner}\x1b[?2004l\r{text}\rsm1 [ standalone ] (config) # ");
    vec![
        ("terminal", pasted.into()),
        (
            "noise between lines",
            text.replace("\n", "\nibwarn: timeout\n").into(),
        ),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("tabs lost", text.replace('\t', "").into()),
        ("tabs to spaces", text.replace('\t', "    ").into()),
        ("no-break spaces", text.replace('\t', "\u{a0} ").into()),
        (
            "indented",
            format!("  {}", text.replace('\n', "\n  ")).into(),
        ),
        ("double spaced", text.replace('\n', " \n\n").into()),
        ("no last line feed", text.trim_end().into()),
        ("byte order mark", marked.clone().into()),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("UTF-16 without a mark", utf16(text, u16::to_le_bytes)),
        ("gzip", gzip(text.as_bytes())),
        ("gzip of UTF-16", gzip(&utf16(&marked, u16::to_le_bytes))),
    ]
}
